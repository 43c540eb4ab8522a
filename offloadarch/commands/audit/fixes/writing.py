"""Decides which files a fix may change, and changes them."""

import contextlib
import json
import os
import stat
from collections.abc import Iterator, Sequence

from offloadarch.commands.audit.fixes.patch import ChangedFile
from offloadarch.sources import source_file
from offloadarch.support.errors import failure
from offloadarch.support.files import read_text, write_text
from offloadarch.support.notes import Note
from offloadarch.support.process import tidy_on_signals
from offloadarch.support.replacing import replace_all
from offloadarch.support.wording import counted

JOURNAL = ".offloadarch-fix.json"


class AuditedPaths:
    """The files and folders that the user named. A fix changes nothing outside them."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._tops = set(map(_real_place, paths))

    def protection(self, path: str, is_to_be_written: bool) -> str | None:
        """Return why an audited file may not be changed, or None."""
        real_path = os.path.realpath(path)
        if self._top_of(real_path) is None:
            return f"that file is a link out of the audited paths, to {real_path}"
        if not is_to_be_written:
            return None
        status = os.stat(real_path)
        if not status.st_mode & stat.S_IWUSR or not os.access(os.path.dirname(real_path), os.W_OK):
            return "that file is read-only"
        if status.st_nlink > 1:
            return "that file has other hard links, which would keep the old text"
        return None

    def name_in_patch(self, path: str) -> str:
        """Return a file's path from the current folder or, since git takes no `..`, from the audited one."""
        real_path = os.path.realpath(path)
        name = os.path.relpath(real_path)
        if name.startswith(os.pardir + os.sep):
            top = self._top_of(real_path)
            return os.path.basename(real_path) if top == real_path else os.path.relpath(real_path, top)
        return name

    def _top_of(self, real_path: str) -> str | None:
        """Return the outermost named path that is this file or holds it."""
        parts = real_path.split(os.sep)
        places = (os.sep.join(parts[:count]) or os.sep for count in range(1, len(parts) + 1))
        return next((place for place in places if place in self._tops), None)


def write(files: Sequence[ChangedFile]) -> None:
    """Give the files their new texts: all, or none. Raises OffloadArchError, also if one has changed meanwhile.

    No program can undo its work when it is killed, so a journal lets the next run finish it.
    """
    for file in files:
        if _text_of(file.path) != file.old_text:
            reason = f"{file.path} has changed since it was read, so no file was written."
            raise failure("bad-file", file.path, reason, "Run the audit again.")
    folder = os.path.dirname(os.path.realpath(files[0].path))
    entries = [file._replace(path=os.path.relpath(os.path.realpath(file.path), folder)) for file in files]
    with tidy_on_signals():
        write_text(os.path.join(folder, JOURNAL), json.dumps(entries))
        try:
            replace_all({file.path: file.new_text.encode("latin-1") for file in files})
        finally:
            _remove_journal(folder)


def finish_killed_runs(sources: Sequence[str], paths: AuditedPaths) -> Iterator[Note]:
    """Write the files that a killed run did not come to. Raises OffloadArchError."""
    audited = set(map(os.path.realpath, sources))
    for folder in sorted({os.path.dirname(path) for path in audited}):
        journal = os.path.join(folder, JOURNAL)
        files = _read_journal(journal) if os.path.isfile(journal) else []
        left = [file for file in files if _text_of(file.path) == file.old_text]
        # If no file has its new text, the run wrote nothing, or the user has undone it.
        if left and any(_text_of(file.path) == file.new_text for file in files):
            for file in left:
                if file.path not in audited or paths.protection(file.path, is_to_be_written=True):
                    reason = f"an earlier --fix was killed before it wrote {file.path}, which this one may not change."
                    raise failure("bad-file", journal, reason, f"Audit the same paths again, or delete {journal}.")
            replace_all({file.path: file.new_text.encode("latin-1") for file in left})
            yield Note("fixed", journal, f"finished an earlier --fix that was killed, in {counted(len(left), 'file')}.")
        if files:
            _remove_journal(folder)


def _read_journal(path: str) -> list[ChangedFile]:
    try:
        files = [ChangedFile(*entry) for entry in json.loads(read_text(path))]
        "".join(file.new_text for file in files).encode("latin-1")  # this fails unless they are texts of files
        return [file._replace(path=os.path.normpath(os.path.join(os.path.dirname(path), file.path))) for file in files]
    except (ValueError, TypeError, RecursionError):
        raise failure("bad-file", path, f"{path} is not the journal of a --fix.", "Delete it.") from None


def _remove_journal(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(os.path.join(folder, JOURNAL))


def _text_of(path: str) -> str | None:
    try:
        return source_file.read(path).decode("latin-1")
    except (OSError, ValueError):
        return None


def _real_place(path: str) -> str:
    """Resolve a named path. A named link to a file stands for its own folder, and not for wherever it points."""
    is_link_to_file = os.path.islink(path) and os.path.isfile(path)
    return os.path.realpath(os.path.dirname(path) if is_link_to_file else path)
