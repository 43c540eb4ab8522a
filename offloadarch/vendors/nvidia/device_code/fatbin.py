"""NVIDIA's fatbins. NVIDIA does not document them: the layout is what nvcc writes, and cuobjdump is the judge."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from offloadarch.core.catalog.model import Version
from offloadarch.core.target_id import TargetId
from offloadarch.formats.io.decompression import Compression
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region, Span
from offloadarch.formats.model import Bundle, Image, Location
from offloadarch.vendors.nvidia.device_code import cubin

MAGIC = b"\x50\xed\x55\xba"
# The magic, the version, the size of this header, and the size of the entries that follow it.
HEADER = struct.Struct("<4sHHQ")

# Kind, header size, padded size, compressed size, minor and major version, processor, flags, decompressed size.
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_PTX, _CUBIN, _LTO = 1, 2, 8
_KIND_NAMES = {_PTX: "ptx", _CUBIN: "cubin", _LTO: "lto"}
_LZ4_FLAG, _ZSTD_FLAG, _A_FLAG, _F_FLAG = 0x2000, 0x8000, 0x100000, 0x200000
_MAX_ENTRIES = 4096


class _Label(NamedTuple):
    """What an entry's header says of its code, apart from its sizes."""

    name: str
    target: TargetId | None
    compression: Compression
    ptx_version: Version
    cubin_version: Version


def read_all(region: Region, location: Location, section: str = "") -> Iterator[Bundle]:
    """Yield the fatbins that follow one another in a region, with zeros between them."""
    offset = 0
    while offset < region.size:
        if region.peek(offset, 1) == b"\0":
            offset = region.skip_zeros(offset)
        else:
            fatbin = read_first(region.rest(offset), location, section)
            offset += fatbin.stored.size
            yield fatbin


def read_first(region: Region, location: Location, section: str = "") -> Bundle:
    """Return the fatbin at the start of a region, whatever follows it."""
    magic, version, header_size, size = region.unpack(0, HEADER.format, "a fatbin's header")
    if magic != MAGIC or version != 1 or header_size < HEADER.size:
        raise Unreadable("it is corrupt: there is no fatbin where one should begin")
    stored = region.part(0, header_size + size, "a fatbin")
    images: list[Image] = []
    offset = header_size
    while offset < stored.size:
        if len(images) == _MAX_ENTRIES:
            raise OverLimit(f"a fatbin has more than the limit of {_MAX_ENTRIES:,} entries")
        images.append(_entry(stored, offset))
        offset += images[-1].stored_size
    # Zeros that start inside the last entry's header would clear its flags, and so turn sm_100a into sm_100.
    if images and images[-1].target and images[-1].stored.size and not any(images[-1].stored.peek(0, 8)):
        raise Unreadable("it is truncated or corrupt: a fatbin ends in zeros where its code should be")
    return Bundle(location, "fatbin", stored, tuple(images), section)


def entry_spans(fatbin: Bundle) -> list[Span]:
    """Return where each image lies in the file, together with its header and its padding."""
    offset = fatbin.span.end - sum(image.stored_size for image in fatbin.images)
    spans = []
    for image in fatbin.images:
        spans.append(Span(offset, image.stored_size))
        offset += image.stored_size
    return spans


def label_of_only_entry(data: bytes, offset: int) -> tuple[int, ...] | None:
    """Return numbers that stand for the target and the format of a fatbin with one entry, and otherwise None."""
    if offset + HEADER.size + _ENTRY.size > len(data):
        return None
    *_, size = HEADER.unpack_from(data, offset)
    kind, header_size, padded_size, _, minor, major, number, flags, _ = _ENTRY.unpack_from(data, offset + HEADER.size)
    return (kind, number, flags, major, minor) if header_size + padded_size == size else None


def _entry(fatbin: Region, offset: int) -> Image:
    fields = _ENTRY.unpack(fatbin.read(offset, _ENTRY.size, "a fatbin's entry"))
    kind, header_size, padded_size, compressed_size, minor, major, number, flags, plain_size = fields
    if header_size < _ENTRY.size or offset + header_size + padded_size > fatbin.size:
        raise Unreadable("it is truncated or corrupt: a fatbin's entry does not fit it")
    name, target, compression, ptx_version, cubin_version = _label(kind, number, flags, major, minor)
    stored_size = min(compressed_size or padded_size, padded_size) if compression else padded_size
    stored = fatbin.part(offset + header_size, stored_size, "a fatbin's entry")
    size = plain_size or padded_size
    if kind == _CUBIN and max(size, stored_size) < cubin.MAX_EMPTY_BYTES:
        # It may be opened to see if it is empty, and going back for it would mean inflating a wheel's member again.
        stored = stored.kept_in_memory()
    return Image(
        name,
        target,
        size,
        stored,
        compression,
        stored_size=header_size + padded_size,
        flaw="unlinked" if kind == _LTO else "",
        ptx_version=ptx_version,
        cubin_version=cubin_version,
    )


@lru_cache(maxsize=1024)
def _label(kind: int, number: int, flags: int, major: int, minor: int) -> _Label:
    return _Label(
        name=_KIND_NAMES.get(kind) or str(kind),
        target=cubin.target(number, _suffix(flags), kind == _PTX) if kind in _KIND_NAMES else None,
        compression=_compression(flags),
        ptx_version=(major, minor) if kind == _PTX else (),
        cubin_version=(major, minor) if kind == _CUBIN else (),
    )


def _compression(flags: int) -> Compression:
    if flags & _LZ4_FLAG:
        return "lz4"
    return "zstd" if flags & _ZSTD_FLAG else ""


def _suffix(flags: int) -> str:
    if flags & _A_FLAG:
        return "a"
    return "f" if flags & _F_FLAG else ""
