"""clang's offload bundles, plain and compressed."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from offloadarch.core.catalog.model import Version
from offloadarch.formats.device import entry_ids
from offloadarch.formats.device.readers import CODE_HEAD_BYTES
from offloadarch.formats.io.decompression import Compression, Inflater
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region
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


class _Row(NamedTuple):
    name: str
    offset: int
    size: int


class _Table(NamedTuple):
    entries: list[_Row]
    # Of the whole bundle, before compression.
    size: int
    # The first bytes of its first code object. A compiler makes them all alike.
    code_head: bytes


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
    table = _read_table(_sequential_reader(region), region.size)
    images = []
    for name, offset, size in table.entries:
        target, code = entry_ids.target_of(name), region.part(offset, size, "a bundle's entry")
        images.append(Image(name, target, size, code, stored_size=size, flaw=code_object.flaw(target, table.code_head)))
    return Bundle("bundle", region.part(0, table.size, "a bundle"), tuple(images), section)


def _read_compressed(region: Region, section: str) -> Bundle:
    version, method = region.unpack(len(COMPRESSED_MAGIC), "<HH", "a compressed bundle's header")
    if version not in COMPRESSED_HEADERS or method not in METHODS:
        raise Unreadable(f"a bundle is compressed in format {version}, method {method}: it is corrupt, or too new")
    header = COMPRESSED_HEADERS[version]
    fields = region.unpack(0, header.format, "a compressed bundle's header")
    plain_size = fields[-2]
    stored = region if version == 1 else region.part(0, fields[3], "a compressed bundle")
    inflater = Inflater(stored.rest(header.size), METHODS[method], plain_size)
    table = _read_table(inflater.read, plain_size)
    if version == 1:
        stored = region.part(0, header.size + inflater.find_end(), "a compressed bundle")
    stream = stored.rest(header.size)
    code_size = sum(entry.size for entry in table.entries) or 1
    images = tuple(
        Image(
            name,
            entry_ids.target_of(name),
            size,
            stream,
            METHODS[method],
            offset_in_stream=offset,
            stored_size=stored.size * size // code_size,
            flaw=code_object.flaw(entry_ids.target_of(name), table.code_head),
            needs=_FIRST_HIP_RELEASE.get(version, ()),
        )
        for name, offset, size in table.entries
    )
    return Bundle("bundle", stored, images, section, version)


def _sequential_reader(region: Region) -> Callable[[int], bytes]:
    position = 0

    def read(size: int) -> bytes:
        nonlocal position
        position += size
        return region.read(position - size, size, "a bundle's table")

    return read


def _read_table(read: Callable[[int], bytes], available: int) -> _Table:
    """Read a bundle's table from its start. `read` returns the next bytes, of which there are `available` in all."""
    magic, count = HEADER.unpack(read(HEADER.size))
    if magic != MAGIC:
        raise Unreadable("it is corrupt: there is no bundle where one should begin")
    if not 0 < count <= _MAX_ENTRIES:
        raise Unreadable(f"it is corrupt: a bundle claims {count} entries, and the limit is {_MAX_ENTRIES}")
    entries = [_read_entry(read, available) for _ in range(count)]
    table_size = HEADER.size + sum(ENTRY.size + len(entry.name) for entry in entries)
    size = max(table_size, *(entry.offset + entry.size for entry in entries))
    code_offsets = [entry.offset for entry in entries if "gfx" in entry.name and entry.size >= CODE_HEAD_BYTES]
    first = min(code_offsets, default=0)
    head = b""
    if table_size <= first < _MAX_FIRST_CODE_OFFSET:
        head = read(first - table_size + CODE_HEAD_BYTES)[-CODE_HEAD_BYTES:]
    return _Table(entries, size, head)


def _read_entry(read: Callable[[int], bytes], available: int) -> _Row:
    offset, size, id_length = ENTRY.unpack(read(ENTRY.size))
    if id_length > _MAX_ID_BYTES:
        raise Unreadable(f"it is corrupt: a bundle entry's ID claims {id_length} bytes")
    if offset + size > available:
        raise Unreadable(f"it is truncated or corrupt: a bundle's entry ends at byte {offset + size} of {available}")
    return _Row(entry_ids.decode(read(id_length)), offset, size)
