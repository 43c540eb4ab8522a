"""Reads what a branch holds, and the helpers that it uses, to judge whether another target can take it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from offloadarch.commands.audit.assembly_judge import AssemblyJudge
from offloadarch.commands.audit.fixes.instructions import BUILTIN, InstructionCheck, lacking_for
from offloadarch.commands.audit.fixes.move import Need, Obstacle
from offloadarch.commands.audit.fixes.ties import INCLUDE, Ties
from offloadarch.compilers.assembly.assembler_facts import inherited_instructions
from offloadarch.core import catalog
from offloadarch.sources.declarations import CONTROL_WORDS, calls_in, declared_in
from offloadarch.sources.guard import Branch, Guard, Point
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.project import reachable
from offloadarch.sources.source_file import CodeFile, decoded
from offloadarch.sources.target_sets import Target

_NAME_OR_WAVE_SIZE = re.compile(r"\b(?:[A-Za-z_]\w*|32|64)\b")
_ERROR = re.compile(r"#\s*error\b")
_MAY_NOT_COMPILE = re.compile(rf"{BUILTIN.pattern}|\b(?:asm|__asm|__asm__|static_assert)\b")


@dataclass
class CodeContents:
    """What a target would meet in some code. Each text completes a sentence that starts with the target's name."""

    obstacles: list[Obstacle] = field(default_factory=list)
    # What a trial build may yet show to be harmless.
    doubts: list[str] = field(default_factory=list)
    # The names that the code uses.
    names: set[str] = field(default_factory=set)
    # Other guards on whose outcome it may count.
    guards: list[Guard] = field(default_factory=list)


class BranchReader:
    """Reads branches for one target, which is to follow one model."""

    def __init__(self, finder: AssemblyFinder, judge: AssemblyJudge, target: Target, model: Target) -> None:
        self.ties = Ties(finder.index.project, target, model)
        self._check = InstructionCheck(finder, judge, target, model)
        self._finder = finder
        self._index = finder.index
        self._target = target
        self._model = model

    @catalog.derived
    def read(self, branch: Branch) -> CodeContents:
        """Return what the target would meet in a branch that the model takes, outside the guards nested in it."""
        contents = CodeContents()
        includes = self._index.includes_in.get(branch.source, ())
        included = self._index.with_their_includes(file for point, file in includes if point.branch is branch)
        for holder in (branch, *sorted(included, key=lambda source: source.path)):
            statements = self._finder.statements_in(holder, self._model)
            contents.obstacles += filter(None, map(self._check.of_assembly, statements))
        for offset, code in branch.own_code():
            start = Point(branch.source, offset, branch)
            contents.obstacles += islice(self._obstacles_in(start, code), 1)
            if include := INCLUDE.search(code):
                contents.doubts.append(f"would meet an #include at {start.plus(include.start()).place}")
            self._read_names(start, code, contents)
        return contents

    def _obstacles_in(self, start: Point, code: str) -> Iterator[Obstacle]:
        if (error := _ERROR.search(code)) and start.branch and self._model in start.branch.surely_enter:
            yield f"would meet the #error at {start.plus(error.start()).place}"
        # A branch that says which chip this is suits no other. In a comment, the quote is blanked.
        called = start.source.text.find(f'"{self._model}"', start.offset, start.offset + len(code)) - start.offset
        if called >= 0 and code[called] == '"':
            yield f"would be called {self._model} at {start.plus(called).place}"
        for name in dict.fromkeys(_NAME_OR_WAVE_SIZE.findall(code)):
            if lacking := lacking_for(name, self._target, self._model):
                yield Need(lacking, name, start.plus(code.index(name)).place)
        yield from self._check.of_builtins(start, code)

    def _read_names(self, start: Point, code: str, contents: CodeContents) -> None:
        """Note the names that a piece of a branch uses, and all that is in the helpers which they lead to."""
        source, declared = start.source, declared_in(code)
        names = [name for name in dict.fromkeys(_NAME_OR_WAVE_SIZE.findall(code)) if name not in declared]
        contents.names.update(names)
        calls = sorted(set(calls_in(code)) - CONTROL_WORDS - declared)
        # Finding the project's functions takes time, which code that calls none is spared.
        if not calls and self._index.definitions.keys().isdisjoint(names):
            return
        contents.guards += self.ties.guards("includes for the model", "", source)
        contents.doubts += self._calls_into_missing_headers(start, code, calls)
        seen: set[str] = set()

        def unseen_in(helper: str) -> set[str]:
            return self._in_helper(helper, source).names - seen

        for name in names:
            helpers = reachable({name} - seen, unseen_in)
            seen |= helpers
            for helper in sorted(helpers):
                found = self._in_helper(helper, source)
                contents.guards += found.guards
                for obstacle in found.obstacles[:1]:
                    if isinstance(obstacle, Need):
                        obstacle = Need(obstacle.lacking, name, start.plus(code.index(name)).place)
                    contents.obstacles.append(obstacle)
        contents.names.update(name for name in seen if self.ties.guards("declares for the model", name, source))

    @catalog.derived
    def _in_helper(self, name: str, user: CodeFile) -> CodeContents:
        """Return what the target would meet in the macros, functions and classes that a name may stand for."""
        contents = CodeContents()
        for start, code, names in self._index.code_named(name, user):
            if not start.admits(self._target):
                continue
            if not start.admits(self._model) and _MAY_NOT_COMPILE.search(code):  # it may be meant for other chips
                guards = (branch.guard for branch in start.branches())
                contents.guards += (guard for guard in guards if guard.parts(self._target, self._model))
                continue
            contents.names |= names
            contents.obstacles += self._check.of_builtins(start, code)
            for statement in self._finder.statements_in(start.branch or start.source, self._model):
                point = statement.point
                is_here = point.source is start.source and 0 <= point.offset - start.offset < len(code)
                if is_here and all(origin.admits(self._target) for origin in statement.origins):
                    contents.obstacles += filter(None, [self._check.of_assembly(statement, is_in_helper=True)])
        return contents

    def _calls_into_missing_headers(self, start: Point, code: str, calls: list[str]) -> Iterator[str]:
        """Yield a doubt if a function that was not found may be the project's own, and use what the target lacks."""
        unknown = [name for name in calls if name[:2] != "__" and not self._index.code_named(name, start.source)]
        if unknown and inherited_instructions(self._target).get(self._model) != ():
            files = self._index.with_their_includes([start.source])
            for header, includers in self._index.project.missing_headers.items():
                if not includers.isdisjoint(files):
                    place = start.plus(code.index(unknown[0])).place
                    yield f"would meet a call of {unknown[0]} at {place}, perhaps from the missing {decoded(header)}"
