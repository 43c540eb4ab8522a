"""Checks that clang compresses HIP's device code in a format that the given releases of ROCm can read."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from offloadarch.compilers.probing.probe import run_compiler
from offloadarch.core.catalog.model import dotted
from offloadarch.core.compiler import CompressionFlags
from offloadarch.core.vendor import Version
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note

_CLANG_FLAG = "--offload-compress"
# clang has no flag for the format of a compressed bundle. Only this variable of the build's environment chooses it.
_FORMAT_VARIABLE = "COMPRESSED_BUNDLE_FORMAT_VERSION"
# For each format: the oldest HIP release that was seen to load it.
_FIRST_HIP_RELEASE: Mapping[int, Version] = {2: (6, 3), 3: (6, 4)}


def for_hip(programs: Sequence[str], oldest_rocm: Version | None) -> CompressionFlags:
    return CompressionFlags((_CLANG_FLAG,), tuple(_check_format(programs, oldest_rocm)))


def _check_format(programs: Sequence[str], oldest_rocm: Version | None) -> list[Note]:
    """Raise an error unless the oldest ROCm release reads what the compilers write. Without one, return a note."""
    if not programs:
        if oldest_rocm and oldest_rocm < max(_FIRST_HIP_RELEASE.values()):
            reason = (
                f"ROCm {dotted(oldest_rocm)} can't read every compiler's compressed code, and no compiler is named."
            )
            raise failure(
                "bad-option", "compress", reason, "Name it with {}, so that its format is checked.", "compiler"
            )
        return []
    notes = []
    for program in programs:
        version = _bundle_format(program)
        first = _FIRST_HIP_RELEASE.get(version)
        if oldest_rocm and (first is None or oldest_rocm < first):
            raise _unreadable_format(program, version, oldest_rocm)
        if not oldest_rocm and first:
            reason = f"{program} compresses in format {version}, which HIP reads from {dotted(first)} on."
            notes.append(Note("caveat", "compress", reason))
        elif version == 3 and oldest_rocm == first:
            reason = f"{program} compresses in format 3, which Debian's HIP 6.4 reads. AMD's own build was not tried."
            notes.append(Note("caveat", "compress", reason, f"To be sure, build with {_FORMAT_VARIABLE}=2."))
    return notes


def _unreadable_format(program: str, version: int, oldest_rocm: Version) -> OffloadArchError:
    reason = (
        f"{program} compresses in format {version}, which ROCm {dotted(oldest_rocm)} is not known to read, "
        "and it has no flag for another format."
    )
    ways = ["Leave compression off"]
    if version in _FIRST_HIP_RELEASE:
        ways.append(f"start {{}} at {dotted(_FIRST_HIP_RELEASE[version])}")
    older = [other for other, first in _FIRST_HIP_RELEASE.items() if first <= oldest_rocm and other < version]
    if older:
        ways.append(f"add {_CLANG_FLAG} yourself and build with {_FORMAT_VARIABLE}={max(older)} in the environment")
    return failure("cannot-build", "compress", reason, ", or ".join(ways) + ".", "rocm")


def _bundle_format(program: str) -> int:
    """Have a clang or a hipcc compress an empty source, and return the version of the format that it writes."""
    # The variable may be set now and not when the build runs, so only the compiler's default counts.
    environment = {name: value for name, value in os.environ.items() if name != _FORMAT_VARIABLE}
    environment["HIP_PLATFORM"] = "amd"
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "empty.hip"), Path(folder, "empty.out")
        source.touch()
        flags = ["-x", "hip", "-nogpulib", "-nogpuinc", "--offload-arch=gfx900", "--cuda-device-only", _CLANG_FLAG]
        (outcome,) = run_compiler([[program, *flags, "-c", str(source), "-o", str(output)]], environment)
        head = output.read_bytes()[:6] if output.exists() else b""
    if not head.startswith(b"CCOB"):
        said = outcome.output.strip().partition("\n")[0][:200] or "its output is not compressed"
        fix = "Use clang 19 or later, built with zstd or zlib, or leave {} off."
        raise failure("cannot-build", "compress", f"{program} can't compress device code: {said}.", fix, "compress")
    return int.from_bytes(head[4:], "little")
