"""The value of an expression for every target at once."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from offloadarch.sources import expression, target_sets
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet

# In a macro's name, such as MY_GFX11, these suggest that it is a project's own way to cover a target.
WORD_FOR_TARGETS = re.compile("(?i:gfx|generic|rdna|cdna|navi|offloadarch)")
_LONGEST_TEXT = 200


class Unknown(NamedTuple):
    """A result that depends on unknown macros. Two results with the same text are the same, whatever those are."""

    text: str
    # Whether one of those macros has a name such as MY_GFX11.
    is_about_targets: bool = False

    @staticmethod
    def named(text: str) -> "Unknown":
        return Unknown(text, bool(WORD_FOR_TARGETS.search(text)))

    @staticmethod
    def made_of(operation: str, *operands: "Result") -> "Unknown":
        """Return the result of an operation that can't be carried out, since an operand is unknown."""
        texts = (operand.text if isinstance(operand, Unknown) else str(operand) for operand in operands)
        text = f"{operation}({','.join(texts)})"
        is_about = any(operand.is_about_targets for operand in operands if isinstance(operand, Unknown))
        return Unknown(text if len(text) <= _LONGEST_TEXT else f"<{hash(text)}>", is_about)


Result = int | Unknown


class Value:
    """A result for each target. It is stored as the few different results, each with the targets that get it."""

    __slots__ = ("_targets", "is_one_for", "is_zero_for")

    def __init__(self, parts: Iterable[tuple[Result, TargetSet]]) -> None:
        self._targets: dict[Result, TargetSet] = {}
        for result, targets in parts:
            if targets:
                self._targets[result] = self._targets.get(result, NO_TARGETS) | targets
        self.is_zero_for = self._targets.get(0, NO_TARGETS)
        self.is_one_for = self._targets.get(1, NO_TARGETS)

    @staticmethod
    def constant(result: Result) -> "Value":
        return Value([(result, target_sets.real())])

    def __iter__(self) -> Iterator[tuple[Result, TargetSet]]:
        return iter(self._targets.items())

    def result_for(self, target: Target) -> Result:
        return next(result for result, targets in self._targets.items() if target in targets)

    def alike(self, target: Target) -> TargetSet:
        """Return the targets that get the same result as this one."""
        for targets in self._targets.values():
            if target in targets:
                return targets
        raise KeyError(target)

    def agrees_with(self, other: "Value", targets: TargetSet) -> bool:
        """Return whether each of these targets gets the same result from both values."""
        return all(mine == theirs for mine, theirs, both in self.paired(other) if both & targets)

    def paired(self, other: "Value") -> Iterator[tuple[Result, Result, TargetSet]]:
        """Yield each pair of results that some targets get from the two values, with those targets."""
        for mine, my_targets in self._targets.items():
            for theirs, their_targets in other._targets.items():
                both = my_targets & their_targets
                if both:
                    yield mine, theirs, both

    def mapped(self, change: Callable[[Result], Result]) -> "Value":
        return Value((change(result), targets) for result, targets in self)

    def as_truth(self) -> "Value":
        """Return the value with 1 in place of every other number but 0."""
        return self.mapped(lambda result: result if isinstance(result, Unknown) else int(result != 0))

    def with_result(self, targets: TargetSet, result: Result) -> "Value":
        """Return the value with another result for some targets."""
        others = [(old, old_targets - targets) for old, old_targets in self]
        return Value([*others, (result, targets)])


def unary(symbol: str, operand: Value) -> Value:
    def apply(result: Result) -> Result:
        return Unknown.made_of(symbol, result) if isinstance(result, Unknown) else int(expression.UNARY[symbol](result))

    return operand.mapped(apply)


def binary(symbol: str, left: Value, right: Value) -> Value:
    apply = _logical if symbol in ("&&", "||") else _arithmetic
    return Value((apply(symbol, one, other), targets) for one, other, targets in left.paired(right))


def choice(test: Value, if_true: Value, if_false: Value) -> Value:
    """Return the value of `test ? if_true : if_false`."""
    parts: list[tuple[Result, TargetSet]] = []
    for answer, asking in test:
        for yes, no, targets in if_true.paired(if_false):
            decided = yes if answer else no
            result = Unknown.made_of("?", answer, yes, no) if isinstance(answer, Unknown) else decided
            parts.append((result, asking & targets))
    return Value(parts)


def _logical(symbol: str, left: Result, right: Result) -> Result:
    decisive = symbol == "||"
    for known, other in ((left, right), (right, left)):
        if isinstance(known, Unknown):
            continue
        if bool(known) == decisive:
            return int(decisive)
        return other if isinstance(other, Unknown) else int(other != 0)
    return Unknown.made_of(symbol, left, right)


def _arithmetic(symbol: str, left: Result, right: Result) -> Result:
    if isinstance(left, int) and isinstance(right, int):
        number = expression.calculate(symbol, left, right)
        if number is not None:
            return number
    return Unknown.made_of(symbol, left, right)
