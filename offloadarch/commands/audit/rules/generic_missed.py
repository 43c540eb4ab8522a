"""The rule generic-missed: a generic target defines none of its members' macros, so a list of them leaves it out."""

from collections.abc import Iterable
from typing import NamedTuple

from offloadarch.commands.audit.findings import Miss
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.chain import Chain
from offloadarch.sources.guard import Branch, Guard
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet

# How much of a branch is searched for words that tell what it is about.
_SEARCHED_CHARACTERS = 20_000


class Parting(NamedTuple):
    """A generic that takes another branch than some of its members. `position` is that of the branch naming them."""

    position: int
    generic: Target
    members: TargetSet


def find(guard: Guard, chain: Chain, selected: TargetSet) -> list[Miss]:
    faults = [
        parting
        for parting in _partings(chain, selected)
        if _is_fault(parting, chain.listed, _capability_words(guard.branches[parting.position]))
    ]
    return [
        Miss(guard.branches[position], "generic-missed", "error", reason, generics)
        for position, reason, generics in by_branch(tuple(faults))
    ]


@catalog.derived
def by_branch(partings: Iterable[Parting]) -> list[tuple[int, str, TargetSet]]:
    """Return the position of each branch, a sentence about its partings, and their generics."""
    found: dict[int, tuple[TargetSet, TargetSet]] = {}
    for parting in partings:
        generics, members = found.get(parting.position, (NO_TARGETS, NO_TARGETS))
        found[parting.position] = generics | TargetSet.of(parting.generic), members | parting.members
    return [
        (position, f"{generics} {'takes' if len(generics) == 1 else 'take'} another branch than {members}.", generics)
        for position, (generics, members) in found.items()
    ]


@catalog.derived
def _partings(chain: Chain, selected: TargetSet) -> list[Parting]:
    found = []
    unlisted = (selected & chain.may_reach) - chain.listed
    for generic, members in target_sets.generics().items():
        if generic not in unlisted or not members & chain.listed:
            continue
        parted = (members & chain.may_reach) - chain.alike(generic)
        if not parted or parted in target_sets.sets_with_an_extra():
            continue
        position = next(number for number, condition in enumerate(chain.conditions) if condition.listed & members)
        is_special_case_of_family = parted != members and chain.has_later_family_branch(position, generic)
        if not is_special_case_of_family and not chain.may_cover_by_macro(position, generic):
            found.append(Parting(position, generic, parted))
    return found


@catalog.derived
def _is_fault(parting: Parting, listed: TargetSet, words: frozenset[str]) -> bool:
    """Return whether the members are listed for anything but a capability that the generic really lacks."""
    capabilities = catalog.capabilities().values()
    theirs = [each for each in capabilities if target_sets.having(each.name) & parting.members]
    # For each of their capabilities that the branch mentions, the targets that have it.
    used = [target_sets.having(each.name) for each in theirs if not words.isdisjoint(each.mentions)]
    if any(parting.generic not in having for having in used):
        return False
    if parting.members == target_sets.generics()[parting.generic]:
        return True
    is_list_for_a_capability = len(listed) > 1 and any(listed <= having for having in used)
    return is_list_for_a_capability or not _may_be_special_case(parting)


def _may_be_special_case(parting: Parting) -> bool:
    """Return whether the members are just one chip, or share a capability that the generic lacks."""
    havers = map(target_sets.having, catalog.capabilities())
    return len(parting.members) == 1 or any(parting.members <= each and parting.generic not in each for each in havers)


def _capability_words(branch: Branch) -> frozenset[str]:
    """Return the words such as "fp8" in a branch's text, comments included."""
    start = branch.directive.at
    text = branch.source.text[start : min(branch.end, start + _SEARCHED_CHARACTERS)].lower()
    return frozenset(filter(text.__contains__, _all_capability_words()))


@catalog.derived
def _all_capability_words() -> set[str]:
    return {word for capability in catalog.capabilities().values() for word in capability.mentions}
