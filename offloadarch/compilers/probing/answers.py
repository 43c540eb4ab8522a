"""What one compiler has said with one set of flags, and the cache file that remembers it."""

import contextlib
import json
import os
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from offloadarch.core.catalog.model import Version
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.files import read_text, write_text
from offloadarch.support.notes import Note

_CACHE_FORMAT = 1
# The starts of the environment variables by which clang, hipcc and nvcc find each other and their libraries.
_VARIABLES = ("HIP_", "HIPCC_", "ROCM_", "DEVICE_LIB_PATH", "CCC_OVERRIDE", "NVCC_", "CUDA_PATH", "PATH")

VerdictKind = Literal[
    "builds",
    "name",  # The compiler does not know the processor.
    "feature",  # It knows the processor, but not with this xnack or sramecc setting.
    "library",  # ROCm has no device library for the processor.
    "code object",  # A generic target needs a later code object version than these flags give.
    "company",  # SPIR-V builds alone, but not in one list with other targets.
    "failed",  # Anything else went wrong.
]


class BrokenCompiler(OffloadArchError):
    """A compiler is missing, hangs, or builds no target at all."""

    @classmethod
    def of(cls, program: str, reason: str, advice: str, option: str = "") -> "BrokenCompiler":
        return cls(Note("broken-compiler", program, reason, advice, option))


class Verdict(NamedTuple):
    """A compiler's answer about one target."""

    kind: VerdictKind
    # The compiler's own words, where they are needed to explain it.
    detail: str = ""


BUILDS = Verdict("builds")


class Answers:
    """A compiler's identity and verdicts. With a folder, they are loaded from the cache there if it is still valid.

    A cache that can't be read or written is ignored, as that only costs time.
    """

    def __init__(self, command: Sequence[str], language: str, folder: str | None) -> None:
        program = command[0]
        # The compiler's name for messages, such as "clang 19.1.7", once it has been run.
        self.name = program
        self.release: Version = ()
        # The key is the question, which is mostly just a target ID.
        self.verdicts: dict[str, Verdict] = {}
        self.notes: list[str] = []
        self._stamps = {program: _stamp(program)}

        variables = sorted((name, value) for name, value in os.environ.items() if name.startswith(_VARIABLES))
        self._key = json.dumps([_CACHE_FORMAT, language, command, variables])
        self._path = os.path.join(folder, f"{language}-{_checksum(self._key):08x}.json") if folder else None
        if self._path:
            with contextlib.suppress(OffloadArchError, ValueError):
                self._load(read_text(self._path))

    @property
    def inputs(self) -> tuple[str, ...] | None:
        """The files on which the answers depend, or None if one answer is a failure that must be tried again."""
        if any(verdict.kind == "failed" for verdict in self.verdicts.values()):
            return None
        return tuple(self._stamps)

    def watch(self, *paths: str) -> None:
        """Make the cache depend on more files, such as the clang behind a wrapper or a folder of libraries."""
        self._stamps.update({path: _stamp(path) for path in paths if path})

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def save(self) -> None:
        if not self._path:
            return
        # A failure may come from a tool that is not watched, so it is tried again each time.
        lasting = {question: verdict for question, verdict in self.verdicts.items() if verdict.kind != "failed"}
        body = json.dumps([self._key, self._stamps, self.name, self.release, lasting, self.notes])
        with contextlib.suppress(OffloadArchError):
            write_text(self._path, f"{_checksum(body)}\n{body}")

    def _load(self, text: str) -> None:
        checksum, body = text.split("\n", 1)
        if int(checksum) != _checksum(body):
            return
        key, stamps, name, release, verdicts, notes = json.loads(body)
        if key != self._key or any(_stamp(path) != stamp for path, stamp in stamps.items()):
            return
        self._stamps = stamps
        self.name = name
        self.release = tuple(release)
        self.verdicts = {question: Verdict(*verdict) for question, verdict in verdicts.items()}
        self.notes = notes


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _stamp(path: str) -> list[int]:
    """Return numbers that change whenever a file or a folder does. A missing one has none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
