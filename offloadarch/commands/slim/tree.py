"""The files, folders and links under the paths that the user named. Links to folders are not followed."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offloadarch.formats.containers import folder
from offloadarch.formats.filesystem import folders_above
from offloadarch.formats.model import Location
from offloadarch.judge.reading import damaged
from offloadarch.support import replacing
from offloadarch.support.errors import OffloadArchError, failure

FileKey = tuple[int, int, bool]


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

    @property
    def real_place(self) -> str:
        return os.path.realpath(self.place) if self.target else self.place

    @property
    def inode(self) -> tuple[int, int]:
        assert self.status is not None
        return self.status.st_dev, self.status.st_ino

    @property
    def identity(self) -> FileKey:
        """What a file's hard links have in common, or else the symbolic links that lead to it."""
        return *self.inode, self.target is None

    def check_is_unchanged(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            then, now = self.status, os.stat(self.path)
            if then and (then.st_ino, then.st_size, then.st_mtime_ns) == (now.st_ino, now.st_size, now.st_mtime_ns):
                return
        raise changed_meanwhile(self.path)


class NamedPaths:
    def __init__(self, paths: Sequence[str]) -> None:
        self.tops = [_top(path) for path in paths]
        self.folders_with_drafts = {os.path.dirname(top.place) for top in self.tops if top.is_file}
        self.items = [item for top in sorted(self.tops, key=lambda top: top.place) for item in self._under(top)]
        # Paths may overlap, and then the item under the outermost stands for its place.
        self.by_place = {item.place: item for item in reversed(self.items)}
        distinct = [item for item in self.items if self.by_place[item.place] is item]
        self.files = {Location(item.path): item for item in distinct if item.is_file}
        self._names: dict[FileKey, list[PathInfo]] = defaultdict(list)
        for item in self.files.values():
            if not self.is_own_link(item):
                self._names[item.identity].append(item)

    def is_own_link(self, item: PathInfo) -> bool:
        """Return whether an item is a symbolic link to something under the paths, and so can stay as it is."""
        return item.target is not None and (item.target in self.by_place or item.real_place in self.by_place)

    def is_first_name(self, item: PathInfo) -> bool:
        """Return whether a file or a folder is read and counted under this name, of all that it has."""
        return self.by_place[item.place] is item and (item.is_folder or item in self.names_of(item)[:1])

    def is_shared(self, item: PathInfo) -> bool:
        """Return whether a file has a name outside the paths, such as in a cache."""
        if item.status is None or self.is_own_link(item):
            return False
        return item.target is not None or item.status.st_nlink > len(self.names_of(item))

    def names_of(self, item: PathInfo) -> list[PathInfo]:
        """Return the names under which a file has to be replaced: its hard links, or links into a cache."""
        return self._names.get(item.identity, [])

    def linked_to(self, going: set[str]) -> set[str]:
        """Return those of some places that a link leads to, unless the link is among them too.

        People link one processor's kernels under another's name.
        """
        places: set[str] = set()
        for link in (item for item in self.items if item.target and item.is_file and item.place not in going):
            places.add(link.real_place)
            step: PathInfo | None = link
            while step is not None and step.target is not None:
                places.add(step.target)
                step = self.by_place.get(step.target)
        return places & going

    def _under(self, top: PathInfo) -> Iterator[PathInfo]:
        pending = [top]
        count = 0
        while pending:
            item = pending.pop()
            yield item
            if item.is_folder and item.target is None:
                try:
                    names = sorted(os.listdir(item.path), reverse=True)
                except OSError as error:
                    raise damaged(item.path, str(error.strerror)) from None
                count += len(names)
                folder.check_count(count, top.path)
                for name in names:
                    if replacing.is_draft(name):
                        self.folders_with_drafts.add(item.place)
                    else:
                        path, place = os.path.join(item.path, name), os.path.join(item.place, name)
                        pending.append(_item(path, os.path.join(item.name, name), place))


def place_of(path: str) -> str:
    """Return an absolute path whose folders are resolved, but not its last part."""
    parent, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(parent), name))


def changed_meanwhile(path: str) -> OffloadArchError:
    reason = f"another program, such as a second slim, changed {path} while it was read."
    return failure("bad-file", path, reason, "Run the command again when that has finished.")


@contextlib.contextmanager
def reserved(paths: Sequence[str], is_shared: bool) -> Iterator[None]:
    """Keep other runs away from the paths, or only those that write if it `is_shared`.

    Two runs for different GPUs could otherwise leave each GPU with half of its libraries.
    """
    common = os.path.commonpath([_top(path).real_place for path in paths]) if os.name == "posix" else os.curdir
    with contextlib.ExitStack() as locks:
        for place in (common, *folders_above(common)):
            try:
                locks.enter_context(replacing.locked(place, is_shared or place != common))
            except BlockingIOError:
                reason = f"another program, such as a second slim, is at work in {place}, so nothing was written."
                raise failure("bad-file", place, reason, "Run the command again when that has finished.") from None
            except OSError:  # the folder may not be read, or its file system has no locks
                continue
        yield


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
