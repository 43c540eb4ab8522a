"""Evaluates the condition of an #if for every target at once."""

import re
import string
from dataclasses import dataclass
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources import expression, target_sets, values
from offloadarch.sources.macros import Macro
from offloadarch.sources.target_sets import NO_TARGETS, TargetSet
from offloadarch.sources.values import WORD_FOR_TARGETS, Unknown, Value

_LIKE_A_PROCESSOR_MACRO = re.compile(r"__gfx(?:(?:[6-9]|[1-9][0-9])[0-9a-f]{2}|[0-9_]+_generic)_{0,3}", re.IGNORECASE)
# A comparison with a number counts as a part of a macro's name, so that it does not matter which number that is.
_OTHER_MACRO = re.compile(
    rf"\b(?!(?:defined|or|and|not)\b|\w*?{WORD_FOR_TARGETS.pattern})[A-Za-z_]\w*(?: *[<>=]=? *[0-9]\w*)?", re.ASCII
)


@dataclass(frozen=True, eq=False)
class Condition:
    # Its value as a number, and as 0 or 1.
    number: Value
    truth: Value
    # The targets that it names by their own macros (`__gfx942__`), by a family's (`__GFX9__`), and by a macro of the
    # project's that holds for just one chip (`CDNA3`).
    listed: TargetSet = NO_TARGETS
    families: TargetSet = NO_TARGETS
    aliased: TargetSet = NO_TARGETS
    depends_on_target: bool = False
    # Its macros that look like a processor's, and that no compiler defines.
    misspelled_macros: tuple[str, ...] = ()
    # In `A && __GFX10__ || __GFX11__`, the targets of `__GFX11__`, which escape from `A`.
    escaped: TargetSet = NO_TARGETS
    # Why it could not be evaluated.
    fault: str = ""


def evaluate(text: str, macros: tuple[Macro, ...] = ()) -> Condition:
    """Evaluate a condition. Any macro that is neither the compiler's nor among `macros` is unknown."""
    return _evaluate(text if macros else anonymous(text), macros)


@catalog.derived
def anonymous(text: str) -> str:
    """Rename the macros that have nothing to do with targets, so that conditions of one form are evaluated once.

    `USE_A && !FAST` becomes `aaaaa && !bbbb`. The length stays, and different macros stay different.
    """
    letters: dict[str, str] = {}

    def rename(found: re.Match[str]) -> str:
        return letters.setdefault(found[0], string.ascii_letters[len(letters)]) * len(found[0])

    try:
        return _OTHER_MACRO.sub(rename, text)
    except IndexError:  # more macros than letters
        return text


@catalog.derived
def _evaluate(text: str, macros: tuple[Macro, ...]) -> Condition:
    evaluator = _ForEveryTarget(macros)
    try:
        number = expression.parse(text, evaluator).value
    except expression.BadCondition as fault:
        unknown = Value.constant(Unknown("unreadable"))
        return Condition(unknown, unknown, fault=str(fault))
    return Condition(
        number,
        number.as_truth(),
        evaluator.listed,
        evaluator.families,
        evaluator.aliased,
        depends_on_target=bool(evaluator.listed or evaluator.families or macros),
        misspelled_macros=tuple(evaluator.misspelled),
        escaped=evaluator.escaped,
    )


class _Term(NamedTuple):
    """A part of a condition. All but `value` serves to find targets that escape from an &&."""

    value: Value
    # The targets of the compiler's macros in it, and whether it tests any other macro.
    targets: TargetSet = NO_TARGETS
    tests_others: bool = False
    # Whether it is `A && TARGET` without parentheses, or a run of || with such an operand.
    has_guarded_target: bool = False
    # For a run of ||, the targets of the operands that test nothing but targets.
    alternatives: TargetSet | None = None

    def unguarded_targets(self) -> TargetSet:
        if self.alternatives is not None:
            return self.alternatives
        # `!defined(TARGET)` is the other half of a choice, and not a neighbour in a list.
        is_positive = self.value.is_one_for <= self.targets
        return self.targets if is_positive and not self.tests_others else NO_TARGETS

    def is_target_test(self) -> bool:
        return self.has_guarded_target or (bool(self.targets) and not self.tests_others)


class _ForEveryTarget:
    """Gives the parts of a condition their values, and notes which targets the condition names."""

    def __init__(self, macros: tuple[Macro, ...]) -> None:
        self.listed = self.families = self.aliased = self.escaped = NO_TARGETS
        self.misspelled: dict[str, None] = {}
        self._macros = {macro.name: macro for macro in macros}

    def number(self, value: int) -> _Term:
        return _Term(Value.constant(value))

    def macro(self, name: str, is_defined_test: bool) -> _Term:
        processor = target_sets.by_processor_macro().get(name, NO_TARGETS)
        family = target_sets.by_family_macro().get(name, NO_TARGETS)
        if processor or family:
            self.listed |= processor
            self.families |= family
            targets = processor | family
            return _Term(Value([(1, targets), (0, target_sets.real() - targets)]), targets)
        if name in self._macros:
            return self._known_macro(self._macros[name], is_defined_test)
        if _LIKE_A_PROCESSOR_MACRO.fullmatch(name):
            self.misspelled[name] = None
            return self.number(0)
        return _Term(Value.constant(Unknown.named(f"defined({name})" if is_defined_test else name)), tests_others=True)

    def call(self, name: str, arguments: str) -> _Term:
        return _Term(Value.constant(Unknown.named(f"{name}({arguments})")), tests_others=True)

    def parenthesized(self, inner: _Term) -> _Term:
        return _Term(inner.value, inner.targets, inner.tests_others)

    def unary(self, symbol: str, operand: _Term) -> _Term:
        return operand._replace(value=values.unary(symbol, operand.value))

    def binary(self, symbol: str, left: _Term, right: _Term) -> _Term:
        tests_others = left.tests_others or right.tests_others
        term = _Term(values.binary(symbol, left.value, right.value), left.targets | right.targets, tests_others)
        if symbol == "&&":
            return term._replace(has_guarded_target=tests_others and (left.is_target_test() or right.is_target_test()))
        if symbol == "||":
            alternatives = left.unguarded_targets() | right.unguarded_targets()
            has_guarded_target = left.has_guarded_target or right.has_guarded_target
            if has_guarded_target:
                self.escaped |= alternatives
            return term._replace(has_guarded_target=has_guarded_target, alternatives=alternatives)
        return term

    def choice(self, test: _Term, if_true: _Term, if_false: _Term) -> _Term:
        value = values.choice(test.value, if_true.value, if_false.value)
        return _Term(value, test.targets | if_true.targets | if_false.targets, tests_others=True)

    def _known_macro(self, macro: Macro, is_defined_test: bool) -> _Term:
        chips = macro.may_hold_for & target_sets.current()
        if len(chips) == 1:
            self.aliased |= chips
        return _Term(macro.defined if is_defined_test else macro.value, tests_others=True)
