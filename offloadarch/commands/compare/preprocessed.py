"""Reads the line markers of preprocessed text, which name every file that the compiler read."""

import os
import re

_LINE_MARKER = re.compile(rb'\n# (\d+) "((?:[^"\\\n]|\\.)*)"[^\n]*')


def files_read(text: bytes, folder: str) -> list[str]:
    """`folder` is where the compiler ran."""
    names = {name for _, name in _LINE_MARKER.findall(b"\n" + text)}
    # With -g, GCC also names the folder.
    return sorted(_path(name, folder) for name in names if not name.endswith(b"/"))


def origin(text: bytes, offset: int, folder: str) -> tuple[str, int] | None:
    """Return the file and the line that a place in the text came from."""
    marker = _LINE_MARKER.match(text, max(0, text.rfind(b"\n# ", 0, offset)))
    if marker is None:
        return None
    return os.path.normpath(_path(marker[2], folder)), int(marker[1]) + text.count(b"\n", marker.end() + 1, offset)


def _path(name: bytes, folder: str) -> str:
    return os.path.join(folder, os.fsdecode(name.decode("unicode_escape").encode("latin-1")))
