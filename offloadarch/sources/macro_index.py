"""Answers questions about a project that has been walked: where a macro is defined, and which branch holds a point."""

import re
import string
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources.declarations import Body, aliases_in, bodies_in, used_in, variables_in
from offloadarch.sources.guard import Branch, Definition, Guard, Point
from offloadarch.sources.project import Project, reachable
from offloadarch.sources.source_file import NAME, CodeFile

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_"
_ONLY_NAMES = bytes(byte if chr(byte) in _NAME_CHARACTERS else ord(" ") for byte in range(256))
# Up to this many names, searching a file for each is quicker than splitting it into words.
_FEW_NAMES = 12
_IF_STATEMENT = re.compile(r"if\s*(?:constexpr\s*)?\([^;{#]*")


class CodeSpan(NamedTuple):
    source: CodeFile
    start: int
    end: int


class CodePiece(NamedTuple):
    """Some code within which no branch begins or ends, and the names in it that may lead to other code."""

    start: Point
    code: str
    names: set[str]


class MacroIndex:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.walks = {walk.source: walk for walk in project.walks.values()}
        self._bodies: dict[str, list[CodeSpan]] = defaultdict(list)
        self._with_bodies: set[CodeFile] = set()

    @cached_property
    def definitions(self) -> dict[str, list[Definition]]:
        """Each macro's #defines and #undefs."""
        by_name = defaultdict(list)
        for walk in self.walks.values():
            for definition in walk.definitions:
                by_name[definition.name].append(definition)
        return dict(by_name)

    def definitions_before(self, name: str, point: Point) -> list[Definition]:
        """Return the #defines and #undefs of a macro that the preprocessor has passed by a point, in order."""
        earlier = [each for each in self.definitions.get(name, ()) if self.comes_before(each.point, point)]
        return sorted(earlier, key=lambda definition: self.order(definition.point))

    def comes_before(self, one: Point, other: Point) -> bool:
        """Return whether the preprocessor may have passed one point by the time that it comes to another."""
        return self.order(one) < self.order(other) and self.project.are_compiled_together(one.source, other.source)

    def order(self, point: Point) -> tuple[int, ...]:
        """Return a key that sorts points in the order in which the walk came to them."""
        return *self._file_orders[point.source], point.offset

    def point(self, source: CodeFile, offset: int) -> Point:
        offsets, branches = self._branch_starts(source)
        return Point(source, offset, branches[bisect_right(offsets, offset) - 1])

    @catalog.derived
    def code_named(self, name: str, user: CodeFile) -> frozenset[CodeSpan]:
        """Return the code of the macros, functions and classes that a name in a file may stand for."""
        visible = self._read_bodies_for(user)
        macros = [CodeSpan(each.point.source, each.body_start, each.end) for each in self.definitions.get(name, ())]
        return frozenset([span for span in (*macros, *self._bodies.get(name, ())) if span.source in visible] or macros)

    def functions_testing(self, flag: str, declarer: CodeFile) -> frozenset[CodeSpan]:
        """Return the functions that have an `if` statement on a flag which a file declares."""
        return frozenset(
            CodeSpan(source, body.start, body.end)
            for source, offset in self._if_statements.get(flag, ())
            if self.project.are_compiled_together(source, declarer)
            for body in bodies_in(source.code)
            if body.is_function and body.start <= offset < body.end
        )

    @cached_property
    def _if_statements(self) -> dict[str, list[tuple[CodeFile, int]]]:
        """Where each name stands in the condition of an `if` statement."""
        places = defaultdict(list)
        for source in self.walks:
            for statement in _IF_STATEMENT.finditer(source.code):
                if not source.is_in_directive(statement.start()):
                    for name in set(NAME.findall(statement[0])):
                        places[name].append((source, statement.start()))
        return places

    def is_visible(self, name: str, declared: Guard, user: Guard) -> bool:
        """Return whether a name that one guard declares is in scope in another, of the same translation unit."""
        inner = self._body_around(declared)
        if inner is None or name in self.definitions:
            return True
        if not inner.is_function:
            return name not in inner.names  # a constructor does not declare its class
        return user.source is declared.source and inner.start <= user.branches[0].end <= inner.end

    def with_its_types(self, name: str, guard: Guard) -> set[str]:
        """Return a name that a guard uses, with the types for which it stands if it is a variable or an alias."""
        body = self._body_around(guard)
        variables = variables_in(guard.source.code[body.start : body.end]) if body and body.is_function else {}
        return reachable({name, *variables.get(name, ())}, lambda each: self._aliased(each, guard.source))

    @catalog.derived
    def _aliased(self, name: str, user: CodeFile) -> set[str]:
        return {each for source in self._included_by(user) for each in aliases_in(source.code).get(name, ())}

    @catalog.derived
    def _included_by(self, user: CodeFile) -> set[CodeFile]:
        return self.with_their_includes([user])

    @catalog.derived
    def _body_around(self, guard: Guard) -> Body | None:
        start, end = guard.branches[0].directive.at, guard.branches[-1].end
        bodies = bodies_in(guard.source.code)
        return next((b for b in bodies if end < b.end and guard.source.code.find("{", b.start) < start), None)

    @catalog.derived
    def pieces(self, source: CodeFile, start: int, end: int) -> list[CodePiece]:
        offsets, _ = self._branch_starts(source)
        cuts = [start, *offsets[bisect_right(offsets, start) : bisect_right(offsets, end)], end]
        pieces = ((self.point(source, one), source.code[one:other]) for one, other in pairwise(cuts))
        return [CodePiece(point, code, used_in(code)) for point, code in pieces]

    def with_their_wrappers(self, names: Iterable[str]) -> set[str]:
        """Return these names, and the macros whose expansion may hold one of them."""
        return reachable(names, lambda name: self._macros_using.get(name, ()))

    def files_mentioning(self, names: Collection[str]) -> list[CodeFile]:
        """Return the files whose code has one of these names. A file where it is a part of a longer one may count."""
        if len(names) <= _FEW_NAMES:
            return [source for source in self.walks if any(name in source.code for name in names)]
        wanted = {name.encode("latin-1") for name in names}
        return [source for source in self.walks if not wanted.isdisjoint(_words(source))]

    def mentions(self, source: CodeFile, names: Collection[str]) -> Iterator[tuple[str, Point]]:
        """Yield each place where a file's code has one of these names, in directives too."""
        for word in NAME.finditer(source.code):
            if word[0] in names:
                yield word[0], self.point(source, word.start())

    def is_chosen_by_target(self, point: Point) -> bool:
        """Return whether it depends on the target that the preprocessor comes to a point."""
        return point.source in self.files_chosen_by_target or _is_under_target_guard(point)

    @cached_property
    def files_chosen_by_target(self) -> set[CodeFile]:
        """The files that are included only under guards which depend on the target."""
        guarded = [file for file, points in self.project.inclusions.items() if any(map(_is_under_target_guard, points))]
        if not guarded:
            return set()
        never_included = [source for source in self.walks if source not in self.project.inclusions]
        return self.with_their_includes(guarded) - self.with_their_includes(never_included, _is_under_target_guard)

    def with_their_includes(
        self, files: Iterable[CodeFile], skips: Callable[[Point], bool] = lambda point: False
    ) -> set[CodeFile]:
        """Return these files and all that they include, directly or not. `skips` tells which #includes to pass by."""
        return reachable(files, lambda file: (new for point, new in self.includes_in.get(file, ()) if not skips(point)))

    @cached_property
    def includes_in(self) -> dict[CodeFile, list[tuple[Point, CodeFile]]]:
        """Each file's #includes, with the file that each brings."""
        by_includer = defaultdict(list)
        for file, points in self.project.inclusions.items():
            for point in points:
                by_includer[point.source].append((point, file))
        return dict(by_includer)

    @catalog.derived
    def _read_bodies_for(self, user: CodeFile) -> set[CodeFile]:
        """Add the functions and classes of the files that are compiled with this one. Return those files."""
        files = self.with_their_includes(self.project.includers(user))
        for source in files - self._with_bodies:
            self._with_bodies.add(source)
            for body in bodies_in(source.code):
                for name in body.names:
                    self._bodies[name].append(CodeSpan(source, body.start, body.end))
        return files

    @cached_property
    def _macros_using(self) -> dict[str, set[str]]:
        users = defaultdict(set)
        for name, definitions in self.definitions.items():
            for definition in definitions:
                for word in definition.names_in_body():
                    users[word].add(name)
        return dict(users)

    @cached_property
    def _file_orders(self) -> dict[CodeFile, tuple[int, ...]]:
        orders: dict[CodeFile, tuple[int, ...]] = {}
        for number, (file, walk) in enumerate(self.walks.items()):  # an includer comes before its includes
            entry = walk.entered_at
            orders[file] = (*orders[entry.source], entry.offset) if entry else (number,)
        return orders

    @catalog.derived
    def _branch_starts(self, source: CodeFile) -> tuple[list[int], list[Branch | None]]:
        starts: dict[int, Branch | None] = {0: None}
        for guard in self.walks[source].guards:
            if not guard.is_definition:
                starts.update({branch.directive.end: branch for branch in guard.branches})
                starts.setdefault(guard.branches[-1].end, guard.parent)
        offsets = sorted(starts)
        return offsets, [starts[offset] for offset in offsets]


def _is_under_target_guard(point: Point) -> bool:
    return any(branch.guard.depends_on_target for branch in point.branches())


def _words(source: CodeFile) -> list[bytes]:
    return source.code.encode("latin-1").translate(_ONLY_NAMES).split()
