"""Works out exactly in which builds the preprocessor comes to a point, or has a macro defined.

A *build* is a target together with a setting of the unknown macros. The walk only knows that a target "may" take a
branch. The formulas here also know that `#ifdef A` and a later `#if !defined(A)` can't both hold. They cost more, so
they are made only for the few points that a rule asks about.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources import expression, target_sets
from offloadarch.sources.guard import Branch, Definition, Guard, Point
from offloadarch.sources.logic import FALSE, TRUE, Formula, Logic, TooComplex, with_first_variable
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.macros import header_macros
from offloadarch.sources.source_file import NAME, CodeFile
from offloadarch.sources.target_sets import Target, TargetSet

# What clang defines whenever it compiles HIP for an AMD GPU.
_DEVICE_MACROS = ("__HIP_DEVICE_COMPILE__", "__AMDGCN__", "__AMDGPU__")
_MAX_CASES = 256
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class _IsDefined(NamedTuple):
    """The variable that is at least 1 if the user's build defines an unknown macro."""

    macro: str


# The cases of an expression's value: each result, with the builds that give it. A result that is text is a variable:
# the value of an unknown macro, or a calculation with one that is not followed further.
_Cases = dict[int | str, Formula]


class Builds:
    """Its methods raise TooComplex or RecursionError if the guards are too entangled."""

    def __init__(self, index: MacroIndex) -> None:
        self.index = index
        self.logic = Logic()
        self._numbers = {target: number for number, target in enumerate(target_sets.real())}
        self.logic.at_least(Target, 0)  # so that the target is the first variable
        self._including: dict[CodeFile, Formula] = {}

    @catalog.derived
    def for_targets(self, targets: TargetSet) -> Formula:
        return self.logic.any_of(self.logic.equals(Target, self._numbers[target]) for target in targets)

    def settings_for(self, target: Target, builds: Formula) -> Formula:
        """Return the settings of the unknown macros that, with this target, are among these builds."""
        return with_first_variable(builds, self._numbers[target])

    def depends_on_target(self, builds: Formula) -> bool:
        return builds.test[0] == 0

    def coming_to(self, point: Point) -> Formula:
        if point.branch is None:
            return self._including_file(point.source)
        return self._taking_each_branch(point.branch.guard)[point.branch]

    def definitions_at(self, name: str, point: Point) -> tuple[dict[Definition, Formula], Formula]:
        """Return the builds in which each #define of a macro is in force, and those in which the user defines it."""
        definitions = self.index.definitions_before(name, point)
        in_force = {}
        undecided = TRUE
        for definition in reversed(definitions):
            passed = self.coming_to(definition.point)
            if not definition.is_undef:
                in_force[definition] = self.logic.both(undecided, passed)
            undecided = self.logic.without(undecided, passed)
        are_together = self.index.project.are_compiled_together
        is_users_to_set = not in_force or any(
            are_together(file, point.source) for file in self._files_with_default(name)
        )
        by_user = self.logic.at_least(_IsDefined(name), 1) if is_users_to_set else FALSE
        return in_force, self.logic.both(undecided, by_user)

    def defining(self, name: str, point: Point) -> Formula:
        in_force, by_user = self.definitions_at(name, point)
        return self.logic.any_of([*in_force.values(), by_user])

    def described(self, settings: Formula) -> list[str]:
        """Return one of these settings in words, such as ["USE_A is defined", "LEVEL is 3"]."""
        example = self.logic.example(settings)
        words = []
        for variable, value in example.items():
            if not isinstance(variable, _IsDefined):
                words.append(f"{variable} is {value}")
            elif variable.macro not in example:
                words.append(f"{variable.macro} is defined" if value > 0 else f"{variable.macro} is not defined")
        return words

    @catalog.derived
    def _files_with_default(self, name: str) -> set[CodeFile]:
        definitions = self.index.definitions[name]
        return {each.point.source for each in definitions if not each.is_undef and self._is_default(each)}

    def _is_default(self, definition: Definition) -> bool:
        """Return whether a #define is for when its macro is missing, as in `#ifndef N`, `#define N 4`."""
        negation = re.compile(rf"!\s*(?:defined\b)?[\s(]*{definition.name}\b")
        for branch in definition.point.branches():
            earlier = branch.guard.branches[: branch.guard.branches.index(branch)]
            is_missing = negation.search(branch.text) or any(definition.name in NAME.findall(e.text) for e in earlier)
            if is_missing and not self.index.walks[branch.source].is_include_guard(branch):
                return True
        return False

    @catalog.derived
    def _taking_each_branch(self, guard: Guard) -> dict[Branch, Formula]:
        start = Point(guard.source, guard.branches[0].directive.at, guard.parent)
        left = self.coming_to(start)
        if self.index.walks[guard.source].is_include_guard(guard.branches[0]):
            return {guard.branches[0]: left}
        taking = {}
        # An #elif sees the macros as they were at the #if, as the branches between them were skipped.
        evaluator = _InEveryBuild(self, start, frozenset())
        for branch in guard.branches:
            holds = evaluator.truth(evaluator.of_text(branch.text))
            taking[branch] = self.logic.both(left, holds)
            left = self.logic.without(left, holds)
        return taking

    def _including_file(self, source: CodeFile) -> Formula:
        if source not in self.index.files_chosen_by_target:
            return TRUE
        if source not in self._including:
            self._including[source] = FALSE  # for the time being, in case the file includes itself in the end
            self._including[source] = self.logic.any_of(map(self.coming_to, self.index.project.inclusions[source]))
        return self._including[source]


