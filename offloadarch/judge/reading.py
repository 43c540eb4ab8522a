"""Reads the paths that a user names."""

import os
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from types import ModuleType

from offloadarch.core.target_id import TargetId
from offloadarch.formats import kernel_data, packages
from offloadarch.formats.file_reader import WalkOptions
from offloadarch.formats.io.limits import OverLimit
from offloadarch.formats.model import Location
from offloadarch.formats.walk import Listing, Walk
from offloadarch.judge import units
from offloadarch.judge.finding import LibraryFinder
from offloadarch.judge.library import Library
from offloadarch.judge.units import Holder, Unit
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress

# The loader's own files, and the modules at the top of a Python package, which say what it imports.
_READ_LATER = re.compile(r"(?:etc/ld\.so\.(?:cache|preload)|/ld-[^/]+\.so[.0-9]*|(?:^|-packages/)\w+/\w+\.py)\Z")


class Contents:
    """What one path holds."""

    def __init__(self, path: str, libraries: Sequence[Library]) -> None:
        self.path = path
        self.libraries = libraries

    @cached_property
    def units(self) -> list[Unit]:
        """The units of its libraries, and then one for each folder of kernel data."""
        found = [unit for library in self.libraries for unit in library.units]
        for data in {data.location: data for each in self.libraries for data in each.kernel_data}.values():
            found += units.of_kernel_data(Holder(data.location, "cache" if data.is_optional else "data"), data.sizes())
        return found

    @property
    def targets(self) -> list[TargetId]:
        return sorted({code.target for unit in self.units for code in unit.code})

    @property
    def unread(self) -> list[Note]:
        return list(dict.fromkeys(part.note for library in self.libraries for part in library.unread))


def read(
    paths: Collection[str],
    environment: Mapping[str, str] = os.environ,
    progress: Progress = iter,
    is_for_gpus: bool = True,
    finds_runtimes: bool = False,
    zlib: ModuleType = zlib,
) -> list[Contents]:
    """Return the contents of each path. If a path is itself damaged, that is an error. Other damage is a note.

    Without `is_for_gpus` the code is only to be listed, which is quicker. With `finds_runtimes`, the loader is asked
    which runtime a named file would use.
    """
    walk = new_walk(paths, WalkOptions(searches_data=is_for_gpus, zlib=zlib), progress)
    finder = LibraryFinder(walk, environment, paths, finds_stubs=is_for_gpus)
    found = []
    for path in dict.fromkeys(paths):
        libraries = finder.libraries(listings(walk, path), finder.runtime_of if finds_runtimes else None)
        # A runtime that the loader found counts for its release, but is no part of the path.
        own = [each for each in libraries if each.role == "named" or not each.is_asked_about]
        found.append(Contents(path, own))
    return found


def new_walk(named: Collection[str], options: WalkOptions, progress: Progress) -> Walk:
    """Return a walk that leaves kernel data unopened, and keeps the members of archives that are read later."""
    parts = kernel_data.search_types().values()

    def is_data(location: Location) -> bool:
        path = str(location).replace(os.sep, "/")
        return any(part.is_data(path) for part in parts) and str(location) not in named

    def keeps(location: Location) -> bool:
        name = location.members[-1] if location.members else location.path
        return bool(_READ_LATER.search(name) or packages.RECORDS.search(name)) or any(p.is_read(name) for p in parts)

    return Walk(options._replace(is_data=is_data, keeps=keeps), progress)


def listings(walk: Walk, path: str, is_named: bool = True, hides_image_name: bool = False) -> list[Listing]:
    """Return what is at a path. Raises OffloadArchError if a named path, or any image, is damaged."""
    try:
        found = walk.listings(path, hides_image_name=hides_image_name)
    except OverLimit as error:
        raise over_limit(path, error) from None
    for file in (file for listing in found for records in listing.built.values() for file in records if file.damage):
        if file.kind == "image":
            reason = f"can't read the image {file.location}: {file.damage}."
            raise failure("bad-file", file.location, reason, "Pull or save it again.")
        if is_named and file.location == Location(path):
            raise damaged(path, file.damage)
    return found


def over_limit(path: str, error: OverLimit) -> OffloadArchError:
    return failure("bad-file", path, f"can't read {path}: {error}.", "If it is sound, name its parts one by one.")


def damaged(path: str, cause: str) -> OffloadArchError:
    if os.path.isfile(path) and os.access(path, os.R_OK):
        fix = "Build or fetch it again."
    else:
        fix = "Check the path and its permissions." if os.path.lexists(path) else "Check the path."
    return failure("bad-file", path, f"can't read {path}: {cause}.", fix)
