"""Zip files: wheels and conda packages."""

import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from types import ModuleType
from typing import IO, cast

from offloadarch.formats.io.decompression import Inflater
from offloadarch.formats.io.limits import Unreadable, check_unpacked_size
from offloadarch.formats.io.region import Region, SourceFile
from offloadarch.formats.io.streams import StreamSource

_MAGIC = b"PK\x03\x04"
_HEADER_BYTES = 30
# A member's checksum and sizes may follow its data.
_MAX_DESCRIPTOR_BYTES = 24
_ENCRYPTED, _UTF8_NAME = 1, 0x800
_WRONG_CRC = "it is corrupt: its CRC is not the one in the zip file's directory"


class _CheckedInflater(Inflater):
    """Checks a member's checksum as its last byte is read."""

    def __init__(self, packed: Region, info: zipfile.ZipInfo, zlib: ModuleType) -> None:
        super().__init__(packed, "deflate", zlib)
        self._bytes_left = info.file_size
        self._expected_crc = info.CRC
        self._crc = 0

    def read(self, size: int) -> bytes:
        data = super().read(min(size, self._bytes_left)) if self._bytes_left else b""
        self._bytes_left -= len(data)
        self._crc = self._zlib.crc32(data, self._crc)
        if not self._bytes_left and self._crc != self._expected_crc:
            raise Unreadable(_WRONG_CRC)
        return data


class ZipMember:
    def __init__(self, info: zipfile.ZipInfo, packed: Region, zlib: ModuleType) -> None:
        self.info = info
        self.name = info.filename
        self.packed = packed
        self._zlib = zlib
        self._stream = StreamSource(partial(_CheckedInflater, packed, info, zlib))

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.info.external_attr >> 16)

    def open(self) -> Region:
        """Return the member's content. The checksum of one that is not compressed is checked now."""
        method = self.info.compress_type
        if self.info.flag_bits & _ENCRYPTED or method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("it is encrypted, or packed by a method that wheels do not use")
        if method == zipfile.ZIP_DEFLATED:
            return Region(self._stream, self.info.file_size)
        checksum = 0
        for chunk in self.packed.chunks():
            checksum = self._zlib.crc32(chunk, checksum)
        if checksum != self.info.CRC:
            raise Unreadable(_WRONG_CRC)
        return self.packed

    def check_to_end(self) -> None:
        """Read what is left of a compressed member, as its checksum is checked only at its end."""
        if self.info.compress_type == zipfile.ZIP_DEFLATED and self.info.file_size:
            Region(self._stream, self.info.file_size).read(self.info.file_size - 1, 1, "a member")

    def finish_listing(self) -> None:
        self._stream.finish_listing()


def members(region: Region, zlib: ModuleType = zlib) -> Iterator[ZipMember]:
    """Yield the members in the order of the file. Raises Unreadable if the directory leaves any part of it out."""
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], SourceFile(region, region.size)))
    except (zipfile.BadZipFile, OSError, OverflowError, NotImplementedError, ValueError) as error:
        raise Unreadable(f"it is a truncated or corrupt zip file ({error})") from None
    check_unpacked_size(sum(info.file_size for info in archive.infolist()))
    end = 0
    for info in sorted(archive.infolist(), key=lambda info: info.header_offset):
        _check_gap(end, info.header_offset)
        magic, name_length, extra_length = region.unpack(info.header_offset, "<4s22xHH", "a member's header")
        if magic != _MAGIC:
            raise Unreadable(f"it is corrupt: there is no member at byte {info.header_offset}")
        if not info.file_size and info.CRC:
            raise Unreadable(f"it is corrupt: its directory gives no size for the member at byte {info.header_offset}")
        name = region.read(info.header_offset + _HEADER_BYTES, name_length, "a member's name")
        if name.decode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437", errors="replace") != info.orig_filename:
            raise Unreadable(f"it is corrupt: its directory misnames the member at byte {info.header_offset}")
        start = info.header_offset + _HEADER_BYTES + name_length + extra_length
        end = start + info.compress_size
        yield ZipMember(info, region.part(start, info.compress_size, "a member"), zlib)
    _check_gap(end, archive.start_dir)


def originals(members: Iterable[ZipMember]) -> dict[ZipMember, ZipMember]:
    """Return the original of each copy. A wheel can't hold links, so it has libx.so and libx.so.1 in full."""
    first: dict[tuple[str, int, int], ZipMember] = {}
    found = {}
    for member in members:
        original = first.setdefault((member.name.partition(".so")[0], member.info.CRC, member.info.file_size), member)
        if original.name != member.name and not member.info.is_dir():
            found[member] = original
    return found


def _check_gap(end: int, next_start: int) -> None:
    if next_start < end:
        raise Unreadable("it is corrupt: its members overlap")
    if next_start - end > _MAX_DESCRIPTOR_BYTES:
        raise Unreadable(f"it is corrupt: its directory does not list what it holds at byte {end}")
