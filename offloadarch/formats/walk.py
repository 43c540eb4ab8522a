"""Walks through containers, down to the files that formats.py reads. Nothing is run, loaded or unpacked to disk.

The walk yields a record for each file. One that is damaged is yielded with its `damage`, so that it hides no other.
Only OverLimit is raised.
"""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from offloadarch.formats import file_names
from offloadarch.formats import parsing as formats
from offloadarch.formats.containers import folder, static_archive
from offloadarch.formats.io import limits, streams
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region, Source, in_memory, open_file
from offloadarch.formats.model import BuiltFile, Location

ZIP_MAGIC = b"PK\x03\x04"

# Picks the files that are to be listed without being opened.
IsData = Callable[[Location], bool]


def _nothing(_: Location) -> bool:
    return False


def read_path(path: str, is_data: IsData = _nothing) -> Iterator[BuiltFile]:
    """Yield the files in a folder or a container, or the one file at this path."""
    walk = Walk(is_data)
    for file in folder.files(path, is_wanted=bool) if os.path.isdir(path) else [path]:
        yield from walk.file(file)


def read_region(region: Region, location: Location, is_data: IsData = _nothing) -> Iterator[BuiltFile]:
    """Yield the files in a region, which may be a container or a single file."""
    return Walk(is_data).region(region, location)


class _Place(NamedTuple):
    """Where the walk is."""

    location: Location
    depth: int = 0
    archive: Location | None = None
    # A static archive's index says that this member is an object.
    is_object: bool = False

    def deeper(self) -> "_Place":
        if self.depth >= limits.MAX_NESTING:
            raise OverLimit(f"its archives nest deeper than the limit of {limits.MAX_NESTING}")
        return self._replace(depth=self.depth + 1)

    def member(self, name: str) -> "_Place":
        return _Place(self.location.inside(name), self.deeper().depth)


