"""The targets that a project supports, and those that its libraries have code for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from offloadarch.core import catalog
from offloadarch.core.rules import rules
from offloadarch.core.target_id import TargetId, bare, facts, members, with_features
from offloadarch.selection.expansion import Expansion
from offloadarch.selection.items import plain_ids
from offloadarch.selection.picks import Removals
from offloadarch.support.errors import failure
from offloadarch.support.wording import listed, quoted


class Supported:
    """A set of targets that a list must stay within.

    `gfx90a` in it allows `gfx90a:xnack+` too. With only `gfx90a:xnack-` in it, a request for `gfx90a` becomes that.
    """

    def __init__(self, ids: Iterable[TargetId], refusal: str, removals: Removals | None = None) -> None:
        # Why another target is refused, as the rest of a sentence that starts with "it".
        self.refusal = refusal
        self.ids = list(ids)
        self._removals = removals or Removals()
        self._by_processor: dict[str, set[TargetId]] = defaultdict(set)
        for target in self.ids:
            for allowed in (target, *members(target)):
                self._by_processor[allowed.processor].add(allowed)

    def allows(self, request: TargetId) -> bool:
        """Return whether a target is supported just as it is."""
        return self.narrow(request) == [request]

    def narrow(self, request: TargetId) -> list[TargetId]:
        """Return the supported IDs to build for a request. There are none if it is not supported."""
        if any(self._removals.of(target) for target in (request, *members(request))):
            return []
        ids = self._by_processor[request.processor]
        has_all_members = facts(request).kind == "generic" and all(map(self.allows, members(request)))
        if request in ids or bare(request) in ids or has_all_members:
            return [request]
        return [target for target in rules(request).narrow(request, ids) if not self._removals.of(target)]


def by_project(selection: str, expansion: Expansion) -> Supported:
    """Return what a project supports, given the text of its `supported` option and the expansion of that."""
    picks = expansion.kept()
    if not picks:
        reason = f"the supported targets, {quoted(selection)}, come to nothing."
        raise failure("bad-option", selection, reason, "Start from a group: all;no-gcn5.")
    # As in any list, a named ID takes the place of the plain one that came with a group: `all;gfx90a:xnack-`.
    refined = {bare(target) for target, claim in picks.items() if claim.named and target.features}
    ids = [target for target, claim in picks.items() if claim.named or target not in refined]
    return Supported(ids, f"is not among the supported targets ({' '.join(selection.split())})", expansion.removals)


def by_library(name: str, targets: str) -> Supported:
    """Return a library's own targets, and every GPU that they load on, in the modes in which they do."""
    code = plain_ids(targets)
    chips = [TargetId(processor=chip.name) for chip in catalog.processors().values() if chip.is_concrete]
    covered = []
    for target in code:
        gpus = (with_features(chip, target.features) for chip in chips)
        covered += [gpu for gpu in gpus if target.loads_on(gpu)]
    return Supported([*code, *covered], f"has no code in {name or 'a matched library'} ({listed(code)})")


def in_common(libraries: Sequence[tuple[str, str]]) -> list[TargetId]:
    """Return a list for the GPUs that all the libraries cover, made of their own targets as far as it can be."""
    lists = [set(plain_ids(targets)) for _, targets in libraries]
    kept = set.union(*lists)
    for name, targets in libraries:
        kept = _within(kept, by_library(name, targets))
    # A generic that is left makes its members needless, unless every library has them too.
    needless = {member for target in kept for member in members(target)} - set.intersection(*lists)
    found = sorted(kept - needless)
    if not found:
        holdings = listed(f"{name or 'one'} has {listed(plain_ids(targets))}" for name, targets in libraries)
        raise failure("empty-list", "", f"the libraries have no GPU in common: {holdings}.", "Rebuild one of them.")
    return found


def _within(targets: Iterable[TargetId], supported: Supported) -> set[TargetId]:
    """Return what is left of some targets within a supported set. A generic that it lacks gives way to its members."""
    kept = set()
    for target in targets:
        parts = [target] if supported.narrow(target) else members(target)
        for part in parts:
            kept.update(supported.narrow(part))
    return kept
