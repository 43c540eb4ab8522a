"""Chooses the flags that make a compiler compress its device code, in a format that the given releases can read."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from offloadarch.compilers.probing.installed import Compiler, vendors_of
from offloadarch.core.catalog import releases
from offloadarch.core.catalog.model import Version, dotted
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.process import Outcome, run_all

_SECONDS = 120
_CLANG_FLAG = "--offload-compress"
# clang has no flag for the format of a compressed bundle. Only this variable of the build's environment chooses it.
_FORMAT_VARIABLE = "COMPRESSED_BUNDLE_FORMAT_VERSION"
# For each format: the oldest HIP release that was seen to load it.
_FIRST_HIP_RELEASE: Mapping[int, Version] = {2: (6, 3), 3: (6, 4)}
_FIRST_NVCC_WITH_MODES = (12, 8)
# The mode `size` uses zstd, which older drivers can't read. The mode `speed` uses LZ4, which all can.
_FIRST_DRIVER_WITH_ZSTD = (12, 4)


class Compression(NamedTuple):
    # What to add to each of a Resolution's `flags`, `cuda_flags` and `nvcc_flags`, by that name.
    flags: Mapping[str, tuple[str, ...]]
    notes: tuple[Note, ...]


def choose(
    targets: Sequence[TargetId], compilers: Sequence[Compiler], rocm: str | None, cuda: str | None
) -> Compression:
    """Return the flags for a list. `rocm` and `cuda` are the ranges of releases that must read the result."""
    flags: dict[str, tuple[str, ...]] = {}
    notes: list[Note] = []
    if of_vendor(targets, "amd"):
        programs = {compiler.path for compiler in compilers if compiler.vendor == "amd"}
        notes += _check_amd_format(sorted(programs), _oldest("rocm", rocm))
        flags["flags"] = (_CLANG_FLAG,)
    if of_vendor(targets, "nvidia"):
        programs = {compiler.path for compiler in compilers if vendors_of(compiler.program) == ("nvidia",)}
        nvcc = min(map(_nvcc_release, programs), default=None)
        flags["nvcc_flags"] = nvcc_flags(nvcc, _oldest("cuda", cuda))
        # clang hands this to the toolkit, whose default format is read by every driver that runs its programs.
        flags["cuda_flags"] = ("-Xcuda-fatbinary", "--compress-all")
    return Compression(flags, tuple(notes))


def nvcc_flags(nvcc: Version | None, oldest_cuda: Version | None) -> tuple[str, ...]:
    """Return nvcc's flags, given its release and the oldest CUDA release that must read the code, where known."""
    flags = ("-Xfatbin=-compress-all",)
    if (nvcc or oldest_cuda or ()) < _FIRST_NVCC_WITH_MODES:
        return flags
    # A program also runs on the drivers of all earlier releases with its toolkit's major number.
    oldest = oldest_cuda or (nvcc or ())[:1]
    return (*flags, "--compress-mode=size" if oldest >= _FIRST_DRIVER_WITH_ZSTD else "--compress-mode=speed")


def _oldest(toolkit: str, specifier: str | None) -> Version | None:
    if specifier is None:
        return None
    return min(release.minor for release in releases.matching(toolkit, specifier))


def _check_amd_format(programs: Sequence[str], oldest_rocm: Version | None) -> list[Note]:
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
        outcome = _run([program, *flags, "-c", str(source), "-o", str(output)], environment)
        head = output.read_bytes()[:6] if output.exists() else b""
    if not head.startswith(b"CCOB"):
        said = outcome.output.strip().partition("\n")[0][:200] or "its output is not compressed"
        fix = "Use clang 19 or later, built with zstd or zlib, or leave {} off."
        raise failure("cannot-build", "compress", f"{program} can't compress device code: {said}.", fix, "compress")
    return int.from_bytes(head[4:], "little")


def _nvcc_release(program: str) -> Version:
    found = re.search(r"release (\d+)\.(\d+)", _run([program, "--version"], None).output)
    if not found:
        raise failure("broken-compiler", program, f"{program} does not say which release it is.")
    return int(found[1]), int(found[2])


def _run(command: Sequence[str], environment: Mapping[str, str] | None) -> Outcome:
    try:
        return run_all([command], _SECONDS, environment)[0]
    except OSError as error:
        raise failure("broken-compiler", command[0], f"can't run {command[0]}: {error}.") from None