class _InEveryBuild:
    """Gives the parts of an expression their values, with the macros as they are at one point."""

    def __init__(self, builds: Builds, point: Point, expanding: frozenset[str]) -> None:
        self._builds = builds
        self._logic = builds.logic
        self._point = point
        self._expanding = expanding

    def of_text(self, text: str) -> _Cases:
        try:
            return expression.parse(text, self)
        except expression.BadCondition:
            return {text: TRUE}

    def truth(self, cases: _Cases) -> Formula:
        return self._logic.any_of(
            self._logic.both(builds, self._compared(result, "!=", 0)) for result, builds in cases.items()
        )

    def number(self, value: int) -> _Cases:
        return {value: TRUE}

    def macro(self, name: str, is_defined_test: bool) -> _Cases:
        targets = target_sets.by_processor_macro().get(name) or target_sets.by_family_macro().get(name)
        if targets:
            return self._boolean(self._builds.for_targets(targets))
        if name in _DEVICE_MACROS:
            return {1: TRUE}
        if name in header_macros():
            value = header_macros()[name].defined if is_defined_test else header_macros()[name].value
            return {number: self._builds.for_targets(some) for number, some in value if isinstance(number, int)}
        if is_defined_test:
            return self._boolean(self._builds.defining(name, self._point))
        return {0: TRUE} if name in self._expanding else self._expanded(name)

    def call(self, name: str, arguments: str) -> _Cases:
        having = target_sets.by_builtin().get(arguments) if name == "__has_builtin" else None
        return self._boolean(self._builds.for_targets(having)) if having else {f"{name}({arguments})": TRUE}

    def parenthesized(self, inner: _Cases) -> _Cases:
        return inner

    def unary(self, symbol: str, operand: _Cases) -> _Cases:
        if symbol == "!":
            return self._boolean(self._logic.negated(self.truth(operand)))
        return self._merged(
            (f"{symbol}{result}" if isinstance(result, str) else expression.UNARY[symbol](result), builds)
            for result, builds in operand.items()
        )

    def binary(self, symbol: str, left: _Cases, right: _Cases) -> _Cases:
        if symbol in ("&&", "||"):
            combine = self._logic.both if symbol == "&&" else self._logic.either
            return self._boolean(combine(self.truth(left), self.truth(right)))
        parts = []
        for one, some in left.items():
            for other, others in right.items():
                parts += self._within(self._logic.both(some, others), self._applied(symbol, one, other))
        return self._merged(parts)

    def choice(self, test: _Cases, if_true: _Cases, if_false: _Cases) -> _Cases:
        holds = self.truth(test)
        return self._merged([*self._within(holds, if_true), *self._within(self._logic.negated(holds), if_false)])

    def _expanded(self, name: str) -> _Cases:
        in_force, by_user = self._builds.definitions_at(name, self._point)
        undefined = self._logic.negated(self._logic.any_of([*in_force.values(), by_user]))
        parts: list[tuple[int | str, Formula]] = [(0, undefined), (name, by_user)]
        inner = _InEveryBuild(self._builds, self._point, self._expanding | {name})
        for definition, builds in in_force.items():
            parts += self._within(builds, inner.of_text(definition.body() or "1"))
        return self._merged(parts)

    def _applied(self, symbol: str, left: int | str, right: int | str) -> _Cases:
        if symbol in _MIRRORED and isinstance(right, int):
            return self._boolean(self._compared(left, symbol, right))
        if symbol in _MIRRORED and isinstance(left, int):
            return self._boolean(self._compared(right, _MIRRORED[symbol], left))
        are_numbers = isinstance(left, int) and isinstance(right, int)
        number = expression.calculate(symbol, int(left), int(right)) if are_numbers else None
        return {f"({left} {symbol} {right})" if number is None else number: TRUE}

    def _compared(self, result: int | str, symbol: str, number: int) -> Formula:
        if isinstance(result, int):
            return TRUE if expression.calculate(symbol, result, number) else FALSE
        if symbol in ("==", "!="):
            formula = self._logic.equals(result, number)
        else:
            formula = self._logic.at_least(result, number if symbol in (">=", "<") else number + 1)
        return formula if symbol in ("==", ">=", ">") else self._logic.negated(formula)

    def _boolean(self, holds: Formula) -> _Cases:
        return self._merged([(1, holds), (0, self._logic.negated(holds))])

    def _within(self, builds: Formula, cases: _Cases) -> list[tuple[int | str, Formula]]:
        return [(result, self._logic.both(builds, giving)) for result, giving in cases.items()]

    def _merged(self, parts: Iterable[tuple[int | str, Formula]]) -> _Cases:
        cases: _Cases = {}
        for result, builds in parts:
            if builds is not FALSE:
                cases[result] = self._logic.either(cases.get(result, FALSE), builds)
        if len(cases) > _MAX_CASES:
            raise TooComplex
        return cases
