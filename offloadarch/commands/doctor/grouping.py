"""Gives each library its package, and joins the loose kernel files that were shipped together."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from offloadarch.formats import packages
from offloadarch.formats.model import Location
from offloadarch.formats.packages import Owners, Package
from offloadarch.formats.walk import Listing
from offloadarch.judge import alternatives
from offloadarch.judge.library import Library, joined


def by_package(libraries: Sequence[Library]) -> list[Library]:
    """Return the libraries with their packages. All the loose files of a package, or else of a folder, become one."""
    owners = cache(Owners)
    found = []
    loose: dict[tuple[Package | Location, str | None], list[Library]] = defaultdict(list)
    for library in libraries:
        listing = library.listing
        if listing is None:
            found.append(library)
            continue
        files = listing.files
        real_path = files.real_path(library.path)
        package = owners(files).of(real_path) or archive_package(listing)
        library = library.but(package=package)
        if library.is_loose and library.units and not (library.is_asked_about or library.unread):
            folder = _folder_above_processor(library, listing.root)
            loose[package or files.location(folder), library.vendor].append(library.but(path=folder))
        else:
            found.append(library.but(homes=frozenset([package or files.location(os.path.dirname(real_path))])))
    return found + list(map(_as_one, loose.values()))


def archive_package(listing: Listing) -> Package | None:
    """Return the package that the nearest archive around a listing is named for."""
    path, members = listing.files.location("/")
    around = (Location(path, members[:depth]) for depth in range(len(members), -1, -1))
    return next(filter(None, map(packages.of_archive, around)), None)


def _folder_above_processor(library: Library, root: str) -> str:
    """Return kernels for kernels/gfx942/a.co, so that the file is judged together with kernels/gfx950/a.co."""
    folder = os.path.dirname(library.path)
    code = library.units[0].code
    while code and alternatives.path_without_processor(folder[len(root) :], code[0].target.processor):
        folder = os.path.dirname(folder)
    return folder


def _as_one(libraries: Sequence[Library]) -> Library:
    first = libraries[0]
    assert first.listing is not None
    files = first.listing.files
    folders = [each.path for each in libraries]
    # The user may have named one by an absolute path and another by a relative one.
    if len(set(map(os.path.isabs, folders))) > 1:
        folders = list(map(files.real_path, folders))
    top = os.path.commonpath(folders) or os.curdir
    real_top = files.real_path(top)
    homes = [first.package] if first.package else [files.location(real_top), files.location(os.path.dirname(real_top))]
    return joined(libraries, files.location(top)).but(homes=frozenset(homes))
