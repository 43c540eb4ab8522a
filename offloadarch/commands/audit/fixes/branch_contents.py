"""Reads what a branch holds, and the helpers that it uses, to judge whether another target can take it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from offloadarch.commands.audit.assembly_judge import AssemblyJudge
from offloadarch.commands.audit.fixes.instructions import BUILTIN, InstructionCheck, lacking_by_word, lacking_for
from offloadarch.commands.audit.fixes.move import Need, Obstacle
from offloadarch.commands.audit.fixes.ties import INCLUDE, Ties
from offloadarch.compilers.assembly.assembler_facts import inherited_instructions
from offloadarch.core import catalog
from offloadarch.sources.declarations import KEYWORDS, calls_in, declared_in, flags_in
from offloadarch.sources.guard import Branch, Guard, Point
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.macro_index import CodeSpan
from offloadarch.sources.project import reachable
from offloadarch.sources.source_file import CodeFile, Place, decoded
from offloadarch.sources.target_sets import Target

_NAME_OR_WAVE_SIZE = re.compile(r"\b(?:[A-Za-z_]\w*|32|64)\b", re.ASCII)
_CALL_OR_CONSTRUCTION = re.compile(r"\)(?!\s*\{)|[\w>]\s*\{", re.ASCII)
_DIRECTIVE_WORDS = {"define", "undef", "if", "elif", "else", "endif"}
_PASTING = re.compile(r"\w\s*##\s*\w")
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

    def add(self, helper: "CodeContents", cause: str, branch: Branch) -> None:
        """Add a helper's guards, and its first obstacle and doubt. `cause` is the branch's name that leads to it."""
        self.guards += helper.guards
        self.doubts += helper.doubts[:1]
        for each in helper.obstacles[:1]:
            self.obstacles.append(
                Need(each.lacking, cause, _place_of(cause, branch)) if isinstance(each, Need) else each
            )


class BranchReader:
    """Reads branches for one target, which is to follow one model."""

    def __init__(self, finder: AssemblyFinder, judge: AssemblyJudge, target: Target, model: Target) -> None:
        self.ties = Ties(finder.index, target, model)
        self._check = InstructionCheck(finder, judge, target, model)
        self._finder = finder
        self._index = finder.index
        self._target = target
        self._model = model

    @catalog.derived
    def read(self, branch: Branch) -> CodeContents:
        """Return what the target would meet in a branch that the model takes, outside the guards nested in it."""
        contents = CodeContents()
        holders: list[Branch | CodeFile] = [branch]
        for offset, code in branch.own_code():
            start = Point(branch.source, offset, branch)
            names = dict.fromkeys(_NAME_OR_WAVE_SIZE.findall(code))
            contents.names |= names.keys() - declared_in(code)
            contents.obstacles += islice(self._obstacles_in(start, code, names), 1)
            if include := INCLUDE.search(code):
                contents.doubts.append(f"would meet an #include at {start.plus(include.start()).place}")
        if branch.guard.depends_on_target and _changes_nesting(branch.guard):
            contents.obstacles.append(f"would meet a brace at {branch.place} that another guard opens or closes")
        if contents.doubts:
            files = (file for point, file in self._index.includes_in.get(branch.source, ()) if point.branch is branch)
            holders += sorted(self._index.with_their_includes(files), key=lambda source: source.path)
        for holder in holders:
            statements = self._finder.statements_in(holder, self._model)
            contents.obstacles += filter(None, map(self._check.of_assembly, statements))
        return contents

    @catalog.derived
    def read_helpers(self, branch: Branch, follows_names: bool) -> CodeContents:
        """Return what the target would meet in the macros, functions and classes to which a branch leads.

        Without `follows_names`, return only what is known without reading those.
        """
        contents, source = CodeContents(), branch.source
        names = self.read(branch).names
        flags = flags_in(branch.code) if follows_names else ()
        for flag in sorted(flags) if flags and self._project_has_builtins_or_assembly else ():
            switched = self._in_spans(self._index.functions_testing(flag, source))
            contents.add(switched, flag, branch)
            self._follow(contents, switched.names, flag, branch)
        if not self._may_lead_to_helpers(branch, names):
            return contents
        are_together = self._index.project.are_compiled_together
        contents.guards += (each for each in self.ties.including if are_together(each.source, source))
        # A function that was not found may be the project's own, and use what the target lacks.
        has_less = inherited_instructions(self._target).get(self._model) != ()
        missing = self._index.project.missing_headers.get(source) if has_less else None
        calls = set(calls_in(branch.code))
        for name in sorted(names - KEYWORDS):
            if missing and name in calls and not name.startswith("__") and not self._index.code_named(name, source):
                place = _place_of(name, branch)
                contents.doubts.append(f"would meet {name} at {place}, perhaps from the missing {decoded(missing[0])}")
            if follows_names:
                self._follow(contents, self._index.with_its_types(name, branch.guard), name, branch)
        return contents

    def may_have_helpers(self, branch: Branch) -> bool:
        if self._may_lead_to_helpers(branch, self.read(branch).names):
            return True
        return self._project_has_builtins_or_assembly and bool(flags_in(branch.code))

    def helpers_add_nothing(self, user: CodeFile, known: set[Hashable]) -> bool:
        """Return whether no helper of a file can hold an obstacle, or count on any guard but the known ones."""
        declaring = (self._declaring_guards.get(file, set()) for file in self._index.project.includers(user))
        is_each_known = all(guards <= known for guards in declaring) and self._guards_with_special_code <= known
        return is_each_known and not self._has_obstacle_anywhere

    @cached_property
    def _declaring_guards(self) -> dict[CodeFile, set[Guard]]:
        """The guards that declare a name for just one of the two, by each file that includes them."""
        by_includer = defaultdict(set)
        for guard, names in self.ties.one_sided.items():
            for file in self._index.project.includers(guard.source) if names else ():
                by_includer[file].add(guard)
        return by_includer

    @cached_property
    def _guards_with_special_code(self) -> set[Guard]:
        """The guards in which the two part, and which hold code that may not compile for every target."""
        branches = (branch for guard in self.ties.one_sided for branch in guard.branches)
        return {branch.guard for branch in branches if _MAY_NOT_COMPILE.search(branch.code)}

    @cached_property
    def _has_obstacle_anywhere(self) -> bool:
        with_assembly = {statement.point.source for statement in self._finder.statements(self._model)}
        files = with_assembly.union(self._index.files_mentioning(["__builtin_amdgcn_"]))
        return any(self._in_span(CodeSpan(file, 0, len(file.code))).obstacles for file in files)

    def _follow(self, contents: CodeContents, first: set[str], cause: str, branch: Branch) -> None:
        """Add the helpers to which some names lead. `cause` is the name in the branch that leads to those."""
        source = branch.source
        helpers = reachable(first - contents.names, lambda new: self._in_helper(new, source).names - contents.names)
        contents.names |= helpers
        found = {helper: self._in_helper(helper, source) for helper in helpers}
        for helper in sorted(helper for helper, its in found.items() if its.obstacles or its.guards or its.doubts):
            contents.add(found[helper], cause, branch)

    def _may_lead_to_helpers(self, branch: Branch, names: set[str]) -> bool:
        """Return whether the project's functions must be found for a branch, which takes time."""
        if _CALL_OR_CONSTRUCTION.search(branch.code) or not self._index.definitions.keys().isdisjoint(names):
            return True
        # A constructor, an operator or a function's address needs no parentheses.
        return bool(names - _DIRECTIVE_WORDS) and self._project_has_builtins_or_assembly

    @cached_property
    def _project_has_builtins_or_assembly(self) -> bool:
        return bool(self._index.files_mentioning(["__builtin_amdgcn_"]) or self._finder.statements(self._model))

    def _obstacles_in(self, start: Point, code: str, names: Iterable[str]) -> Iterator[Obstacle]:
        if (error := _ERROR.search(code)) and start.branch and self._model in start.branch.surely_enter:
            yield f"would meet the #error at {start.plus(error.start()).place}"
        # A branch that says which chip this is suits no other. In a comment, the quote is blanked.
        called = start.source.text.find(f'"{self._model}"', start.offset, start.offset + len(code)) - start.offset
        if called >= 0 and code[called] == '"':
            yield f"would be called {self._model} at {start.plus(called).place}"
        for name in names if lacking_by_word(self._target, self._model) else ():
            if lacking := lacking_for(name, self._target, self._model):
                yield Need(lacking, name, start.plus(code.index(name)).place)
        yield from self._check.of_builtins(start, code)

    @catalog.derived
    def _in_helper(self, name: str, user: CodeFile) -> CodeContents:
        """Return what the target would meet in the macros, functions and classes that a name may stand for."""
        return self._in_spans(self._index.code_named(name, user))

    @catalog.derived
    def _in_spans(self, spans: frozenset[CodeSpan]) -> CodeContents:
        contents = CodeContents()
        for span in sorted(spans, key=lambda span: (span.source.path, span.start)):
            found = self._in_span(span)
            contents.names |= found.names
            contents.guards += found.guards
            contents.obstacles += found.obstacles
            # A pasted name may be that of any helper.
            if _pastes_names(span) and self._has_obstacle_anywhere:
                contents.doubts.append(f"would meet a name that ## makes at {span.source.place(span.start)}")
        return contents

    @catalog.derived
    def _in_span(self, span: CodeSpan) -> CodeContents:
        contents = CodeContents()
        for start, code, names in self._index.pieces(*span):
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


def _pastes_names(span: CodeSpan) -> bool:
    return bool(_PASTING.search(span.source.code, span.start, span.end))


def _place_of(name: str, branch: Branch) -> Place:
    return branch.source.place(branch.source.code.index(name, branch.directive.end))


@catalog.derived
def _changes_nesting(guard: Guard) -> bool:
    """Return whether the number of braces that are open after a guard depends on the way through it."""
    if all(branch.code.count("{") == branch.code.count("}") for branch in guard.branches):
        return False
    ways = [branch.own_code() for branch in guard.branches]
    left_open = {sum(code.count("{") - code.count("}") for _, code in way) for way in ways}
    if guard.branches[-1].directive.keyword != "else":
        left_open.add(0)
    return len(left_open) > 1
