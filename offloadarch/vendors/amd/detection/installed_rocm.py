"""Finds where ROCm is installed, and tells its HIP release from the name of the runtime library."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from offloadarch.core.vendor import Version

_SYSTEM_FOLDERS = ("usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib")
_RUNTIME_LIBRARY = "libamdhip64.so."


def prefix(root: str, environment: Mapping[str, str]) -> str:
    """Return the folder that AMD's own packages install to."""
    folder = environment.get("ROCM_PATH") or "/opt/rocm"
    return os.path.join(root, folder.lstrip("/"))


def system_folders(root: str) -> list[str]:
    """Return the folders where distributions put their ROCm libraries."""
    return [os.path.join(root, folder) for folder in _SYSTEM_FOLDERS]


def hip_release(root: str, environment: Mapping[str, str]) -> Version | None:
    """Return the installed HIP release. AMD's own installation goes before the distribution's."""
    for folder in (os.path.join(prefix(root, environment), "lib"), *system_folders(root)):
        with suppress(OSError):
            if release := release_among(os.listdir(folder)):
                return release
    return None


def release_among(names: Iterable[str]) -> Version | None:
    """Return the HIP release that these file names show: (6, 4) for libamdhip64.so.6.4.60403.

    Return None if they show no release, or more than one.
    """
    releases = set()
    for name in names:
        if name.startswith(_RUNTIME_LIBRARY):
            parts = name.removeprefix(_RUNTIME_LIBRARY).split(".")
            if len(parts) > 2 and parts[0].isdecimal() and parts[1].isdecimal():
                releases.add((int(parts[0]), int(parts[1])))
    return releases.pop() if len(releases) == 1 else None
