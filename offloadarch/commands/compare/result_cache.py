"""Remembers the verdicts on a source for as long as the compiler reads the same text, with the same command and tools.

The source is preprocessed on every run, as only that shows when a new header hides an old one.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence

from offloadarch.commands.compare import preprocessed
from offloadarch.commands.compare.model import KernelVerdict, Pair, SourcePair
from offloadarch.core.compiler import compilers
from offloadarch.support import installation
from offloadarch.support.cache import CachedAnswer

# The assembler would read further files, of which the preprocessed text shows nothing.
_ASSEMBLER_INCLUDE = re.compile(rb'\.inc(?:bin|lude)\s*\\"')


class TextRead:
    """What the compiler reads for one source and one target."""

    def __init__(self, text: bytes, command: Sequence[str], folder: str) -> None:
        self.digest = hashlib.sha256(text).hexdigest()
        self.is_complete = not _ASSEMBLER_INCLUDE.search(text)
        # A command may name a file of options, a precompiled header, a profile or a plug-in.
        named = (os.path.join(folder, part) for word in command for part in re.split("[=@,]", word))
        self.files = [*preprocessed.files_read(text, folder), *filter(os.path.isfile, named)]


class CachedPair:
    """Make it before compiling. `tools` is what `describe_tools` returns, or None if they may change unseen."""

    def __init__(self, folder: str, pair: SourcePair, texts: Sequence[TextRead | None], tools: object) -> None:
        self._pair = pair
        complete = [text for text in texts if text and text.is_complete]
        self._files = [file for text in complete for file in text.files]
        place = os.path.join(folder, "compare") if tools and len(complete) == len(texts) else None
        self._answer = CachedAnswer(place, pair, [tools, [text.digest for text in complete]])

    def load(self) -> Pair | None:
        saved = self._answer.load()
        if saved is None:
            return None
        kernels, size = json.loads(saved)
        return Pair(self._pair.target, self._pair.instead, tuple(KernelVerdict(*kernel) for kernel in kernels), size)

    def save(self, result: Pair) -> None:
        self._answer.save(json.dumps([result.kernels, result.bytes]), self._files)


def describe_tools(name: str, paths: Iterable[str]) -> object:
    """Return a value that changes with these programs, the files in these folders, and the compilers' variables."""
    starts = tuple(start for compiler in compilers().values() for start in compiler.variables)
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(starts))
    files = {each for path in paths for each in _files_at(path) if os.path.exists(each)}
    stamps = [(file, os.stat(file).st_size, os.stat(file).st_ctime_ns) for file in sorted(files)]
    return [installation.version(), name, variables, hashlib.sha256(ascii(stamps).encode()).hexdigest()]


def _files_at(path: str) -> list[str]:
    return [os.path.join(path, name) for name in os.listdir(path)] if os.path.isdir(path) else [path]
