"""AMD's rules for a list, in which a processor may have features."""

from collections.abc import Collection, Iterator, Mapping

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor
from offloadarch.core.rules import ListRules, Membership
from offloadarch.core.target_id import TargetId, facts, with_features, without_features
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.amd.vendor import LLVM_WITH_GENERICS_BY_DEFAULT, SPIRV, Amd

_FIRST_IN_ALL = (9, 0, 0)


class AmdRules(ListRules):
    def groups(self, processor: Processor) -> Iterator[Membership]:
        in_all = processor.is_concrete and processor.version >= _FIRST_IN_ALL
        yield Membership("amd", "every AMD processor from gfx900 on", is_selected=in_all)
        if in_all:
            yield Membership("all", "every AMD processor from gfx900 on")
        if processor.is_concrete:
            major, minor, _ = processor.version
            yield Membership(processor.kind, "a kind of AMD GPU", is_selected=in_all)
            for family in (f"gfx{major}", f"gfx{major}xx", f"gfx{major}{minor:x}x"):
                yield Membership(family, "a number family")

    def describe(self, target: TargetId) -> Mapping[str, object]:
        processor = facts(target)
        architectures = filter(
            None, ["spirv64" if processor.name == SPIRV else "amdgcn", amd_facts(processor.name).subarch]
        )
        lines: dict[str, object] = {"triples": listed(f"{architecture}-amd-amdhsa" for architecture in architectures)}
        for feature in Amd.features:
            state = processor.features.get(feature, "unsupported")
            since = processor.selectable_since.get(feature)
            lines[feature] = f"{state} from LLVM {since}" if since else state
        return {**lines, "generic": processor.generic, **_facts_of_generic(processor)}

    def conflict(self, one: TargetId, other: TargetId) -> Note | None:
        """clang wants each feature in all of a processor's IDs, or in none."""
        uneven = sorted(one.features.keys() ^ other.features.keys())
        if not uneven:
            return None
        any_mode = {without_features(target, uneven) for target in (one, other)}
        each_mode = {one, other}
        for feature in uneven:
            each_mode = {
                with_features(target, {feature: on} | target.features) for target in each_mode for on in (True, False)
            }
        reason = (
            f"{one} and {other} conflict: for one processor, a feature ({listed(uneven)}) is in every ID or in none."
        )
        for_any, for_each = (";".join(map(str, sorted(targets))) for targets in (any_mode, each_mode))
        fix = f"Write {for_any} for code that runs in any mode, or {for_each} for each mode."
        return Note("conflict", listed([one, other]), reason, fix)

    def narrow(self, request: TargetId, supported: Collection[TargetId]) -> list[TargetId]:
        narrowed = set()
        for allowed in supported:
            features = allowed.features | request.features
            if allowed.features.items() <= features.items():  # the request contradicts none of them
                narrowed.add(with_features(request, features))
        return sorted(narrowed)


def _facts_of_generic(generic: Processor) -> dict[str, str]:
    members = catalog.members(generic.name)
    if not members:
        return {}
    of_members = (name for name in catalog.capabilities() if any(member.has(name) for member in members))
    lost = listed(name for name in of_members if not generic.has(name))
    loses = generic.loses or "nothing"
    return {
        "covers": listed(member.name for member in members),
        "loses": f"{loses} (capabilities: {lost})" if lost else loses,
        "needs": f"code object version 6 (the default from LLVM {LLVM_WITH_GENERICS_BY_DEFAULT}) and ROCm 6.4",
    }


PART = AmdRules()
