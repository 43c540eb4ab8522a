"""NVIDIA's fatbins. NVIDIA does not document them: the layout is what nvcc writes, and cuobjdump is the judge."""

import struct
from functools import lru_cache
from typing import NamedTuple

from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version
from offloadarch.formats.io.decompression import Compression
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region, Span
from offloadarch.formats.model import Bundle, Image
from offloadarch.support.errors import OffloadArchError
from offloadarch.vendors.nvidia.device_code import cubin
from offloadarch.vendors.nvidia.rules import release_of_ptx

SECTION = ".nv_fatbin"
# What `nvcc -dc` makes, for the device link to read.
UNLINKED_SECTION = "__nv_relfatbin"

MAGIC = b"\x50\xed\x55\xba"
# The magic, the version, the size of this header, and the size of the entries that follow it.
HEADER = struct.Struct("<4sHHQ")

# Kind, header size, padded size, compressed size, minor and major version, processor, flags, decompressed size.
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_PTX, _CUBIN, _LTO = 1, 2, 8
_KIND_NAMES = {_PTX: "ptx", _CUBIN: "cubin", _LTO: "lto"}
_LZ4_FLAG, _ZSTD_FLAG, _A_FLAG, _F_FLAG = 0x2000, 0x8000, 0x100000, 0x200000
_MAX_ENTRIES = 4096
# The first driver that reads an entry that is compressed with zstd.
_FIRST_CUDA_WITH_ZSTD = (12, 4)
_NEWER_CUBIN_FORMAT = (1, 8)


class _Label(NamedTuple):
    """What an entry's header says of its code, apart from its sizes."""

    name: str
    target: TargetId | None
    compression: Compression
    ptx_version: Version
    needs: Version
    toolkit: int


def read(region: Region, section: str) -> Bundle:
    """Return the fatbin at the start of a region, whatever follows it."""
    magic, version, header_size, size = region.unpack(0, HEADER.format, "a fatbin's header")
    if magic != MAGIC or version != 1 or header_size < HEADER.size:
        raise Unreadable("it is corrupt: there is no fatbin where one should begin")
    stored = region.part(0, header_size + size, "a fatbin")
    is_link_input = section == UNLINKED_SECTION
    images: list[Image] = []
    offset = header_size
    while offset < stored.size:
        if len(images) == _MAX_ENTRIES:
            raise OverLimit(f"a fatbin has more than the limit of {_MAX_ENTRIES:,} entries")
        images.append(_entry(stored, offset, is_link_input))
        offset += images[-1].stored_size
    # Zeros that start inside the last entry's header would clear its flags, and so turn sm_100a into sm_100.
    if images and images[-1].target and images[-1].stored.size and not any(images[-1].stored.peek(0, 8)):
        raise Unreadable("it is truncated or corrupt: a fatbin ends in zeros where its code should be")
    return Bundle("fatbin", stored, tuple(images), section, is_link_input=is_link_input)


def is_stub(fatbin: Bundle) -> bool:
    """Return whether a fatbin's largest cubin has no function and no variable. In doubt, it has some."""
    cubins = [image for image in fatbin.images if image.name == "cubin"]
    largest = max(cubins, key=lambda image: image.size, default=None)
    if largest is None or max(largest.size, largest.stored.size) >= cubin.MAX_EMPTY_BYTES:
        return fatbin.is_from_device_link
    try:
        return cubin.is_empty(largest.read())
    except (Unreadable, OffloadArchError):
        return False


def entry_spans(fatbin: Bundle) -> list[Span]:
    """Return where each image lies in the file, together with its header and its padding."""
    offset = fatbin.span.end - sum(image.stored_size for image in fatbin.images)
    spans = []
    for image in fatbin.images:
        spans.append(Span(offset, image.stored_size))
        offset += image.stored_size
    return spans


def size_and_label(data: bytes, offset: int) -> tuple[int, tuple[int, ...]]:
    """Return a fatbin's size and, if it has just one entry, numbers that stand for that entry's target and format."""
    if offset + HEADER.size + _ENTRY.size > len(data):
        return 0, ()
    *_, size = HEADER.unpack_from(data, offset)
    kind, header_size, padded_size, _, minor, major, number, flags, _ = _ENTRY.unpack_from(data, offset + HEADER.size)
    return HEADER.size + size, (kind, number, flags, major, minor) if header_size + padded_size == size else ()


def _entry(fatbin: Region, offset: int, is_link_input: bool) -> Image:
    fields = _ENTRY.unpack(fatbin.read(offset, _ENTRY.size, "a fatbin's entry"))
    kind, header_size, padded_size, compressed_size, minor, major, number, flags, plain_size = fields
    if header_size < _ENTRY.size or offset + header_size + padded_size > fatbin.size:
        raise Unreadable("it is truncated or corrupt: a fatbin's entry does not fit it")
    name, target, compression, ptx_version, needs, toolkit = _label(kind, number, flags, major, minor)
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
        flaw="unlinked" if is_link_input or kind == _LTO else "",
        ptx_version=ptx_version,
        needs=needs,
        toolkit=toolkit,
    )


@lru_cache(maxsize=1024)
def _label(kind: int, number: int, flags: int, major: int, minor: int) -> _Label:
    compression = _compression(flags)
    needs = release_of_ptx((major, minor)) if kind == _PTX else ()
    toolkit = needs[0] if needs else 0
    if kind == _CUBIN and (major, minor) >= _NEWER_CUBIN_FORMAT:
        toolkit = 13 if number < 100 else 12  # CUDA 12 writes this format only for sm_100 and later
    return _Label(
        name=_KIND_NAMES.get(kind) or f"fatbin entry of kind {kind}",
        target=cubin.target(number, _suffix(flags), kind == _PTX) if kind in _KIND_NAMES else None,
        compression=compression,
        ptx_version=(major, minor) if kind == _PTX else (),
        needs=max(needs, _FIRST_CUDA_WITH_ZSTD) if compression == "zstd" else needs,
        toolkit=toolkit,
    )


def _compression(flags: int) -> Compression:
    if flags & _LZ4_FLAG:
        return "lz4"
    return "zstd" if flags & _ZSTD_FLAG else ""


def _suffix(flags: int) -> str:
    if flags & _A_FLAG:
        return "a"
    return "f" if flags & _F_FLAG else ""
