"""Writes single files, so that each is at all times whole, either old or new."""

import contextlib
import os
import shutil
from collections.abc import Iterator

from offloadarch.commands.slim.plan import Replacement
from offloadarch.commands.slim.tree import FileKey, PathInfo
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import open_file
from offloadarch.support import replacing
from offloadarch.support.errors import failure


class Writer:
    """Writes each input once. Its other names become hard links to that copy."""

    def __init__(self) -> None:
        self._written: dict[FileKey, str] = {}

    def slimmed(self, item: PathInfo, replacement: Replacement, destination: str) -> None:
        if self._link_to_earlier(item, destination):
            return
        # A link from a cache may lead to another user's file, and then the copy is ours.
        must_keep_owner = destination == item.path and item.target is None
        with replacing.replacing(destination, item.path, must_keep_owner, tidies=False) as draft:
            try:
                draft.writelines(replacement.content.chunks())
                draft.flush()
                with open_file(draft.name) as written:
                    replacement.check(written)
            finally:
                item.check_is_unchanged()  # if it has changed, that is the cause of any other failure
        self._written[item.identity] = destination

    def unchanged(self, item: PathInfo, destination: str) -> None:
        """Copy a file into a draft folder, where it needs no draft of its own."""
        if not self._link_to_earlier(item, destination):
            shutil.copyfile(item.path, destination)
            replacing.copy_identity(item.path, destination, must_keep_owner=False)
            status = os.stat(item.path)
            os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))  # or Python would compile it anew
            item.check_is_unchanged()
            self._written[item.identity] = destination

    def _link_to_earlier(self, item: PathInfo, destination: str) -> bool:
        earlier = self._written.get(item.identity)
        if earlier is None:
            return False
        try:
            replacing.replace_with_hard_link(destination, earlier)
        except OSError:  # they are on two file systems, or on one that has no hard links
            with replacing.replacing(destination, earlier, tidies=False) as draft:
                shutil.copyfile(earlier, draft.name)
        return True


@contextlib.contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turn a failure to write into an error for the user."""
    try:
        yield
    except (OSError, Unreadable) as error:
        reason = f"can't write {path}: {getattr(error, 'strerror', None) or error}. Every file is whole, old or new."
        fix = "Check the permissions and the free space, and run the command again to finish."
        raise failure("bad-file", path, reason, fix) from None
