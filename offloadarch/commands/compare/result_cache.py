"""Remembers the verdicts on a source for as long as the compiler reads the same text, with the same command and tools.

The sources are preprocessed on every run, as only that shows when a new header hides an old one.
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping

from offloadarch.commands.compare import preprocessed
from offloadarch.commands.compare.model import KernelVerdict, Pair, SourceForTarget, SourcePair, builds_of
from offloadarch.compilers.probing.installed import InstalledCompiler
from offloadarch.core.compiler import compilers
from offloadarch.support import installation
from offloadarch.support.cache import CachedAnswer

# The assembler would read further files, of which the preprocessed text shows nothing.
_ASSEMBLER_INCLUDE = re.compile(rb'\.inc(?:bin|lude)\s*\\"')


class ResultCache:
    def __init__(self, folder: str, tools: Mapping[SourcePair, str], jobs: int | None) -> None:
        """`tools` has the pairs, each with the digest of its tools. That is empty if they may change unseen."""
        builds = builds_of(pair for pair in tools if tools[pair])
        self._files: dict[SourceForTarget, list[str]] = {}
        digests = {}
        for build, text in zip(builds, preprocessed.texts(builds, jobs=jobs), strict=True):
            if text and not _ASSEMBLER_INCLUDE.search(text):
                digests[build] = hashlib.sha256(text).hexdigest()
                self._files[build] = preprocessed.files_read(text, build.source.compilation.folder) + _named_by(build)
        self._answers = {
            pair: CachedAnswer(os.path.join(folder, "compare"), pair, [tools[pair], *map(digests.get, pair.builds)])
            for pair in tools
            if digests.keys() >= set(pair.builds)
        }

    def load(self, pair: SourcePair) -> Pair | None:
        saved = self._answers[pair].load() if pair in self._answers else None
        if saved is None:
            return None
        kernels, size = json.loads(saved)
        return Pair(pair.target, pair.instead, tuple(KernelVerdict(*kernel) for kernel in kernels), size)

    def save(self, pair: SourcePair, result: Pair) -> None:
        if pair in self._answers:
            files = [file for build in pair.builds for file in self._files[build]]
            self._answers[pair].save(json.dumps([result.kernels, result.bytes]), files)


def digest_of_tools(compiler: InstalledCompiler, disassembler: str | None) -> str:
    """Return a digest that changes with these programs, their libraries and the variables that steer them."""
    if compiler.inputs is None:
        return ""
    starts = tuple(start for each in compilers().values() for start in each.variables)
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(starts))
    files = {*compiler.inputs, disassembler or ""}
    files |= {entry.path for folder in filter(os.path.isdir, files) for entry in os.scandir(folder)}
    stamps = [(file, os.stat(file).st_ctime_ns) for file in sorted(filter(os.path.isfile, files))]
    return hashlib.sha256(ascii([installation.version(), compiler.name, variables, stamps]).encode()).hexdigest()


def _named_by(build: SourceForTarget) -> list[str]:
    """Return the files in a command, such as one with further options, a precompiled header or a profile."""
    words = re.split("[\0=@,]", "\0".join(build.source.code_command(build.target, os.devnull)))
    return list(filter(os.path.isfile, (os.path.join(build.source.compilation.folder, word) for word in words)))
