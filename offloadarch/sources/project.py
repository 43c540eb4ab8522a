"""Walks a project's sources through their #includes. Each file is walked once, as its first includer sees it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from offloadarch.core import catalog
from offloadarch.sources import file_search
from offloadarch.sources.file_walk import FileWalk, Include
from offloadarch.sources.guard import Branch, Guard, Point
from offloadarch.sources.macros import Macro
from offloadarch.sources.source_file import NAME, CodeFile
from offloadarch.support.notes import Note

MAX_USES = 500

_Thing = TypeVar("_Thing")


def reachable(start: Iterable[_Thing], neighbours: Callable[[_Thing], Iterable[_Thing]]) -> set[_Thing]:
    """Return some things, with their neighbours, the neighbours of those, and so on."""
    found = set(start)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def _real_path(path: str) -> str:
    """Resolve a file's path. Each folder is resolved only once, as that takes a system call for each part."""
    folder, name = os.path.split(path)
    return os.path.realpath(path) if os.path.islink(path) else os.path.join(_real_folder(folder), name)


_real_folder = catalog.derived(os.path.realpath)


class _Paused(NamedTuple):
    """A walk that is under way."""

    real_path: str
    walk: FileWalk
    includes: Iterator[Include]


class Project:
    def __init__(self, paths: Sequence[str], notes: list[Note], edited: Mapping[str, str] | None = None) -> None:
        """`paths` are the audited files. Files that they include are walked too, but are not the project's own.

        `edited` has texts to take in place of the files' own, by path.
        """
        # The keys of the next two are real paths. If a file was found under two names, the one that is no link wins.
        self.walks: dict[str, FileWalk] = {}
        self._audited = {_real_path(path): path for path in sorted(paths, key=os.path.islink, reverse=True)}
        # The #includes that bring each file.
        self.inclusions: dict[CodeFile, list[Point]] = {}
        # The names in each file's `#include "..."` that were not found.
        self.missing_headers: dict[CodeFile, list[str]] = defaultdict(list)
        self._notes = notes
        self._edited = edited or {}
        self._unreadable: set[str] = set()
        self._finder = _HeaderFinder(self._audited)

    def in_walking_order(self) -> list[str]:
        """Return the audited files with the headers last, so that each header is seen as a source includes it."""
        return sorted(self._audited.values(), key=lambda path: (not file_search.is_compiled(path), path))

    def walk(self, path: str, include_dirs: tuple[str, ...]) -> None:
        """Walk a file and all that it includes, but for the files that were walked before."""
        scope: dict[str, Macro] = {}
        stack: list[_Paused] = []  # a chain of includes may be deeper than Python lets a function recurse
        self._start(_real_path(path), None, scope, stack)
        while stack:
            top = stack[-1]
            include = next(top.includes, None)
            if include is None:
                stack.pop()
                if stack:
                    stack[-1].walk.take(top.walk)
                continue
            header = self._finder.find(include, os.path.dirname(top.real_path), include_dirs)
            if header:
                if header in self.walks:
                    top.walk.take(self.walks[header])
                self._start(header, include.point, scope, stack)
                if header in self.walks:
                    self.inclusions.setdefault(self.walks[header].source, []).append(include.point)
            elif include.is_quoted:
                self.missing_headers[top.walk.source].append(include.name)

    def own_walks(self) -> list[FileWalk]:
        return [walk for real_path, walk in self.walks.items() if real_path in self._audited]

    def edited_files(self) -> list[CodeFile]:
        """Return the files whose text here is not the one on disk."""
        return [walk.source for walk in self.walks.values() if walk.source.path in self._edited]

    def owns(self, source: CodeFile) -> bool:
        return source in self._own_sources

    def guards(self) -> Iterator[Guard]:
        return chain.from_iterable(walk.guards for walk in self.walks.values())

    def users(self, branch: Branch) -> Iterator[Branch]:
        """Yield the branches whose conditions test a macro that this branch defines, up to a limit."""
        return islice(chain.from_iterable(self.testers(name, branch.source) for name in branch.defines), MAX_USES)

    @catalog.derived
    def testers(self, name: str, definer: CodeFile) -> list[Branch]:
        """Return the branches whose conditions test a macro that a file defines.

        A file that does not seem to include the definition may still see it, unless it has one of its own.
        """
        testers = sorted(self._testers.get(name, ()), key=lambda branch: branch.source is not definer)
        return [
            branch
            for branch in testers
            if self.are_compiled_together(branch.source, definer) or all(name != each.name for each in branch.macros)
        ]

    def definers(self, name: str, user: CodeFile) -> list[Branch]:
        """Return the branches that give a macro, as a file sees it, a value that differs between targets."""
        return [branch for branch in self._definers.get(name, ()) if self.are_compiled_together(branch.source, user)]

    @catalog.derived
    def includers(self, source: CodeFile) -> set[CodeFile]:
        """Return this file and all that include it, directly or not."""
        return reachable([source], lambda file: (point.source for point in self.inclusions.get(file, ())))

    @catalog.derived
    def are_compiled_together(self, one: CodeFile, other: CodeFile) -> bool:
        return one is other or not self.includers(one).isdisjoint(self.includers(other))

    @cached_property
    def _own_sources(self) -> set[CodeFile]:
        return {walk.source for walk in self.own_walks()}

    @cached_property
    def _testers(self) -> dict[str, list[Branch]]:
        return self._branches_by_name(lambda branch: set(NAME.findall(branch.text)))

    @cached_property
    def _definers(self) -> dict[str, list[Branch]]:
        return self._branches_by_name(lambda branch: filter(branch.defines.get, branch.defines))

    def _branches_by_name(self, names_of: Callable[[Branch], Iterable[str]]) -> dict[str, list[Branch]]:
        found = defaultdict(list)
        for branch in chain.from_iterable(guard.branches for guard in self.guards()):
            for name in names_of(branch):
                found[name].append(branch)
        return found

    def _start(self, real_path: str, entered_at: Point | None, scope: dict[str, Macro], stack: list[_Paused]) -> None:
        if real_path in self.walks or real_path in self._unreadable:
            return
        path = self._audited.get(real_path, real_path)
        if path in self._edited:
            data: bytes | None = self._edited[path].encode("latin-1")
        else:
            data = file_search.read(path, self._notes, is_required=real_path in self._audited)
        if data is None:
            self._unreadable.add(real_path)
            return
        walk = self.walks[real_path] = FileWalk(CodeFile(path, data), scope, entered_at)
        stack.append(_Paused(real_path, walk, walk.run()))


