"""clang's offload bundles, plain and compressed."""

import struct
from collections.abc import Iterable, Iterator

from offloadarch.core.runtime import Flaw
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version
from offloadarch.formats.device import entry_ids
from offloadarch.formats.device.readers import CODE_HEAD_BYTES
from offloadarch.formats.io import streams
from offloadarch.formats.io.decompression import Compression, Inflater
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region, in_memory
from offloadarch.formats.model import Bundle, Image
from offloadarch.vendors.amd.device_code import code_object

SECTION = ".hip_fatbin"

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
# The magic and the number of entries.
HEADER = struct.Struct("<24sQ")
# The offset and size of the code, and the length of the ID that follows.
ENTRY = struct.Struct("<QQQ")

COMPRESSED_MAGIC = b"CCOB"
# By version: the magic, the version, the method, the total size (not in version 1), the plain size and a hash.
COMPRESSED_HEADERS = {1: struct.Struct("<4sHHI8s"), 2: struct.Struct("<4sHHII8s"), 3: struct.Struct("<4sHHQQ8s")}
METHODS: dict[int, Compression] = {0: "zlib", 1: "zstd"}

# The first HIP release that is known to read a compressed bundle, by the version of its format.
_FIRST_HIP_RELEASE: dict[int, Version] = {3: (6, 4)}
_MAX_ENTRIES = 4096
_MAX_ID_BYTES = 1024
# Version 1 states no compressed size, so its end is found only by inflating all of it.
_MAX_VERSION_1_BYTES = 4 << 30
_MAX_FIRST_CODE_OFFSET = 64 << 10


def within_limit(bundles: Iterable[Bundle]) -> Iterator[Bundle]:
    """Yield the bundles, and raise OverLimit once those of version 1 have been inflated to too much."""
    inflated = 0
    for bundle in bundles:
        if bundle.version == 1:
            inflated += max(image.offset_in_stream + image.size for image in bundle.images)
        if inflated > _MAX_VERSION_1_BYTES:
            raise OverLimit(f"its version 1 bundles inflate to more than the limit of {_MAX_VERSION_1_BYTES >> 30} GiB")
        yield bundle


def read(region: Region, section: str) -> Bundle:
    """Return the bundle at the start of a region, whatever follows it."""
    if region.peek(0, len(COMPRESSED_MAGIC)) == COMPRESSED_MAGIC:
        return _read_compressed(region, section)
    entries, size = _read_table(region)
    images = tuple(
        Image(name, target, code.size, code, stored_size=code.size, flaw=flaw) for name, target, code, flaw in entries
    )
    return Bundle("bundle", region.part(0, size, "a bundle"), images, section)


def _read_compressed(region: Region, section: str) -> Bundle:
    version, method = region.unpack(len(COMPRESSED_MAGIC), "<HH", "a compressed bundle's header")
    if version not in COMPRESSED_HEADERS or method not in METHODS:
        raise Unreadable(f"a bundle is compressed in format {version}, method {method}: it is corrupt, or too new")
    header, compression = COMPRESSED_HEADERS[version], METHODS[method]
    *_, total_size, plain_size, _ = region.unpack(0, header.format, "a compressed bundle's header")
    if version == 1:
        total_size = header.size + Inflater(region.rest(header.size), compression).end_of_stream(plain_size)
    stored = region.part(0, total_size, "a compressed bundle")
    stream = stored.rest(header.size)
    entries, _ = _read_table(Region(streams.decompressed(stream, compression), plain_size))
    code_size = sum(code.size for _, _, code, _ in entries) or 1
    needs = _FIRST_HIP_RELEASE.get(version, ())
    images = []
    for name, target, code, flaw in entries:
        share = stored.size * code.size // code_size
        images.append(Image(name, target, code.size, stream, compression, code.start, share, flaw, needs=needs))
    return Bundle("bundle", stored, tuple(images), section, version)


def _read_table(region: Region) -> tuple[list[tuple[str, TargetId | None, Region, Flaw]], int]:
    """Return the name, target, code and flaw of each entry of the plain bundle that starts a region, and its size."""
    magic, count = region.unpack(0, HEADER.format, "a bundle's table")
    if magic != MAGIC:
        raise Unreadable("it is corrupt: there is no bundle where one should begin")
    if not 0 < count <= _MAX_ENTRIES:
        raise Unreadable(f"it is corrupt: a bundle claims {count} entries, and the limit is {_MAX_ENTRIES}")
    table = in_memory(region.peek(0, HEADER.size + count * (ENTRY.size + _MAX_ID_BYTES)))
    entries = []
    end = HEADER.size
    for _ in range(count):
        offset, size, id_length = table.unpack(end, ENTRY.format, "a bundle's table")
        if id_length > _MAX_ID_BYTES:
            raise Unreadable(f"it is corrupt: a bundle entry's ID claims {id_length} bytes")
        name = entry_ids.decode(table.read(end + ENTRY.size, id_length, "a bundle's table"))
        entries.append((name, entry_ids.target_of(name), region.part(offset, size, "a bundle's entry")))
        end += ENTRY.size + id_length
    # A compiler makes all the code objects alike, so only the first is looked at.
    first = min((code.start - region.start for name, _, code in entries if "gfx" in name and code.size), default=0)
    head = region.peek(first, CODE_HEAD_BYTES) if end <= first < _MAX_FIRST_CODE_OFFSET else b""
    size = max(end, *(code.start + code.size - region.start for _, _, code in entries))
    return [(name, target, code, code_object.flaw(target, head)) for name, target, code in entries], size
