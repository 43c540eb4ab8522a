"""Reads the named paths through the one walker, and finds the libraries in them."""

from collections.abc import Iterator, Sequence

from zlib_ng import zlib_ng

from offloadarch.commands.ignored_paths import IgnoredPaths
from offloadarch.commands.slim.tree import NamedPaths, place_of
from offloadarch.formats import file_names
from offloadarch.formats.file_reader import WalkOptions
from offloadarch.formats.io.limits import OverLimit
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.formats.walk import Listing
from offloadarch.judge import reading, units
from offloadarch.judge.finding import LibraryFinder
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import counted


class SlimInput:
    """What the paths hold, without the files that are to be ignored."""

    def __init__(self, tree: NamedPaths, ignore: Sequence[str], progress: Progress) -> None:
        self.tree = tree
        self._ignore = IgnoredPaths(ignore)
        self._ignored: set[Location] = set()
        # Links give one file several names, and to change it under any would change what the ignored one leads to.
        inodes = {item.inode for location, item in tree.files.items() if location in self._ignore}
        self._all_names = {location for location, item in tree.files.items() if item.inode in inodes}
        self._named = [top.path for top in tree.tops if tree.is_first_name(top)]
        walk = reading.new_walk(self._named, WalkOptions(self.is_ignored, skips_bitcode=True, zlib=zlib_ng), progress)
        self.listings: list[Listing] = []
        for path in self._named:
            try:
                self.listings += walk.listings(path, self._is_wanted)
            except OverLimit as error:
                raise reading.over_limit(path, error) from None
        self.libraries = LibraryFinder(walk, {}, self._named).libraries(self.listings)
        self._archives = {each.files.location("/") for each in self.listings if each.files is not walk.disk}

    def is_ignored(self, location: Location) -> bool:
        if location in self._all_names or location in self._ignore:
            self._ignored.add(location)
        return location in self._ignored

    def records(self) -> Iterator[BuiltFile]:
        return (record for listing in self.listings for records in listing.built.values() for record in records)

    def own(self, location: Location) -> Location | None:
        """Return a file as the named paths spell it, or None if it is ignored or lies outside them."""
        item = self.tree.files.get(Location(location.path)) or self.tree.by_place.get(place_of(location.path))
        own = location._replace(path=item.path) if item else None
        return None if own is None or self.is_ignored(own) else own

    def damage(self) -> dict[Location, str]:
        """Return why each file can't be read, but for an archive in a folder, which would stay as it is anyway."""
        return {file.location: file.damage for file in self.records() if file.damage and not self._is_harmless(file)}

    def notes(self) -> Iterator[Note]:
        for file in self.records():
            problems = [f"can't be read: {file.damage}"] if file.damage else units.unread_in(file)
            yield from (Note("unread", str(file.location), f"{file.location} {what}.") for what in problems)
        if self._ignored:
            first = min(self._ignored)
            yield Note("left-out", str(first), f"ignored {counted(len(self._ignored), 'file')}, such as {first}.")

    def _is_wanted(self, path: str) -> bool:
        item = self.tree.files.get(Location(path))
        return item is not None and self.tree.is_first_name(item) and not self.is_ignored(Location(path))

    def _is_harmless(self, damaged: BuiltFile) -> bool:
        location = damaged.archive or damaged.location
        is_archive = location in self._archives or file_names.promises_compressed_code(location.name)
        would_stay = is_packed(location) or (is_archive and not is_wheel(location)) or damaged.kind == "image"
        return would_stay and location.path not in self._named


def is_wheel(location: Location) -> bool:
    return location.is_on_disk and location.name.lower().endswith(".whl")


def is_packed(location: Location) -> bool:
    """Return whether a file is in a container that slim does not rewrite, which is any but a wheel on disk."""
    return not location.is_on_disk and not is_wheel(Location(location.path, location.members[:-1]))
