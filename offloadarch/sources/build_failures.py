"""Finds the builds in which a file does not compile for the preprocessor's sake: an #error, or a missing macro."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.builds import Builds
from offloadarch.sources.guard import Definition, Point
from offloadarch.sources.logic import FALSE, TRUE, Formula
from offloadarch.sources.source_file import CodeFile

_WORD_BEFORE = re.compile(r"(\w+)[\s*&]+\Z")
_NOT_TYPES = {"return", "else", "case", "do", "throw", "sizeof", "new", "delete"}
_AFTER_DECLARED_NAME = re.compile(r"\s*[(;\[{,>)]")
_INITIALIZED = re.compile(r"\s*=(?!=)")


class Failure(NamedTuple):
    """An #error, or a use of a macro, with the builds that fail there."""

    point: Point
    builds: Formula
    # The place to mend: the #error itself, or the guard that has left the macro undefined.
    cause: Point
    missing: str | None = None


class FailureFinder:
    """Its methods raise TooComplex or RecursionError if the guards are too entangled."""

    def __init__(self, builds: Builds) -> None:
        self._builds = builds
        self._index = builds.index
        self._logic = builds.logic

    def files_to_check(self) -> list[CodeFile]:
        """Return the audited files, and those that they include, that may fail for some targets and not for others."""
        index = self._index
        by_target = [
            name
            for name, definitions in index.definitions.items()
            if any(index.is_chosen_by_target(definition.point) for definition in definitions)
        ]
        using = index.files_mentioning(index.with_their_wrappers(by_target)) if by_target else []
        audited = index.with_their_includes(walk.source for walk in index.project.own_walks())
        with_errors = [source for source, walk in index.walks.items() if walk.errors]
        return [source for source in dict.fromkeys([*with_errors, *using]) if source in audited]

    @catalog.derived
    def failures_in(self, source: CodeFile) -> list[Failure]:
        errors = [Failure(point, self._builds.coming_to(point), point) for point in self._index.walks[source].errors]
        return [*errors, *self._missing_macros_in(source)]

    @catalog.derived
    def sound_settings(self, source: CodeFile) -> Formula:
        """Return the settings of the unknown macros with which some target compiles a file and what it includes."""
        # A macro that every build seems to lack is more likely defined in a header that we do not see.
        failures = [each.builds for each in self.failures_in(source) if each.builds is not TRUE]
        for included in self._index.with_their_includes([source], skips=self._is_in_guard):
            failures += map(self._builds.coming_to, self._index.walks[included].errors)
        passing = self._logic.negated(self._logic.any_of(failures))
        return self._logic.any_of({self._builds.settings_for(target, passing) for target in target_sets.real()})

    def _missing_macros_in(self, source: CodeFile) -> Iterator[Failure]:
        for name, point in self._index.mentions(source, self._may_be_missing):
            if not source.is_in_directive(point.offset):
                yield from self._missing_in_expansion(name, point, self._builds.coming_to(point), set())

    def _missing_in_expansion(self, name: str, point: Point, using: Formula, expanding: set[str]) -> Iterator[Failure]:
        """Yield a failure if some of the builds that use a macro lack it, or lack one that it expands to."""
        if using is FALSE or name in expanding:
            return
        in_force, by_user = self._builds.definitions_at(name, point)
        by_project = self._logic.any_of(in_force.values())
        if by_project is FALSE:  # here, the name is no macro in any build
            return
        lacking = self._logic.without(using, self._logic.either(by_project, by_user))
        if lacking is not FALSE:
            cause = self._guard_choosing(list(in_force)) or point
            lacking = self._logic.without(lacking, self._declaring(name, point))
            yield Failure(point, self._logic.without(lacking, self._stopped_in(cause)), cause, name)
        for definition, builds in in_force.items():
            for inner in self._may_be_missing.intersection(definition.names_in_body()):
                yield from self._missing_in_expansion(inner, point, self._logic.both(using, builds), expanding | {name})

    def _guard_choosing(self, definitions: list[Definition]) -> Point | None:
        """Return where the innermost guard starts that tests the target and holds one of these #defines."""
        for definition in reversed(definitions):
            for branch in definition.point.branches():
                if branch.guard.depends_on_target:
                    first = branch.guard.branches[0]
                    return Point(first.source, first.directive.at, first)
        return None

    def _stopped_in(self, cause: Point) -> Formula:
        """Return the builds that meet an #error in the guard at a point. That they then lack its macros is no news."""
        guard = cause.branch.guard if cause.branch and cause.branch.directive.at == cause.offset else None
        errors = self._index.walks[cause.source].errors
        return self._logic.any_of(self._builds.coming_to(e) for e in errors if e.branch and e.branch.guard is guard)

    def _declaring(self, name: str, use: Point) -> Formula:
        """Return the builds that have the name as a constant, a type or a function, and so need no macro."""
        are_together = self._index.project.are_compiled_together
        visible = (point for point in self._declarations(name) if are_together(point.source, use.source))
        return self._logic.any_of(map(self._builds.coming_to, visible))

    @catalog.derived
    def _declarations(self, name: str) -> list[Point]:
        mentions = (
            each for file in self._index.files_mentioning([name]) for each in self._index.mentions(file, [name])
        )
        return [point for _, point in mentions if self._is_declaration(name, point)]

    def _is_declaration(self, name: str, point: Point) -> bool:
        """Return whether a name stands as if it were declared, in a place where no build has it as a macro."""
        code, end = point.source.code, point.offset + len(name)
        before = _WORD_BEFORE.search(code, max(0, point.offset - 80), point.offset)
        follows_type = before and before[1] not in _NOT_TYPES and _AFTER_DECLARED_NAME.match(code, end)
        if not (follows_type or _INITIALIZED.match(code, end)) or point.source.is_in_directive(point.offset):
            return False
        in_force, _ = self._builds.definitions_at(name, point)
        return self._logic.both(self._builds.coming_to(point), self._logic.any_of(in_force.values())) is FALSE

    @cached_property
    def _may_be_missing(self) -> set[str]:
        """The macros that are defined or undefined under a guard, and those that expand to them."""
        conditional = (name for name, each in self._index.definitions.items() if any(map(self._is_conditional, each)))
        return self._index.with_their_wrappers(conditional)

    def _is_conditional(self, definition: Definition) -> bool:
        return self._is_in_guard(definition.point) or definition.point.source in self._index.files_chosen_by_target

    def _is_in_guard(self, point: Point) -> bool:
        return point.branch is not None and not self._index.walks[point.source].is_include_guard(point.branch)