class Walk:
    """One walk over any number of files, which together must stay within the limits."""

    def __init__(self, is_data: IsData = _nothing) -> None:
        self._is_data = is_data
        self._items = 0
        self._unpacked_bytes = 0

    def file(self, path: str) -> Iterator[BuiltFile]:
        place = _Place(Location(path))
        self._unpacked_bytes = 0
        return _or_damage(place, self._on_disk(path, place))

    def region(self, region: Region, location: Location) -> Iterator[BuiltFile]:
        place = _Place(location)
        self._unpacked_bytes = 0
        return _or_damage(place, self._visit(region, place))

    def _on_disk(self, path: str, place: _Place) -> Iterator[BuiltFile]:
        with open_file(path) as region:
            yield from self._visit(region, place)

    def _visit(self, region: Region, place: _Place) -> Iterator[BuiltFile]:
        self._count(1)
        region = region.as_whole_file()
        if self._is_data(place.location):
            yield BuiltFile(place.location, region, "data")
            return
        head = region.peek(0, formats.HEAD_BYTES)
        compression = streams.module_for(head)
        if head.startswith((static_archive.MAGIC, static_archive.THIN_MAGIC)):
            yield from self._static_archive(region, place)
        elif head.startswith(ZIP_MAGIC):
            yield from self._zip(region, place)
        elif is_tar_header(head):
            yield from self._tar(region, place)
        elif compression:
            yield from self._compressed(region, compression, place)
        else:
            yield self._single_file(region, head, place)

    def _single_file(self, region: Region, head: bytes, place: _Place) -> BuiltFile:
        file = formats.parse(region, head, place.location)
        if file is None:
            file_names.check_unknown_file(place.location.name, region, head, place.is_object)
            file = BuiltFile(place.location, region)
        self._count(sum(len(bundle.images) for bundle in file.bundles))
        return file._replace(archive=place.archive) if place.archive else file

    def _static_archive(self, region: Region, place: _Place) -> Iterator[BuiltFile]:
        if static_archive.is_thin(region):
            yield from self._thin_archive(region, place)
            return
        for member in static_archive.members(region):
            inner = place.member(member.name)._replace(archive=place.archive or place.location)
            yield from _or_damage(inner, self._visit(member.region, inner._replace(is_object=member.is_indexed)))

    def _thin_archive(self, region: Region, place: _Place) -> Iterator[BuiltFile]:
        if not place.location.is_on_disk:
            what = "is a thin archive inside another container, so its members are not there"
            yield BuiltFile(place.location, region, unread=(what,))
            return
        home = os.path.dirname(os.path.realpath(place.location.path))
        seen = set()
        for member in static_archive.members(region):
            if member.name not in seen:
                seen.add(member.name)
                inner = place.member(member.name)._replace(archive=place.location)
                yield from _or_damage(inner, self._thin_member(os.path.join(home, member.name), member, inner))

    def _thin_member(self, path: str, member: static_archive.Member, place: _Place) -> Iterator[BuiltFile]:
        with open_file(path) as region:
            was_emptied = member.size > 0 and region.size == 0
            yield from self._visit(region, place._replace(is_object=member.is_indexed or was_emptied))

    def _zip(self, region: Region, place: _Place) -> Iterator[BuiltFile]:
        from offloadarch.formats.containers import zip_file  # zipfile is slow to import, and a build needs none

        def visit(member: zip_file.Member, inner: _Place) -> Iterator[BuiltFile]:
            body = member.open()
            self._count_unpacked(body.size)
            for file in self._visit(body, inner):
                if file.kind not in ("other", "data"):
                    member.check_to_end()
                yield file

        for member in zip_file.distinct_members(region):
            inner = place.member(member.name)
            yield from _or_damage(inner, visit(member, inner))
            member.finish_listing()

    def _tar(self, source: Source, place: _Place) -> Iterator[BuiltFile]:
        from offloadarch.formats.containers import tar_file  # tarfile is slow to import, and a build needs none

        for member, body in tar_file.entries(source):
            inner = place.member(member.name.removeprefix("./"))
            if member.issparse():
                self._count(1)
                yield _damaged(inner, "it is stored sparse")
            elif member.isfile():
                self._count_unpacked(body.size)
                yield from _or_damage(inner, self._visit(body, inner))
            else:
                self._count(1)  # what a link leads to is a member too

    def _compressed(self, region: Region, compression: str, place: _Place) -> Iterator[BuiltFile]:
        source = streams.decompressed(region, compression)
        name = place.location.name
        try:
            head = source.read_at(0, formats.HEAD_BYTES)
        except Unreadable:
            if not place.depth or file_names.promises_compressed_code(name):
                raise
            return  # any data may start like a compressed file
        if is_tar_header(head):
            yield from self._tar(source, place)
        elif head.startswith((*formats.magics(), static_archive.MAGIC, ZIP_MAGIC, b"MZ", *streams.MODULES)):
            size = source.size()
            self._count_unpacked(size)
            yield from self._visit(Region(source, size), place.deeper())
        else:
            file_names.check_tar_package(name, head)
            yield BuiltFile(place.location, region)
        source.finish_listing()

    def _count(self, items: int) -> None:
        self._items += items
        limits.check_item_count(self._items)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked_bytes += size
        limits.check_unpacked_size(self._unpacked_bytes)


def is_tar_header(head: bytes) -> bool:
    """Return whether a block is a tar header. The oldest format has no magic, so it is told by its checksum."""
    if head[257:262] == b"ustar":
        return True
    field = head[148:156]
    digits = field.strip(b"\0 ")
    if len(head) < 512 or not digits or digits.strip(b"01234567"):
        return False
    # The checksum is the sum of the header's bytes, with spaces in place of its own field.
    return int(digits, 8) == sum(head[:512]) - sum(field) + len(field) * ord(" ")


def is_cut_inside_magic(region: Region) -> bool:
    """Return whether a file is empty, or holds nothing but the beginning of a format's first bytes."""
    head = region.peek(0, formats.HEAD_BYTES)
    return any(
        magic != head and magic.startswith(head) for magic in (*formats.magics(), static_archive.MAGIC, ZIP_MAGIC)
    )


def _or_damage(place: _Place, files: Iterator[BuiltFile]) -> Iterator[BuiltFile]:
    try:
        yield from files
    except OverLimit:
        raise
    except Unreadable as error:
        yield _damaged(place, str(error))


def _damaged(place: _Place, cause: str) -> BuiltFile:
    return BuiltFile(place.location, in_memory(b""), damage=cause, archive=place.archive)
