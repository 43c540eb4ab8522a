"""Tells quickly which files are of no interest, as nearly all of an environment's files are."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from offloadarch.formats import file_names, parsing
from offloadarch.formats.file_reader import may_be_known

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_FILES_WORTH_A_PROCESS = 2000


def is_plain(path: str) -> bool:
    """Return whether a file starts as no format does, neither whole nor damaged."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            head = os.read(descriptor, parsing.HEAD_BYTES)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return False  # Reading it in full says what is wrong.
    return not may_be_known(head) and not file_names.is_nearly_elf(head)


@contextmanager
def in_background(paths: Sequence[str]) -> Iterator[Callable[[str], bool]]:
    """Yield `is_plain` for these paths. If they are many, a second process works out the answers meanwhile.

    A thread would gain nothing, since most of the work is Python's.
    """
    threading = sys.modules.get("threading")
    may_fork = sys.platform == "linux" and not (threading and threading.active_count() > 1)
    if len(paths) < _FILES_WORTH_A_PROCESS or not may_fork:
        yield is_plain
        return
    reading_end, writing_end = os.pipe()
    child = 0
    with suppress(OSError):  # Without a child there are no answers, and each file is then read in full.
        child = os.fork() or _answer_and_exit(paths, reading_end, writing_end)
    os.close(writing_end)
    try:
        with open(reading_end, "rb") as pipe:
            answers = cache(lambda: dict(zip(paths, pipe.read(), strict=False)))
            yield lambda path: bool(answers().get(path))
    finally:
        if child:
            with suppress(ChildProcessError):  # The calling program may collect its children by itself.
                os.waitpid(child, 0)


def _answer_and_exit(paths: Sequence[str], reading_end: int, writing_end: int) -> int:
    try:
        os.close(reading_end)
        with open(writing_end, "wb", buffering=1024) as pipe:
            for path in paths:
                pipe.write(bytes([is_plain(path)]))
    finally:
        os._exit(0)