class _HeaderFinder:
    def __init__(self, audited: Iterable[str]) -> None:
        self._found: dict[tuple[str, str, tuple[str, ...]], str | None] = {}
        self._audited_by_name: dict[str, list[str]] = defaultdict(list)
        for real_path in audited:
            self._audited_by_name[os.path.basename(real_path)].append(real_path)

    def find(self, include: Include, includer_folder: str, include_dirs: tuple[str, ...]) -> str | None:
        """Return the real path of an included file, or None."""
        first_folder = includer_folder if include.is_quoted else ""
        key = include.name, first_folder, include_dirs
        if key not in self._found:
            name = os.fsdecode(include.name.encode("latin-1"))
            paths = (os.path.join(folder, name) for folder in (first_folder, *include_dirs) if folder)
            path = next(filter(os.path.isfile, paths), None)
            self._found[key] = os.path.realpath(path) if path else self._among_audited(name, include.is_quoted)
        return self._found[key]

    def _among_audited(self, name: str, is_quoted: bool) -> str | None:
        """Return the one audited file whose path ends in this name. A plain <name> is taken for a system header."""
        if not is_quoted and "/" not in name:
            return None
        paths = [path for path in self._audited_by_name[os.path.basename(name)] if path.endswith(os.sep + name)]
        return paths[0] if len(paths) == 1 else None
