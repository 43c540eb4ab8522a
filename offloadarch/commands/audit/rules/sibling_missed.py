"""The rule sibling-missed: a list of chips leaves out one that differs from them in nothing that the catalog knows."""

from offloadarch.commands.audit.findings import Miss
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.chain import Chain
from offloadarch.sources.guard import Guard
from offloadarch.sources.target_sets import NO_TARGETS, TargetSet


def find(guard: Guard, chain: Chain, selected: TargetSet) -> list[Miss]:
    return [
        Miss(guard.branches[position], "sibling-missed", "error", reason, missed)
        for position, reason, missed in _by_branch(chain, selected)
    ]


@catalog.derived
def _by_branch(chain: Chain, selected: TargetSet) -> list[tuple[int, str, TargetSet]]:
    """Return the position of each branch that misses siblings, a sentence about that, and those siblings."""
    found = []
    for position, condition in enumerate(chain.conditions):
        present = absent = NO_TARGETS
        for siblings in _sibling_groups():
            listed = condition.listed & siblings & chain.may_reach
            missed = _left_out(chain, position, listed, siblings) & selected
            if missed:
                present |= listed
                absent |= missed
        if absent:
            reason = f"this lists {present} but not {absent}, of the same architecture and capabilities."
            found.append((position, reason, absent))
    return found


def _left_out(chain: Chain, position: int, listed: TargetSet, siblings: TargetSet) -> TargetSet:
    """Return the siblings that part from the listed ones, if those are a list that is meant for all of them."""
    if len(listed) < 2:
        return NO_TARGETS
    extras = target_sets.sets_with_an_extra()
    is_list_for_an_extra = any(listed == siblings & extra and extra <= chain.listed for extra in extras)
    alike = chain.alike(listed.oldest())
    if is_list_for_an_extra or not listed <= alike:
        return NO_TARGETS
    others = (siblings & chain.may_reach) - chain.listed - alike
    return TargetSet.of(*(sibling for sibling in others if not chain.provides_for(position, sibling)))


@catalog.derived
def _sibling_groups() -> list[TargetSet]:
    """Return the groups of like chips that are large enough for a list of two to leave one out."""
    chips = target_sets.real() - TargetSet.of(*target_sets.generics())
    return [group for group in dict.fromkeys(map(target_sets.kin, chips)) if len(group) > 2]
