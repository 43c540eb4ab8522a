"""The little that a search for libraries asks of a file system, and the disk's answers.

The other implementation is containers/file_tree.py, for what an archive or a container image would unpack to.
"""

import os
import stat
from collections.abc import Hashable, Iterator
from typing import Protocol

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import Location

# Far above the largest file that is read whole, which is a package's list of its files.
MAX_READ_BYTES = 64 << 20


class FileSystem(Hashable, Protocol):
    """Files and folders by their paths. Every method follows symbolic links."""

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def size(self, path: str) -> int:
        """Return a file's size, or 0 if there is no such file."""

    def names(self, folder: str) -> list[str]:
        """Return the sorted names in a folder, or none if there is no such folder."""

    def real_path(self, path: str) -> str:
        """Return the absolute path with all its links resolved. The file need not exist."""

    def read(self, path: str) -> bytes:
        """Return a small file's bytes, or raise Unreadable."""

    def changes_user(self, path: str) -> bool:
        """Return whether this program would run as another user or group than the one who starts it."""

    def location(self, path: str) -> Location:
        """Return how messages refer to this path."""


class Disk:
    """This machine's own files."""

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def size(self, path: str) -> int:
        return os.path.getsize(path) if os.path.isfile(path) else 0

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def read(self, path: str) -> bytes:
        if not os.path.isfile(path):
            raise Unreadable("it is not a regular file")
        if self.size(path) > MAX_READ_BYTES:
            raise Unreadable(f"it is larger than the limit of {MAX_READ_BYTES >> 20} MiB")
        try:
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            raise Unreadable(error.strerror) from None

    def changes_user(self, path: str) -> bool:
        status = os.stat(path)
        if status.st_mode & stat.S_ISUID and status.st_uid != os.getuid():
            return True
        return bool(status.st_mode & stat.S_ISGID) and status.st_gid != os.getgid()

    def location(self, path: str) -> Location:
        return Location(path)


def read_or_empty(files: FileSystem, path: str) -> bytes:
    """Return the bytes of an optional file, or none if it can't be read."""
    try:
        return files.read(path)
    except Unreadable:
        return b""


def folders_above(path: str) -> Iterator[str]:
    """Yield each folder that holds an absolute path, the nearest first."""
    while path != os.path.dirname(path):
        path = os.path.dirname(path)
        yield path
