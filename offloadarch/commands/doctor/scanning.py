"""Reads one file, whatever its name, and keeps what the diagnosis needs of it.

An archive's members pass by only once, so each is summed up as it passes.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offloadarch.formats import file_names, walk
from offloadarch.formats import parsing as formats
from offloadarch.formats.containers import container_image, static_archive
from offloadarch.formats.containers.file_tree import File, Folder, HardLink, Link, Member, kept_bytes
from offloadarch.formats.device import readers
from offloadarch.formats.filesystem import MAX_READ_BYTES
from offloadarch.formats.hosts import bitcode, linking
from offloadarch.formats.hosts.linking import Linking
from offloadarch.formats.io import limits, streams
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import CHUNK_BYTES, Region, Source, in_memory, open_file
from offloadarch.formats.model import BuiltFile, Bundle, KpackReference, Location
from offloadarch.judge import bundles
from offloadarch.judge.contents import origin_of
from offloadarch.judge.model import Unit
from offloadarch.vendors.amd.kernel_data import aotriton, tensile
from offloadarch.vendors.nvidia.device_code import ptx

# The files of an archive that are read later: the lists of installed files, torch's release, and the loader's own.
_READ_LATER = re.compile(
    r"(?:\.dist-info/RECORD|conda-meta/[^/]+\.json|dpkg/info/[^/]+\.list|torch/version\.py"
    r"|etc/ld\.so\.(?:cache|preload)|/ld-[^/]+\.so[.0-9]*)\Z"
)
_TEXT_BYTES = 4096
_TEXT_LIKE_MAGICS = (static_archive.MAGIC, static_archive.THIN_MAGIC, *streams.MODULES)
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_DEBIAN_PACKAGE = static_archive.MAGIC + b"debian-binary"
# A library's tables of names and relocations are at its start, and are read after its end.
_REMEMBERED_START_BYTES = 24 << 20


class Scan(NamedTuple):
    """What was learned from one file."""

    # None unless it is a program or a shared library.
    linking: Linking | None = None
    units: tuple[Unit, ...] = ()
    bundles: tuple[Bundle, ...] = ()
    kpack_reference: KpackReference | None = None
    is_kpack_archive: bool = False
    # What was recognised but not read, and why it could not be read at all. Each is a sentence about "it".
    unread: str = ""
    damage: str = ""
    # If it is an archive.
    members: "list[Member[Scan]] | None" = None
    # For what may be a layer of an image, whose digest is then checked.
    stored: Region | None = None
    # Whether it is a container of a format that is not read, such as squashfs.
    is_other_format: bool = False
    # The major release of the CUDA toolkit that built it, as far as its code shows.
    cuda_toolkit: int | None = None

    @property
    def needed(self) -> tuple[str, ...]:
        return self.linking.needed if self.linking else ()

    @property
    def is_loose(self) -> bool:
        """Whether it is device code with no host code around it."""
        return self.is_kpack_archive or (bool(self.units) and self.units[0].origin.role == "bare" and not self.unread)


NOTHING = Scan()


def is_kernel_data(path: str) -> bool:
    """Return whether a file is one that its library opens by name, so that only its presence matters."""
    return tensile.is_own_file(posixpath.basename(path)) or aotriton.FOLDER in path


class Scanner:
    """Reads files that together must stay within the limits. Only OverLimit is raised."""

    def __init__(self) -> None:
        self._walk = walk.Walk()
        self._members = 0
        self._unpacked_bytes = 0

    def file(self, path: str, is_named: bool = False) -> Scan:
        self._unpacked_bytes = 0
        try:
            if not is_named and _is_text_on_disk(path):
                return NOTHING
            with open_file(path) as region:
                return self._region(region, Location(path), is_named)
        except OverLimit:
            raise
        except Unreadable as error:
            return Scan(damage=str(error))

    def _region(self, region: Region, location: Location, is_named: bool = False) -> Scan:
        head = region.peek(0, formats.HEAD_BYTES)
        if head.startswith(bitcode.MAGIC) and not is_named:
            return NOTHING  # Only a compiler reads bitcode, and searching it is slow.
        if head.startswith(walk.ZIP_MAGIC):
            return self._archive(self._zip_members(region, location), location)
        if head.startswith(_DEBIAN_PACKAGE):
            return self._archive(self._debian_members(region, location), location)
        if walk.is_tar_header(head):
            return self._archive(self._tar_members(region, location), location)
        compression = streams.module_for(head)
        if compression and _holds_a_tar(region, compression):
            source = streams.decompressed(region, compression)
            scan = self._archive(self._tar_members(source, location), location)
            source.finish_listing()
            return scan
        needs = linking.read(region) if head.startswith((b"\x7fELF", b"MZ")) else None
        return _summed_up(list(self._walk.region(region, location)), needs, location)

    def _archive(self, members: Iterator[Member[Scan]], location: Location) -> Scan:
        if len(location.members) >= limits.MAX_NESTING:
            raise OverLimit(f"its archives nest deeper than the limit of {limits.MAX_NESTING}")
        found = []
        for member in members:
            self._members += 1
            limits.check_item_count(self._members)
            found.append(member)
        return Scan(members=found)

    def _member(self, region: Region, location: Location) -> File[Scan]:
        self._unpacked_bytes += region.size
        limits.check_unpacked_size(self._unpacked_bytes)
        name = location.members[-1]
        try:
            kept = kept_bytes(region.read_table("a member")) if _is_read_later(name, region) else None
            return File(region.size, NOTHING if is_kernel_data(name) else self._region(region, location), kept)
        except OverLimit:
            raise
        except Unreadable as error:
            return File(region.size, Scan(damage=str(error)))

    def _zip_members(self, region: Region, location: Location) -> Iterator[Member[Scan]]:
        from offloadarch.formats.containers import zip_file  # zipfile is slow to import

        originals: dict[tuple[str, int, int], str] = {}
        for member in zip_file.members(region):
            # A wheel can't hold links, so it has libx.so and libx.so.1 in full.
            identity = (member.name.partition(".so")[0], member.info.CRC, member.info.file_size)
            original = originals.setdefault(identity, member.name)
            try:
                if member.info.is_dir():
                    yield member.name, Folder()
                elif member.is_link:
                    yield member.name, Link(member.open().peek(0, limits.MAX_NAME_BYTES).decode(errors="replace"))
                elif original != member.name:
                    yield member.name, Link(f"/{original}")
                else:
                    file = self._member(member.open(), location.inside(member.name))
                    if file.summary.units or file.summary.linking:
                        member.check_to_end()
                    yield member.name, file
            except OverLimit:
                raise
            except Unreadable as error:
                yield member.name, File(member.info.file_size, Scan(damage=str(error)))
            member.finish_listing()

    def _debian_members(self, region: Region, location: Location) -> Iterator[Member[Scan]]:
        members = list(static_archive.members(region))
        if not any(member.name.startswith("data.tar") for member in members):
            raise Unreadable("it is truncated: it has no data.tar")
        for member in members:
            yield member.name, self._member(member.region.as_whole_file(), location.inside(member.name))

    def _tar_members(self, source: Source, location: Location) -> Iterator[Member[Scan]]:
        from offloadarch.formats.containers import tar_file  # tarfile is slow to import

        is_compressed = not isinstance(source, Region) or len(location.members) > 1
        for member, body in tar_file.entries(source):
            name = member.name.removeprefix("./")
            if member.isdir():
                yield name, Folder()
            elif member.issym():
                yield name, Link(member.linkname)
            elif member.islnk():
                yield name, HardLink(member.linkname)
            elif member.issparse():
                yield name, File(member.size, Scan(damage="it is stored sparse"))
            elif member.isfile():
                start = _RememberedStart(body, _REMEMBERED_START_BYTES if is_compressed else 0)
                file = self._member(Region(start, body.size), location.inside(name))
                start.forget()
                yield name, _for_later(file, name, body)


class _RememberedStart:
    """A member of a compressed stream, whose first megabytes are kept, as going back would inflate the stream again."""

    def __init__(self, body: Region, most: int) -> None:
        self._body = body
        self._most = min(most, body.size)
        self._start = bytearray()

    def read_at(self, offset: int, size: int) -> bytes:
        while len(self._start) < min(offset + size, self._most):
            self._start += self._body.read(
                len(self._start), min(CHUNK_BYTES, self._most - len(self._start)), "a member"
            )
        known = bytes(self._start[offset : offset + size])
        return known if len(known) == size else known + self._body.read_at(offset + len(known), size - len(known))

    def forget(self) -> None:
        self._most = 0
        self._start = bytearray()


def _is_text_on_disk(path: str) -> bool:
    """Return whether a file is plainly of no interest. Nearly all of an environment's files are, so this is kept quick.

    Every format that is read has a zero byte near its start, but for PTX and those in _TEXT_LIKE_MAGICS.
    """
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            start = os.read(descriptor, _TEXT_BYTES)
        finally:
            os.close(descriptor)
        is_python_bytecode = start.startswith(b"\r\n", 2) and path.endswith(".pyc")
        if is_python_bytecode:
            return True
        if b"\0" in start or start.startswith(_TEXT_LIKE_MAGICS):
            return False
        text = in_memory(start)
        file_names.check_unknown_file(path, text, start, is_object=False)
        return b".version" not in start or not ptx.is_ptx(text, start)
    except (OSError, ValueError, Unreadable):
        return False  # The full reading says what is wrong.


def _for_later(file: File[Scan], name: str, body: Region) -> File[Scan]:
    """Keep a tar member within reach if it may be a layer, and drop its bundles, which would be slow to open."""
    if file.summary.bundles and not file.summary.is_kpack_archive:
        file.summary = file.summary._replace(bundles=())
    if file.summary.members is not None or name.endswith(".tar") or name.startswith("blobs/"):
        file.summary = file.summary._replace(stored=body)
    return file


def _is_read_later(name: str, region: Region) -> bool:
    if region.size > MAX_READ_BYTES:
        return False
    if _READ_LATER.search(name) or tensile.is_lazy_index(posixpath.basename(name)):
        return True
    return container_image.may_describe_an_image(name, region.peek(0, 16))


def _holds_a_tar(region: Region, compression: str) -> bool:
    try:
        return walk.is_tar_header(streams.decompressed(region, compression).read_at(0, formats.HEAD_BYTES))
    except Unreadable:
        return False  # The walk then reports it, unless it is mere data that starts like a compressed file.


def _summed_up(files: Sequence[BuiltFile], needs: Linking | None, location: Location) -> Scan:
    """Join the walk's records into one. There are several for a static archive."""
    files = [file for file in files if file.kind != "other" or file.unread or file.damage]
    if not files:
        return NOTHING
    first = files[0]
    if first.damage and first.location == location:
        return Scan(damage=first.damage)
    if first.kind == "kpack":
        return Scan(bundles=first.bundles, is_kpack_archive=True)
    units: list[Unit] = []
    unread: list[str] = []
    for file in files:
        subject = "it" if file.location == location else f"its member {file.location.name}"
        unread += (f"{subject} {what}" for what in bundles.unread_in(file))
        if file.damage:
            unread.append(f"{subject} can't be read: {file.damage}")
        units += bundles.numbered(origin_of(file), bundles.units_of(file, finds_stubs=True))
    if needs and units and not any(unit.must_load for unit in units):
        units += _unit_among_data(first)
    return Scan(
        linking=needs,
        units=tuple(units),
        bundles=first.bundles,
        kpack_reference=first.kpack_reference,
        unread="; ".join(dict.fromkeys(unread)),
        cuda_toolkit=_cuda_toolkit(first),
        is_other_format=first.kind == "other" and first.location == location,
    )


def _unit_among_data(file: BuiltFile) -> list[Unit]:
    """A library with only a stub where fatbins belong may keep them among its data, as cuFFT does.

    It then picks among them by itself, so they count as one unit.
    """
    fatbins = readers.among_data(file, skips_repeats=True)
    kinds = {image.target: image for fatbin in fatbins for image in fatbin.images}
    code = tuple(bundles.code_in(None, kinds.values()))
    return [Unit(origin_of(file), len(file.bundles) + 1, code)] if code else []


def _cuda_toolkit(file: BuiltFile) -> int | None:
    return max((image.toolkit for bundle in file.bundles for image in bundle.images), default=0) or None
