"""Writes single files, so that each is at all times whole, either old or new."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import BinaryIO

from offloadarch.commands.slim.plan import Replacement
from offloadarch.commands.slim.tree import PathInfo, identity
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import open_file
from offloadarch.support import replacing
from offloadarch.support.errors import failure


class Writer:
    """Writes each input once. Its other names become hard links to that copy."""

    def __init__(self) -> None:
        self._written: dict[tuple[int, int], str] = {}
        self._tidy_folders: set[str] = set()

    def slimmed(self, item: PathInfo, replacement: Replacement, destination: str) -> None:
        with reporting(destination):
            if self._link_to_earlier(item, destination):
                return
            # A link from a cache may lead to another user's file, and then the copy is ours.
            must_keep_owner = destination == item.path and item.target is None
            with self._draft(destination, item.path, must_keep_owner) as draft:
                for chunk in replacement.content.chunks():
                    draft.write(chunk)
                draft.flush()
                _check_is_unchanged(item)
                with open_file(draft.name) as written:
                    replacement.check(written)
            self._written[identity(item)] = destination

    def unchanged(self, item: PathInfo, destination: str) -> None:
        with reporting(destination):
            if not self._link_to_earlier(item, destination):
                self._copy(item.path, destination)
                self._written[identity(item)] = destination

    def record(self, content: bytes, like: str, destination: str) -> None:
        with reporting(destination), self._draft(destination, like) as draft:
            draft.write(content)

    def _link_to_earlier(self, item: PathInfo, destination: str) -> bool:
        earlier = self._written.get(identity(item))
        if earlier is None:
            return False
        self._tidy(destination)
        try:
            replacing.replace_with_hard_link(destination, earlier)
        except OSError:  # they are on two file systems, or on one that has no hard links
            self._copy(earlier, destination)
        return True

    def _copy(self, source: str, destination: str) -> None:
        with self._draft(destination, source) as draft:
            shutil.copyfile(source, draft.name)
        status = os.stat(source)
        os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))  # or Python would compile its modules anew

    def _draft(
        self, path: str, like: str, must_keep_owner: bool = False
    ) -> contextlib.AbstractContextManager[BinaryIO]:
        self._tidy(path)
        return replacing.replacing(path, like, must_keep_owner, tidies=False)

    def _tidy(self, path: str) -> None:
        folder = os.path.dirname(path) or os.curdir
        if folder not in self._tidy_folders:
            self._tidy_folders.add(folder)
            replacing.remove_abandoned_drafts(folder)


@contextlib.contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turn a failure to write into an error for the user."""
    try:
        yield
    except (OSError, Unreadable) as error:
        reason = f"can't write {path}: {getattr(error, 'strerror', None) or error}. Every file is whole, old or new."
        fix = "Check the permissions and the free space, and run the command again to finish."
        raise failure("bad-file", path, reason, fix) from None


def _check_is_unchanged(item: PathInfo) -> None:
    then, now = item.status, os.stat(item.path)
    if then is None or (then.st_ino, then.st_size, then.st_mtime_ns) != (now.st_ino, now.st_size, now.st_mtime_ns):
        raise failure("bad-file", item.path, f"{item.path} changed while it was read.", "Run the command again.")
