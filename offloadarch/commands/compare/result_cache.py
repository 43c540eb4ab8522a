"""Remembers the verdicts on a source for as long as its command, its compiler and its headers stay the same."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Collection, Sequence

from offloadarch.commands.compare.model import KernelVerdict, Pair
from offloadarch.core.target_id import TargetId
from offloadarch.support import installation
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.files import write_text

# The variables with which a compiler's wrapper or its search for headers can be steered.
_VARIABLES = ("HIP", "ROCM_", "DEVICE_LIB_PATH", "CCC_OVERRIDE", "NVCC_", "CUDA_", "CPATH", "CPLUS_INCLUDE_PATH")


class ResultCache:
    """A file for each source and pair. A cache that can't be read or written only costs time."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._digests: dict[str, str | None] = {}
        variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
        self._setting = [installation.version(), variables]

    def load(self, command: object, tools: object, target: TargetId, instead: TargetId) -> Pair | None:
        """`command` and `tools` describe how the source is compiled and with what, in a form that JSON can hold."""
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._path(command, target, instead)) as file:
            check, inputs, kernels, size = json.load(file)
            if check == self._check(tools, inputs, kernels, size):
                return Pair(target, instead, tuple(KernelVerdict(*kernel) for kernel in kernels), size)
        return None

    def save(self, command: object, tools: object, pair: Pair, inputs: Collection[str], started_ns: int) -> None:
        """Save a result, unless an input can't be read here or has changed since the compiler was started."""
        paths = sorted(inputs)
        with contextlib.suppress(OSError, OffloadArchError):
            check = self._check(tools, paths, pair.kernels, pair.bytes)
            if paths and all(self._digest(path) and os.stat(path).st_ctime_ns < started_ns for path in paths):
                entry = [check, paths, pair.kernels, pair.bytes]
                write_text(self._path(command, pair.target, pair.instead), json.dumps(entry))

    def forget_digests(self) -> None:
        """Read the inputs anew from now on. Call this before compiling, as they may have been edited meanwhile."""
        self._digests.clear()

    def _path(self, command: object, target: TargetId, instead: TargetId) -> str:
        return os.path.join(self._folder, _digest_of([command, str(target), str(instead)])[:32] + ".json")

    def _check(self, tools: object, inputs: Sequence[str], kernels: object, size: int) -> str:
        """Return a digest that changes with anything that the result depends on, and with damage to the result."""
        return _digest_of([self._setting, tools, [self._digest(path) for path in inputs], kernels, size])

    def _digest(self, path: str) -> str | None:
        if path not in self._digests:
            try:
                with open(path, "rb") as file:
                    self._digests[path] = hashlib.sha256(file.read()).hexdigest()
            except OSError:
                self._digests[path] = None
        return self._digests[path]


def inputs_in_rule(rule: str, folder: str) -> set[str]:
    """Return the files that a compiler's Makefile rule depends on, which may be relative to the folder it ran in."""
    prerequisites = re.split(r":\s", rule.replace("\\\n", " "), maxsplit=1)[-1]
    words = re.findall(r"(?:\\[ #]|\S)+", prerequisites)
    return {os.path.join(folder, re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")) for word in words}


def _digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
