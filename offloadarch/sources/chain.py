"""The conditions of an #if and its #elifs, apart from any place in a file."""

from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.condition import Condition
from offloadarch.sources.target_sets import Target, TargetSet
from offloadarch.sources.values import Unknown


class Chain:
    def __init__(self, conditions: tuple[Condition, ...], may_reach: TargetSet) -> None:
        self.conditions = conditions
        self.may_reach = may_reach
        # The targets that it names by the compiler's macros; and those with the ones that it names by the project's.
        self.listed = target_sets.union(condition.listed for condition in conditions)
        self.named = self.listed | target_sets.union(condition.aliased for condition in conditions)

    @catalog.derived
    def alike(self, target: Target) -> TargetSet:
        """Return the targets that take the same branch as this one, whatever the unknown macros are."""
        same = self.may_reach
        for condition in self.conditions:
            same &= condition.truth.alike(target)
            if target in condition.truth.is_one_for:
                break
        return same

    def provides_for(self, position: int, target: Target) -> bool:
        """Return whether the project seems to have thought of a target that the condition at a position omits."""
        return self.may_cover_by_macro(position, target) or self.has_later_family_branch(position, target)

    def may_cover_by_macro(self, position: int, target: Target) -> bool:
        """Return whether the condition at a position leaves the target to an unknown macro such as MY_GFX11."""
        result = self.conditions[position].truth.result_for(target)
        return isinstance(result, Unknown) and result.is_about_targets

    def has_later_family_branch(self, position: int, target: Target) -> bool:
        """Return whether a branch after a position takes the target by a family's macro, such as `__GFX11__`."""
        return self._last_family_branch(target) > position

    @catalog.derived
    def _last_family_branch(self, target: Target) -> int:
        by_family = (position for position, each in enumerate(self.conditions) if each.families)
        return max((each for each in by_family if target not in self.conditions[each].truth.is_zero_for), default=0)


@catalog.derived
def chain_of(conditions: tuple[Condition, ...], may_reach: TargetSet) -> Chain:
    """Return one object for equal chains, so that a rule can remember what it found out about them."""
    return Chain(conditions, may_reach)
