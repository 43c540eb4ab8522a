"""The files, folders and links under the paths that the user named. Links to folders are not followed.

Package managers link files from a cache that other environments share. So a link is never written through: if it leads
out of the paths, it counts as a file, and is itself replaced.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from offloadarch.commands.slim.plan import SlimInput
from offloadarch.formats.containers import folder
from offloadarch.formats.io.region import open_file
from offloadarch.formats.model import Location
from offloadarch.judge.paths import damaged
from offloadarch.support.replacing import is_draft

_NAMES_A_PROCESSOR = re.compile(r"gfx[0-9]|sm_?[0-9]", re.IGNORECASE)


class PathInfo(NamedTuple):
    path: str
    # Its path under --output: the named path's own name, and the rest.
    name: str
    # Its absolute path, with no link among its folders.
    place: str
    # Of what it leads to. None for a link to nothing.
    status: os.stat_result | None
    # For a symbolic link, the place that it points at, which may be another link.
    target: str | None = None
    is_named: bool = False

    @property
    def is_file(self) -> bool:
        return self.status is not None and stat.S_ISREG(self.status.st_mode)

    @property
    def is_folder(self) -> bool:
        return self.status is not None and stat.S_ISDIR(self.status.st_mode)

    @property
    def size(self) -> int:
        return self.status.st_size if self.status else 0


class NamedPaths:
    def __init__(self, paths: Sequence[str]) -> None:
        self.tops = [_top(path) for path in paths]
        self.items = [item for top in self.tops for item in _under(top)]
        # Paths may overlap, and then the first item stands for its place.
        self.by_place = {item.place: item for item in reversed(self.items)}
        distinct = [item for item in self.items if self.by_place[item.place] is item]
        self.files = {Location(item.path): item for item in distinct if item.is_file}
        self._names: dict[tuple[int, int], list[PathInfo]] = defaultdict(list)
        for item in self.files.values():
            if not self.is_own_link(item):
                self._names[identity(item)].append(item)

    def inputs(self) -> list[SlimInput]:
        return [
            SlimInput(location, item.size, partial(open_file, item.path), item.is_named, self.is_alias(item))
            for location, item in self.files.items()
        ]

    def is_own_link(self, item: PathInfo) -> bool:
        """Return whether an item is a symbolic link to something under the paths, and so can stay as it is."""
        return item.target in self.by_place

    def is_alias(self, item: PathInfo) -> bool:
        """Return whether a file is already counted under another name."""
        return item not in self.names_of(item)[:1]

    def is_shared(self, item: PathInfo) -> bool:
        """Return whether a file has a name outside the paths, such as in a cache."""
        if item.status is None or self.is_own_link(item):
            return False
        return item.target is not None or item.status.st_nlink > len(self.names_of(item))

    def names_of(self, item: PathInfo) -> list[PathInfo]:
        """Return the names under which a file has to be replaced: its hard links, and symbolic ones into a cache."""
        return self._names.get(identity(item), [])

    def linked_to(self, going: set[str]) -> set[str]:
        """Return those of some places that a link leads to, unless the link is among them too.

        People link one processor's kernels under another's name, file by file or as a folder.
        """
        places: set[str] = set()
        for link in (item for item in self.items if item.target and item.place not in going):
            if link.is_folder and _NAMES_A_PROCESSOR.search(os.path.basename(link.path)):
                inside = os.path.join(os.path.realpath(link.path), "")
                places.update(place for place in going if place.startswith(inside))
            step: PathInfo | None = link
            while link.is_file and step is not None and step.target is not None:
                places.add(step.target)
                step = self.by_place.get(step.target)
        return places & going


def place_of(path: str) -> str:
    """Return an absolute path whose folders are resolved, but not its last part."""
    parent, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(parent), name))


def identity(item: PathInfo) -> tuple[int, int]:
    assert item.status is not None
    return item.status.st_dev, item.status.st_ino


def _top(path: str) -> PathInfo:
    name = os.path.basename(os.path.abspath(path))
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        raise damaged(path, getattr(error, "strerror", None) or str(error)) from None
    if stat.S_ISDIR(status.st_mode):
        return PathInfo(path, name, os.path.realpath(path), status, is_named=True)
    if not stat.S_ISREG(status.st_mode):
        raise damaged(path, "it is not a regular file")
    return _item(path, name, place_of(path))._replace(is_named=True)


def _under(top: PathInfo) -> Iterator[PathInfo]:
    pending = [top]
    count = 0
    while pending:
        item = pending.pop()
        yield item
        if item.is_folder and item.target is None:
            try:
                names = sorted(filterfalse(is_draft, os.listdir(item.path)), reverse=True)
            except OSError as error:
                raise damaged(item.path, str(error.strerror)) from None
            count += len(names)
            folder.check_count(count, top.path)
            for name in names:
                path, place = os.path.join(item.path, name), os.path.join(item.place, name)
                pending.append(_item(path, os.path.join(item.name, name), place))


def _item(path: str, name: str, place: str) -> PathInfo:
    target = None
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            target = place_of(os.path.join(os.path.dirname(place), os.readlink(path)))
            status = os.stat(path)
    except OSError as error:
        if target is None or error.errno not in folder.LEADS_NOWHERE:
            raise damaged(path, str(error.strerror)) from None
        return PathInfo(path, name, place, None, target)
    return PathInfo(path, name, place, status, target)
