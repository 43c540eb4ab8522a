"""Replacing files so that each is always whole, either old or new.

The new content goes into a draft in the same folder, which then takes the file's name. The draft gets the old file's
owner, group, mode and extended attributes. Other hard links to the old file keep the old content.
"""

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import BinaryIO

from offloadarch.support.errors import failure
from offloadarch.support.process import tidy_on_signals
from offloadarch.support.wording import listed

_DRAFT_PREFIX = ".offloadarch-"
_DRAFT_NAME = re.compile(r"\.offloadarch-(\w{8}\.draft|[0-9a-f]{12})")


@contextlib.contextmanager
def replacing(
    path: str, like: str | None = None, must_keep_owner: bool = False, tidies: bool = True
) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` when the block ends without an error. Raises OSError.

    The draft can be read back, and its `name` is its path. It gets the owner and mode of `like`, or else of the old
    file. If `path` is a symbolic link, the link itself is replaced. A caller that writes many files to one folder
    removes the abandoned drafts there itself, once, and turns `tidies` off.
    """
    folder = os.path.dirname(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    if tidies:
        remove_abandoned_drafts(folder)
    with _locked_draft(folder, _new_file) as draft:
        with open(draft, "r+b") as file:
            yield file
        copy_identity(like or path, draft, must_keep_owner)
        os.replace(draft, path)


def draft_folder(folder: str) -> contextlib.AbstractContextManager[str]:
    """Make a draft folder inside another, which is removed after the block with all that is left in it."""
    os.makedirs(folder, exist_ok=True)
    remove_abandoned_drafts(folder)
    return _locked_draft(folder, lambda parent: tempfile.mkdtemp(".draft", _DRAFT_PREFIX, parent))


def replace_with_hard_link(path: str, existing: str) -> None:
    """Make `path` another name of an existing file. Raises OSError."""
    draft = os.path.join(os.path.dirname(path), _DRAFT_PREFIX + os.urandom(6).hex())
    os.link(existing, draft)
    try:
        os.replace(draft, path)
    finally:
        _remove(draft)


def is_draft(name: str) -> bool:
    return bool(_DRAFT_NAME.fullmatch(name))


def replace_all(contents: Mapping[str, bytes]) -> None:
    """Give each existing file its new content, or raise OffloadArchError and leave them all as they were.

    Symbolic links are followed. Every draft is written before the first file changes, so a full disk changes nothing.
    """
    files = {os.path.realpath(path): data for path, data in contents.items()}
    path = ""
    with tidy_on_signals(), contextlib.ExitStack() as cleanup:
        drafts, originals = {}, {}
        try:
            for path in {os.path.dirname(file) for file in files}:
                remove_abandoned_drafts(path)
            for path, data in files.items():
                with open(path, "rb") as old:
                    originals[path] = old.read()
                drafts[path] = _new_file(os.path.dirname(path))
                cleanup.callback(_remove, drafts[path])
                with open(drafts[path], "wb") as new:
                    new.write(data)
                copy_identity(path, drafts[path], must_keep_owner=True)
            with _undone_on_failure(drafts, originals):
                for path, draft in drafts.items():
                    os.replace(draft, path)
        except OSError as error:
            reason = f"can't write {path}: {error.strerror}. No file was changed."
            raise failure("bad-file", path, reason, "Check its permissions, and the free space.") from None


@contextlib.contextmanager
def _undone_on_failure(drafts: Mapping[str, str], originals: Mapping[str, bytes]) -> Iterator[None]:
    """If the block fails or is interrupted, restore each file whose draft has already taken its place."""
    try:
        yield
    except BaseException:
        changed = [path for path, draft in drafts.items() if not os.path.exists(draft)]
        try:
            while changed:
                with replacing(changed[-1]) as file:
                    file.write(originals[changed[-1]])
                changed.pop()
        except OSError as error:
            reason = f"the change stopped halfway, and {listed(changed)} could not be restored: {error.strerror}."
            raise failure("bad-file", changed[-1], reason, "Restore them from version control.") from None
        raise


def remove_abandoned_drafts(folder: str) -> None:
    """Remove the drafts that killed writers left in a folder. A live writer holds a lock on its draft."""
    for name in filter(is_draft, os.listdir(folder)):
        with contextlib.suppress(OSError), locked(os.path.join(folder, name)):
            _remove(os.path.join(folder, name))


@contextlib.contextmanager
def locked(path: str, is_shared: bool = False) -> Iterator[None]:
    """Lock a file or a folder for the block. Raises BlockingIOError if another holds the lock, and other OSErrors."""
    if sys.platform == "win32":  # it has no such locks, but keeps an open file from being removed or replaced
        yield
        return
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _locked_draft(folder: str, make: Callable[[str], str]) -> Iterator[str]:
    while True:
        with contextlib.ExitStack() as cleanup:
            draft = make(folder)
            cleanup.callback(_remove, draft)
            # Until it is locked, another writer may take it for an abandoned one and remove it.
            try:
                cleanup.enter_context(locked(draft))
                os.stat(draft)
            except (BlockingIOError, FileNotFoundError):
                continue
            except OSError:  # the file system has no locks, so nobody can lock the draft to remove it either
                pass
            yield draft
            return


def _new_file(folder: str) -> str:
    descriptor, draft = tempfile.mkstemp(".draft", _DRAFT_PREFIX, folder)
    os.close(descriptor)
    return draft


def _remove(draft: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(draft) if os.path.isdir(draft) else os.remove(draft)


def copy_identity(original: str, draft: str, must_keep_owner: bool) -> None:
    """Give a draft the owner, mode and attributes of the original, or those of any new file if there is none."""
    if not os.path.exists(original):
        umask = os.umask(0o077)  # Python can read it only by setting it
        os.umask(umask)
        os.chmod(draft, 0o666 & ~umask)
        return
    old, new = os.stat(original), os.stat(draft)
    if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)  # first, as it clears the set-user-ID bit
        except OSError:
            if must_keep_owner:
                raise PermissionError(errno.EPERM, "its owner or group could not be kept") from None
    shutil.copystat(original, draft)
    os.utime(draft)
