"""Builds of one library for several CUDA or ROCm releases, such as libx_cuda126.so beside libx_cuda130.so.

Only their names say that a program loads just one of them, so all of this is a rule of thumb.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from offloadarch.commands.doctor.libraries import Library
from offloadarch.core.catalog.model import VendorName, Version, dotted
from offloadarch.formats.filesystem import FileSystem, folders_above, read_or_empty
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted

_RELEASE_IN_NAME = re.compile(r"(?<![a-z])(cuda|cu|rocm|hip)[-_.]?v?([0-9]+(?:[._][0-9]+)?)")
_TORCH_RELEASE = re.compile(rb"^(cuda|hip)\b[^=\n]*= *['\"]([0-9]+)\.([0-9]+)", re.MULTILINE)
_BITSANDBYTES_OVERRIDES = {"nvidia": "BNB_CUDA_VERSION", "amd": "BNB_ROCM_VERSION"}


class Release(NamedTuple):
    vendor: VendorName
    version: Version

    def __str__(self) -> str:
        return f"{'ROCm' if self.vendor == 'amd' else 'CUDA'} {dotted(self.version)}"


def family(path: str, root: str) -> str | None:
    """Return the path with * for the release, if the file or its own folder below `root` is named for one."""
    folder, name = os.path.split(path)
    if _RELEASE_IN_NAME.search(name):
        return os.path.join(folder, _RELEASE_IN_NAME.sub("*", name))
    parent, folder_name = os.path.split(folder)
    if len(folder) > len(root) and _RELEASE_IN_NAME.fullmatch(folder_name):
        return os.path.join(parent, "*", name)
    return None


def release_in_name(name: str) -> Release | None:
    """Return CUDA 12.8 for libx_cuda128.so, and ROCm 7.14 for libx_rocm714.so."""
    match = _RELEASE_IN_NAME.search(name)
    if not match:
        return None
    is_amd = match[1] in ("rocm", "hip")
    digits = re.sub(r"[._]", "", match[2])
    major, minor = (digits[:1], digits[1:]) if is_amd else (digits[:2], digits[2:])
    return Release("amd" if is_amd else "nvidia", (int(major), int(minor or 0)))


def torch_beside(files: FileSystem, real_path: str) -> Release | None:
    """Return the CUDA or ROCm release of the PyTorch that is installed in the same place as a file."""
    for folder in folders_above(real_path):
        match = _TORCH_RELEASE.search(read_or_empty(files, os.path.join(folder, "torch", "version.py")))
        if match:
            return Release("amd" if match[1] == b"hip" else "nvidia", (int(match[2]), int(match[3])))
    return None


def choose(
    libraries: Sequence[Library], torches: Mapping[Location, Release], environment: Mapping[str, str]
) -> tuple[list[Library], list[Note]]:
    """Keep only the variant for PyTorch's release, in each family for which `torches` has one."""
    families: dict[Location | None, list[Library]] = defaultdict(list)
    for library in libraries:
        families[library.variant_of].append(library)
    kept = families.pop(None, [])
    notes = []
    for key, members in families.items():
        torch = torches.get(key) if key else None
        chosen = _for_torch(members, _wanted(members[0], torch, environment)) if torch else None
        if len(members) == 1:
            kept.append(replace(members[0], variant_of=None))
        elif chosen is None:
            kept += members
        else:
            kept.append(replace(chosen, role="needed", variant_of=None))
            others = counted(len(members) - 1, "other build")
            reason = f"by its name, {chosen.name} is the build for torch's {torch}, so {others} of it are left out."
            notes.append(Note("alternatives", str(chosen.location), reason))
    return kept, notes


def _wanted(library: Library, torch: Release, environment: Mapping[str, str]) -> Release:
    override = environment.get(_BITSANDBYTES_OVERRIDES[torch.vendor], "")
    if "bitsandbytes" in library.name and override.isdecimal():
        return release_in_name(("rocm" if torch.vendor == "amd" else "cuda") + override) or torch
    return torch


def _for_torch(members: Sequence[Library], torch: Release) -> Library | None:
    """Choose as bitsandbytes does: within the major release, the newest that is not newer, or else the oldest."""
    by_version = dict(_of_same_major(members, torch))
    not_newer = [version for version in by_version if version <= torch.version]
    if not by_version:
        return None
    return by_version[max(not_newer) if not_newer else min(by_version)]


def _of_same_major(members: Sequence[Library], torch: Release) -> Iterator[tuple[Version, Library]]:
    for library in members:
        release = release_in_name(library.name)
        if release and release.vendor == torch.vendor and release.version[0] == torch.version[0]:
            yield release.version, library
