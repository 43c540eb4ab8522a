"""Preprocesses sources, and reads the line markers of their text, which name every file that the compiler read."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from offloadarch.commands.compare.compiling import run_compilers
from offloadarch.commands.compare.model import SourceForTarget
from offloadarch.support.process import core_count, tidy_on_signals

_LINE_MARKER = re.compile(rb'\n# (\d+) "((?:[^"\\\n]|\\.)*)"[^\n]*')


def texts(builds: Sequence[SourceForTarget], flags: Sequence[str] = (), jobs: int | None = None) -> Iterator[bytes]:
    """Yield the text of each, which is empty if the compiler failed. Texts are large, so few are made at once."""
    at_once = jobs or core_count()
    for start in range(0, len(builds), at_once):
        with tidy_on_signals(), tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
            paths = {build: os.path.join(folder, str(n)) for n, build in enumerate(builds[start : start + at_once])}
            commands = {each: [*each.source.preprocess_command(each.target, paths[each]), *flags] for each in paths}
            errors = run_compilers(commands, at_once, iter)
            found = [b"" if build in errors else Path(path).read_bytes() for build, path in paths.items()]
        yield from found


def files_read(text: bytes, folder: str) -> list[str]:
    """`folder` is where the compiler ran. With -g, GCC has a marker for it too."""
    names = {name for _, name in _LINE_MARKER.findall(b"\n" + text)}
    return [_path(name, folder) for name in names if not name.endswith(b"/")]


def origin(text: bytes, offset: int, folder: str) -> tuple[str, int] | None:
    """Return the file and the line that a place in the text came from."""
    marker = _LINE_MARKER.match(text, max(0, text.rfind(b"\n# ", 0, offset)))
    if marker is None:
        return None
    return os.path.normpath(_path(marker[2], folder)), int(marker[1]) + text.count(b"\n", marker.end() + 1, offset)


def _path(name: bytes, folder: str) -> str:
    return os.path.join(folder, os.fsdecode(name.decode("unicode_escape").encode("latin-1")))
