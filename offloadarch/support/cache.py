"""Keeps an answer on disk, for as long as its question and the files that it was worked out from stay the same.

A cache that can't be read or written is ignored, as that only costs time. This module imports little, because a
configure whose answer is cached imports nothing else.
"""

import hashlib
import os
import time

_SECOND = 10**9
# A file's times come from a clock that ticks. A file that changed in the current tick may change again and keep them.
_TICK = _SECOND // 50
_TICK_OF_WHOLE_SECONDS = 2 * _SECOND


class CachedAnswer:
    """The answer to one question. Make the object before working the answer out.

    `question` picks the file in the folder. `circumstances` must be the same too, but a change replaces that file.
    Both are compared by their `repr`. With no folder, nothing is kept.
    """

    def __init__(self, folder: str | None, question: object, circumstances: object = None) -> None:
        self._path = os.path.join(folder, _digest(question)[:32]) if folder else None
        self._key = _digest([question, circumstances])
        self._started = time.time_ns()
        # The files that the loaded answer depends on.
        self.files: list[str] = []

    def load(self) -> str | None:
        """Return the saved answer, or None if there is none that still holds."""
        if self._path is None:
            return None
        try:
            with open(self._path, "rb") as file:
                state, answer, *files = file.read().decode("utf-8", "surrogateescape").split("\0")
        except (OSError, ValueError):
            return None
        if state != self._state(answer, files):
            return None
        self.files = files
        return answer

    def save(self, answer: str, inputs: list[str], outputs: list[str] | None = None) -> None:
        """Save an answer that holds until one of these files or folders changes, appears or goes.

        Nothing is saved if an input may have changed while the answer was worked out.
        """
        from offloadarch.support.errors import OffloadArchError
        from offloadarch.support.files import write_text

        if self._path is None:
            return
        read = [os.path.abspath(path) for path in inputs if path]
        files = list(dict.fromkeys([*read, *(os.path.abspath(path) for path in outputs or () if path)]))
        state = self._state(answer, files)
        if any(self._may_have_changed(path) for path in read):
            return
        try:
            write_text(self._path, "\0".join([state, answer, *files]))
        except OffloadArchError:
            return

    def _state(self, answer: str, files: list[str]) -> str:
        """Return a digest that changes with the question, with any of the files, and with damage to the answer."""
        return _digest([self._key, answer, [(path, _stamp(path)) for path in files]])

    def _may_have_changed(self, path: str) -> bool:
        changed = max(_stamp(path)[2:], default=0)
        tick = _TICK if changed % _SECOND else _TICK_OF_WHOLE_SECONDS
        return changed > self._started - tick


def _stamp(path: str) -> tuple[int, ...]:
    """Return numbers that change when the file does. A copy that keeps the time of modification changes the last."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
