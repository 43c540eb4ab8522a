"""kpack: a library's device code is moved into one archive for each GPU, and the library says where to look."""

import importlib
from collections.abc import Iterator, Sized
from typing import Any, TypeVar

from offloadarch.formats.device import entry_ids
from offloadarch.formats.io.limits import MAX_ITEMS, OverLimit, Unreadable, check_item_count
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Image, KpackReference, collect

MAGIC = b"KPAK"
ZSTD_SCHEME = "zstd-per-kernel"

_MAX_TABLE_BYTES = 64 << 20
_MAX_SEARCH_PATHS = 256
# Each code object takes about five values of the table.
_MAX_VALUES = 2 * MAX_ITEMS

_Collection = TypeVar("_Collection", bound=Sized)


def read_reference(section: Region) -> KpackReference:
    match _unpack(section, "its kpack reference"):
        case {"kernel_name": str(name), "kpack_search_paths": list(paths)} if 0 < len(paths) <= _MAX_SEARCH_PATHS:
            return KpackReference(name, tuple(map(str, paths)))
    raise Unreadable("it is corrupt: its kpack reference lacks a name or the paths")


def read_archive(file: BuiltFile) -> BuiltFile:
    """Read an archive, with a bundle for each key. A key is a library's name, with # and the number of a unit."""
    table = read_table(file.region)
    try:
        targets = tuple(map(str, table.get("gfx_arches", ())))
        return file._replace(kind="kpack", bundles=collect(_bundles(file.region, table)), kpack_targets=targets)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise Unreadable("it is corrupt: its kpack table has another shape") from None


def read_table(archive: Region) -> Any:
    version, table_offset = archive.unpack(len(MAGIC), "<IQ", "a kpack header")
    if version != 1 or table_offset >= archive.size:
        raise Unreadable(f"it is truncated or corrupt, or too new: a kpack of version {version} with no table")
    return _unpack(archive.rest(table_offset), "its kpack table")


def _bundles(region: Region, table: Any) -> Iterator[Bundle]:
    is_compressed = table.get("compression_scheme") == ZSTD_SCHEME
    blobs = _zstd_frames(region, table["zstd_offset"]) if is_compressed else _plain_blobs(region, table)
    for key, entries in table["toc"].items():
        images = tuple(_image(str(name), entry, blobs, is_compressed, region) for name, entry in entries.items())
        yield Bundle("kpack", region, images, str(key))


def _image(name: str, entry: Any, blobs: list[Region], is_compressed: bool, archive: Region) -> Image:
    size = int(entry.get("original_size", entry.get("size")))
    stored = blobs[entry["ordinal"]] if blobs else _blob(archive, entry.get("offset", 0), entry.get("size", 0))
    target = entry_ids.target_of(name)
    return Image(name, target, size, stored, "zstd" if is_compressed else "", stored_size=stored.size)


def _plain_blobs(archive: Region, table: Any) -> list[Region]:
    return [_blob(archive, blob["offset"], blob["size"]) for blob in table.get("blobs", ())]


def _zstd_frames(archive: Region, offset: int) -> list[Region]:
    """Return the frames, which follow their count. Each comes after its own size."""
    (count,) = _blob(archive, offset, 4).unpack(0, "<I", "the kpack's code")
    check_item_count(count)
    frames = []
    offset += 4
    for _ in range(count):
        (size,) = archive.unpack(offset, "<I", "the kpack's code")
        frames.append(_blob(archive, offset + 4, size))
        offset += 4 + size
    return frames


def _blob(archive: Region, offset: int, size: int) -> Region:
    if offset < 0 or size < 0:
        raise Unreadable("it is corrupt: its kpack table has a negative offset or size")
    return archive.part(int(offset), int(size), "the kpack's code")


def _unpack(region: Region, what: str) -> Any:
    """Return the first MessagePack value in a region. What follows it is padding."""
    msgpack = importlib.import_module("msgpack")
    values = 0

    def count(collection: _Collection) -> _Collection:
        nonlocal values
        values += 1 + len(collection)
        if values > _MAX_VALUES:
            raise OverLimit(f"{what} has more than the limit of {_MAX_VALUES:,} values")
        return collection

    try:
        return msgpack.unpackb(region.peek(0, _MAX_TABLE_BYTES), object_hook=count, list_hook=count)
    except msgpack.ExtraData as extra:
        return extra.unpacked
    except (TypeError, ValueError):
        raise Unreadable(f"it is truncated or corrupt: {what} is not MessagePack") from None
