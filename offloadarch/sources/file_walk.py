"""Follows one file's directives: its guards, and the macros that they make differ between targets."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from offloadarch.sources import target_sets
from offloadarch.sources.condition import evaluate
from offloadarch.sources.guard import Branch, Definition, Guard, Point
from offloadarch.sources.macros import Macro, macros_in
from offloadarch.sources.source_file import SPLICE, CodeFile, Directive
from offloadarch.sources.target_sets import NO_TARGETS, TargetSet
from offloadarch.sources.values import Unknown, Value
from offloadarch.support.notes import Note

# Each directive's condition, as an #if would spell it.
_FIRST_BRANCHES = {"if": "{}", "ifdef": "defined({})", "ifndef": "!defined({})"}
_LATER_BRANCHES = {"elif": "{}", "elifdef": "defined({})", "elifndef": "!defined({})", "else": "1"}

_TARGET_MACRO = re.compile(r"__(?:[gG][fF][xX]|AMDGCN_WAVEFRONT_SIZE)")
_MACRO_HEAD = re.compile(rf"(?P<name>\w*)(?P<parameters>\([^)]*\))?[\s{SPLICE}]*")
_PARAMETER = re.compile(r"\w+|\.\.\.")
_INCLUDED_NAME = re.compile(r'(?P<quote>["<])(?P<name>[^">\n]{1,1000})[">]')
_NOT_DEFINED = re.compile(r"!\s*defined[\s(]*(\w+)[\s)]*")
_OUR_HEADERS = ("offloadarch/arch.h", "offloadarch/hwid.h")


class Include(NamedTuple):
    name: str
    is_quoted: bool
    point: Point


@dataclass(slots=True)
class _OpenGuard:
    """A guard whose #endif the walk has not come to yet."""

    guard: Guard
    # The targets that may, and that surely do, fail all its conditions so far.
    may_go_on: TargetSet
    surely_go_on: TargetSet
    # The targets that are surely in the current branch. A guard that is the same for all targets, such as an include
    # guard, is taken to let them in.
    surely_here: TargetSet
    # Whether this guard, or one around it, depends on the target.
    is_chosen_by_target: bool = False
    # Whether the current branch has included <offloadarch/arch.h>.
    has_header: bool = False


