"""The option `require`: which targets have the capabilities that a kernel needs."""

from collections.abc import Iterable

from offloadarch.core import catalog
from offloadarch.core.rules import rules
from offloadarch.core.target_id import TargetId, facts, has
from offloadarch.core.vendor import features, vendors
from offloadarch.support.errors import failure
from offloadarch.support.wording import listed, quoted, suggestion

# A capability or a feature, and whether a target must have it or must lack it.
_Demand = tuple[str, bool]


class Requirements:
    """Words such as `fp8`, `mfma|wmma` and `no-wave64`, which must all hold."""

    def __init__(self, words: Iterable[str]) -> None:
        self._choices = sorted({tuple(dict.fromkeys(map(_demand, word.split("|")))) for word in words})

    def shortfall(self, target: TargetId) -> str:
        """Return why a target does not do, as words that follow "it", or nothing if it does."""
        unmet = [
            demands for demands in self._choices if not any(has(target, name) == wanted for name, wanted in demands)
        ]
        lacked_by_owner: dict[str, dict[str, None]] = {}
        for name in (name for demands in unmet for name, wanted in demands if wanted):
            lacked_by_owner.setdefault(_other_owner(name, target), {})[name] = None
        reasons = [_lack(target, list(names), owner) for owner, names in sorted(lacked_by_owner.items())]
        unwanted = dict.fromkeys(name for demands in unmet for name, wanted in demands if not wanted)
        return ", and ".join([*reasons, f"has {listed(unwanted)}"] if unwanted else reasons)

    def better_forms(self, target: TargetId) -> list[TargetId]:
        """Return the forms of a target that do where it does not, such as sm_90a. Those for more GPUs come first."""
        if target.suffix or not facts(target).suffixes or not self.shortfall(target):
            return []
        forms = [form for form in rules(target).forms(facts(target)) if form.ptx == target.ptx]
        return sorted((form for form in forms if not self.shortfall(form)), reverse=True)


def _other_owner(name: str, target: TargetId) -> str:
    """Return the title of the one vendor that has a capability, if that is not the target's."""
    owners = catalog.capabilities()[name].vendors if name in catalog.capabilities() else ()
    return vendors()[owners[0]].title if len(owners) == 1 and target.vendor not in owners else ""


def _lack(target: TargetId, names: list[str], owner: str) -> str:
    """Another vendor's GPU may well do the same by its own instructions, so it is not said to lack them."""
    if not owner:
        return f"lacks {listed(names)}"
    are = f"are {owner}'s instructions" if names[1:] else f"is {owner}'s instruction"
    return f"is {vendors()[target.vendor].title}'s, and {listed(names)} {are}"


def _demand(word: str) -> _Demand:
    known = [*catalog.capabilities(), *features()]
    text = word.lower().replace("-", "_")
    name = text.removeprefix("no_")
    if name not in known:
        fix = f"{suggestion(name, known)} They are {listed(known)}.".lstrip()
        raise failure("unknown-word", word, f"{quoted(word)} is not a capability.", fix)
    return name, name == text
