"""Builds of one library for several releases of a toolkit, such as libx_cuda126.so beside libx_cuda130.so.

Only their names say that a program loads just one of them.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from offloadarch.commands.doctor.grouping import archive_package
from offloadarch.core.advice import advice
from offloadarch.core.catalog.model import dotted
from offloadarch.core.vendor import Version, vendors
from offloadarch.formats import packages
from offloadarch.formats.model import Location
from offloadarch.formats.walk import Listing
from offloadarch.judge.library import Library
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted


def choose(
    libraries: Sequence[Library], listings: Sequence[Listing], environment: Mapping[str, str]
) -> tuple[list[Library], list[Note]]:
    """Mark the libraries that are variants. Where PyTorch is installed with them, keep only the one for its release."""
    families: dict[Location | None, list[Library]] = defaultdict(list)
    for library in libraries:
        families[_family(library)].append(library)
    others = families.pop(None, [])
    patterns = [family for family, members in families.items() if family and members[1:]]
    strangers = [each for each in others if any(_is_unknown_build_of(each, family) for family in patterns)]
    kept = [each for each in others if each not in strangers]
    notes = []
    for library in strangers:
        reason = f"left out {library.name}, whose code is not read: by its name, it is a build for other GPUs."
        notes.append(Note("left-out", str(library.location), reason))
    for family, members in families.items():
        torch = _torch_for(members[0], listings) if members[1:] else None
        chosen = _for_torch(members, *torch, environment) if torch else None
        if torch and chosen:
            kept.append(chosen.but(role="needed"))
            release = f"{advice(torch[0]).build_title} {dotted(torch[1])}"
            rest = counted(len(members) - 1, "other build")
            reason = f"by its name, {chosen.name} is the build for torch's {release}, so {rest} of it are left out."
            notes.append(Note("alternatives", str(chosen.location), reason))
        else:
            kept += (each.but(variant_of=family) if members[1:] else each for each in members)
    return kept, notes


@cache
def _release_in_name() -> re.Pattern[str]:
    words = "|".join(word for vendor in vendors() for word in advice(vendor).release_words)
    return re.compile(rf"(?<![a-z])({words})[-_.]?v?([0-9]+(?:[._][0-9]+)?)")


def _family(library: Library) -> Location | None:
    """Return the path with * for the release, if the file or its own folder is named for one."""
    if library.role != "found" or not library.cpu or library.listing is None:
        return None
    files, release = library.listing.files, _release_in_name()
    folder, name = os.path.split(library.path)
    if release.search(name):
        return files.location(os.path.join(folder, release.sub("*", name)))
    parent, folder_name = os.path.split(folder)
    if len(folder) > len(library.listing.root) and release.fullmatch(folder_name):
        return files.location(os.path.join(parent, "*", name))
    return None


def _is_unknown_build_of(library: Library, family: Location) -> bool:
    """Return whether a sound file with only code that no reader knows is named as a family is, as libx_xpu.so is."""
    is_unknown = library.vendor is None and library.role == "found" and library.linking is not None
    start, _, end = str(family).partition("*")
    return is_unknown and str(library.location).startswith(start) and str(library.location).endswith(end)


def _torch_for(library: Library, listings: Sequence[Listing]) -> tuple[str, Version] | None:
    """Return the vendor and release of the PyTorch beside a library. Wheels will be installed beside PyTorch's."""
    assert library.listing is not None
    releases = packages.torch_releases(library.listing.files, library.listing.files.real_path(library.path))
    if not releases and not library.location.is_on_disk:
        in_wheels = (packages.torch_releases(each.files, "/torch") for each in listings if archive_package(each))
        distinct = {tuple(each.items()) for each in in_wheels if each}
        releases = dict(distinct.pop()) if len(distinct) == 1 else {}
    stated = ((name, releases.get(word)) for name in vendors() for word in advice(name).release_words)
    return next(((name, release) for name, release in stated if release), None)


def _for_torch(
    members: Sequence[Library], vendor: str, wanted: Version, environment: Mapping[str, str]
) -> Library | None:
    """Choose as bitsandbytes does: within the major release, the newest that is not newer, or else the oldest."""
    override = environment.get(f"BNB_{vendors()[vendor].toolkit.upper()}_VERSION", "")
    if "bitsandbytes" in members[0].name and override.isdecimal():
        wanted = _release(vendor, override)
    by_release = {}
    for library in members:
        match = _release_in_name().search(library.name)
        if match and match[1] in advice(vendor).release_words and _release(vendor, match[2])[0] == wanted[0]:
            by_release[_release(vendor, match[2])] = library
    not_newer = [release for release in by_release if release <= wanted]
    return by_release[max(not_newer) if not_newer else min(by_release)] if by_release else None


def _release(vendor: str, text: str) -> Version:
    """Return (12, 8) for the 128 of libx_cuda128.so, and (7, 14) for the 714 of libx_rocm714.so."""
    digits, length = re.sub(r"[._]", "", text), advice(vendor).major_digits
    return int(digits[:length]), int(digits[length:] or 0)