class FileWalk:
    def __init__(self, source: CodeFile, scope: dict[str, Macro], entered_at: Point | None = None) -> None:
        """`scope` has the translation unit's macros that differ between targets. The walk reads it and adds to it."""
        self.source = source
        # The #include through which the walk came to this file.
        self.entered_at = entered_at
        self.guards: list[Guard] = []
        self.definitions: list[Definition] = []
        self.errors: list[Point] = []
        self.notes: list[Note] = []
        # The latest body of each macro that the file defines.
        self.macro_bodies: dict[str, str] = {}
        # What a file gets by including this one.
        self.exports: dict[str, Macro] = {}
        self.exports_header = False
        self._scope = scope
        self._open: list[_OpenGuard] = []

    def run(self) -> Iterator[Include]:
        """Walk the file. It pauses at each #include, so that the caller can walk that file and pass it to `take`."""
        for directive in self.source.directives():
            if directive.keyword in ("include", "include_next"):
                yield from self._include(directive)
            else:
                self._follow(directive)
        while self._open:
            branches = self._open.pop().guard.branches
            self._note(branches[0].directive, "this #if has no #endif")
            branches[-1].end = len(self.source.code)

    def take(self, included: "FileWalk") -> None:
        self._scope.update(included.exports)
        self.exports.update(included.exports)
        if included.exports_header:
            self._have_header()

    def definition_around(self, offset: int) -> Definition | None:
        """Return the #define in whose body an offset lies."""
        count = bisect_right(self.definitions, offset, key=lambda definition: definition.body_start)
        return self.definitions[count - 1] if count and offset < self.definitions[count - 1].end else None

    def is_include_guard(self, branch: Branch) -> bool:
        """Return whether a branch is the file's first, and defines the macro that it tests, without a value."""
        if self.guards[0].branches != [branch]:
            return False
        tested = _NOT_DEFINED.fullmatch(branch.text)
        return bool(tested and tested[1] in branch.defines and self.macro_bodies[tested[1]] in ("", "1"))

    def _note(self, directive: Directive, text: str) -> None:
        self.notes.append(Note("unread", self.source.path, f"{self.source.place(directive.at)}: {text}."))

    def _branch(self) -> Branch | None:
        return self._open[-1].guard.branches[-1] if self._open else None

    def _may_be_here(self) -> TargetSet:
        branch = self._branch()
        return branch.may_enter if branch else target_sets.real()

    def _include(self, directive: Directive) -> Iterator[Include]:
        included = _INCLUDED_NAME.match(self.source.text, directive.start)
        if not included or not self._may_be_here():
            return
        if included["name"] in _OUR_HEADERS:
            self._have_header()
        else:
            yield Include(included["name"], included["quote"] == '"', Point(self.source, directive.at, self._branch()))

    def _have_header(self) -> None:
        if self._open:
            self._open[-1].has_header = True
        self.exports_header |= not self._open or self._is_only_in_include_guard()

    def _is_only_in_include_guard(self) -> bool:
        directive = self._open[0].guard.branches[-1].directive
        return len(self._open) == 1 and directive.keyword == "ifndef" and directive.text in self.macro_bodies

    def _follow(self, directive: Directive) -> None:
        keyword = directive.keyword
        branch = self._branch()
        if keyword in _FIRST_BRANCHES:
            guard = self._new_guard(branch)
            self._open.append(_OpenGuard(guard, guard.may_reach, target_sets.real(), NO_TARGETS))
            self._enter(directive, _FIRST_BRANCHES[keyword].format(directive.text))
        elif keyword in _LATER_BRANCHES or keyword == "endif":
            self._end_branch(directive, branch)
        elif keyword in ("define", "undef"):
            self._define(directive, branch)
        elif keyword == "error":
            self.errors.append(Point(self.source, directive.at, branch))

    def _end_branch(self, directive: Directive, branch: Branch | None) -> None:
        if branch is None:
            self._note(directive, f"this #{directive.keyword} has no #if")
            return
        branch.end = directive.at
        if directive.keyword == "endif":
            self._open.pop()
        else:
            self._enter(directive, _LATER_BRANCHES[directive.keyword].format(directive.text))

    def _new_guard(self, parent: Branch | None) -> Guard:
        if parent:
            has_header = self.exports_header or parent.guard.has_header or self._open[-1].has_header
            guard = Guard(self.source, parent, parent.may_enter, has_header)
            parent.nested.append(guard)
        else:
            guard = Guard(self.source, None, target_sets.real(), self.exports_header)
        self.guards.append(guard)
        return guard

    def _new_branch(
        self, guard: Guard, directive: Directive, text: str, may_reach: TargetSet, surely_reach: TargetSet
    ) -> Branch:
        macros = macros_in(text, self._scope)
        condition = evaluate(text, macros)
        may_enter = may_reach - condition.truth.is_zero_for
        surely_enter = surely_reach & condition.truth.is_one_for
        branch = Branch(guard, directive, text, macros, condition, may_reach, may_enter, surely_enter)
        guard.branches.append(branch)
        guard.depends_on_target |= condition.depends_on_target
        return branch

    def _enter(self, directive: Directive, text: str) -> None:
        """Start the next branch of the innermost open guard."""
        state = self._open[-1]
        branch = self._new_branch(state.guard, directive, text, state.may_go_on, state.surely_go_on)
        condition = branch.condition
        if condition.fault and branch.may_reach and _TARGET_MACRO.search(text):
            self._note(directive, f"this condition {condition.fault}, so it was not checked")
        state.may_go_on -= condition.truth.is_one_for
        state.surely_go_on &= condition.truth.is_zero_for
        state.has_header = False
        state.is_chosen_by_target = state.guard.depends_on_target
        state.surely_here = branch.surely_enter if state.guard.depends_on_target else target_sets.real()
        if len(self._open) > 1:
            outer = self._open[-2]
            state.is_chosen_by_target |= outer.is_chosen_by_target
            state.surely_here &= outer.surely_here

    def _read_definition(self, directive: Directive, branch: Branch | None) -> Definition:
        head = _MACRO_HEAD.match(self.source.code, directive.start, directive.end)
        assert head, "the pattern matches the empty text too"
        parameters = tuple(_PARAMETER.findall(head["parameters"])) if head["parameters"] else None
        point = Point(self.source, directive.at, branch)
        return Definition(head["name"], point, directive.keyword == "undef", parameters, head.end(), directive.end)

    def _define(self, directive: Directive, branch: Branch | None) -> None:
        """Follow a #define or an #undef."""
        definition = self._read_definition(directive, branch)
        self.definitions.append(definition)
        name, body, takes_arguments = definition.name, definition.body(), definition.parameters is not None
        is_chosen_by_target = bool(self._open) and self._open[-1].is_chosen_by_target
        if _TARGET_MACRO.search(body) or macros_in(body, self._scope):
            self._define_as_condition(directive._replace(text=body, start=definition.body_start), name, takes_arguments)
        elif name in self._scope or (is_chosen_by_target and not takes_arguments):
            self._track(name, None if definition.is_undef else evaluate(body or "1").number)
        self.macro_bodies[name] = body
        if branch:
            branch.defines[name] = self._scope.get(name)

    def _define_as_condition(self, body: Directive, name: str, takes_arguments: bool) -> None:
        """Follow a #define whose body names a target macro. If the body is a condition, it becomes a guard."""
        if evaluate(body.text).fault:
            return
        guard = self._new_guard(self._branch())
        branch = self._new_branch(guard, body, body.text, guard.may_reach, target_sets.real())
        branch.end = body.end
        is_tracked = branch.condition.depends_on_target and not takes_arguments
        branch.defines[name] = self._track(name, branch.condition.number) if is_tracked else None

    def _track(self, name: str, value: Value | None) -> Macro:
        """Give a macro a new value for the targets that come here, or undefine it for them."""
        macro = self._scope.get(name)
        if not self._open:
            surely_here = target_sets.real()
        elif self._open[-1].is_chosen_by_target or macro is None:
            surely_here = self._open[-1].surely_here
        else:
            surely_here = NO_TARGETS  # unknown macros alone decide whether it is redefined
        if macro is None:
            before = Value.constant(Unknown.named(f"earlier {name}") if name in self.macro_bodies else 0)
            macro = Macro(name, before, before)
        macro = macro.redefined(value, self._may_be_here(), surely_here)
        self._scope[name] = self.exports[name] = macro
        return macro
