"""The choices that differ between builds of glibc's loader, as read from that loader's own file."""

import itertools
import re
from functools import cache
from typing import NamedTuple

from offloadarch.formats.filesystem import Disk, FileSystem, read_or_empty

USUAL_LOADERS = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}

# The loader holds its default folders as a run of strings that each end in a slash.
_DEFAULT_FOLDERS = re.compile(rb"/(?:[\w.+-]+/)*lib(?:32|64)?/(?:[\w.+-]+/)*\0(?:/[\w./+-]+/\0)*")
_USUAL_DEFAULT_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
# What each level of the x86-64 psABI adds to the one before, as /proc/cpuinfo spells it.
_X86_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


class Glibc(NamedTuple):
    default_folders: tuple[str, ...]
    # The values of $LIB and $PLATFORM.
    lib: str
    platform: str
    # Where a folder may hold builds for this CPU's capabilities, the preferred one first.
    subfolders: tuple[str, ...]


def describe(files: FileSystem, loader: str, cpu: str) -> Glibc:
    """Return how the loader at this path searches. Without that file, the answer is the manual's."""
    code = read_or_empty(files, loader)
    listed = _DEFAULT_FOLDERS.search(code)
    folders = tuple(listed[0].decode().split("/\0")[:-1]) if listed else _USUAL_DEFAULT_FOLDERS
    levels = _levels(_words_of_cpuinfo()) if cpu == "x86_64" else []
    is_intel = "GenuineIntel" in _words_of_cpuinfo()
    platform = "haswell" if is_intel and "x86-64-v3" in levels else cpu
    subfolders = []
    has_levels = b"glibc-hwcaps" in code
    if has_levels:
        subfolders += [f"glibc-hwcaps/{level}" for level in reversed(levels)]
    # glibc 2.33 brought the levels, and 2.37 dropped the older folders.
    if b"Legacy HWCAP" in code or (code and not has_levels):
        names = ["tls", platform]
        if is_intel and "x86-64-v4" in levels:
            names.append("avx512_1")
        if cpu == "x86_64":
            names.append("x86_64")
        subfolders += _nested(names)
    return Glibc(folders, folders[0][folders[0].rindex("/lib") + 1 :], platform, tuple(dict.fromkeys(subfolders)))


@cache
def _words_of_cpuinfo() -> frozenset[str]:
    return frozenset(read_or_empty(Disk(), "/proc/cpuinfo").decode(errors="replace").split())


def _levels(flags: frozenset[str]) -> list[str]:
    return list(itertools.takewhile(lambda level: _X86_LEVELS[level] <= flags, _X86_LEVELS))


def _nested(names: list[str]) -> list[str]:
    """Return each way to nest some of these names, in the loader's order: a/b, a, b."""
    choices = itertools.product((True, False), repeat=len(names))
    return ["/".join(itertools.compress(names, choice)) for choice in choices if any(choice)]
