"""LLVM's offload binaries, as in the section .llvm.offloading."""

from collections.abc import Iterator

from offloadarch.formats.device import entry_ids
from offloadarch.formats.hosts import bitcode
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Bundle, Image, Location
from offloadarch.vendors.amd.device_code import code_object

MAGIC = b"\x10\xff\x10\xad"

_HEADER_BYTES = 32
_ENTRY_BYTES = 40
# By version, a row in the table of strings: the offsets of a key and its value, and from version 2 the value's length.
_STRING_ROWS = {1: ("<QQ", 16), 2: ("<QQQ", 24)}
_MAX_ENTRIES = 4096
_MAX_STRINGS = 64
_MAX_STRING_BYTES = 1024


def read_all(region: Region, location: Location, section: str = "") -> Iterator[Bundle]:
    """Yield the offload binaries that follow one another in a region, with zeros between them."""
    offset = region.skip_zeros(0)
    while offset < region.size:
        binary = read_first(region.rest(offset), location, section)
        yield binary
        offset = region.skip_zeros(offset + binary.stored.size)


def read_first(region: Region, location: Location, section: str = "") -> Bundle:
    """Return the offload binary at the start of a region, whatever follows it."""
    magic, version, size, first_entry, count = region.unpack(0, "<4sIQQQ", "an offload binary's header")
    if magic != MAGIC:
        raise Unreadable("it is corrupt: there is no offload binary where one should begin")
    if version not in _STRING_ROWS:
        raise Unreadable(f"an offload binary has version {version}: it is corrupt, or too new")
    if version == 1:
        count = 1  # the field holds the size of its only entry
    if not 0 < count <= _MAX_ENTRIES or size < _HEADER_BYTES + count * _ENTRY_BYTES:
        raise Unreadable(f"it is corrupt: an offload binary claims {count} entries in {size} bytes")
    stored = region.part(0, size, "an offload binary")
    images = tuple(_image(stored, first_entry + index * _ENTRY_BYTES, version) for index in range(count))
    return Bundle(location, "relocatable", stored, images, section)


def _image(binary: Region, entry: int, version: int) -> Image:
    table, string_count, start, size = binary.unpack(entry, "<8xQQQQ", "an offload binary's entry")
    stored = binary.part(start, size, "an offload binary's image")
    identity = next(bitcode.modules(stored)).identity
    flaw = code_object.flaw(stored.peek(0, code_object.HEAD_BYTES))
    strings = _strings(binary, table, string_count, version)
    name = entry_ids.decode(strings.get(b"triple", b"") + b"--" + strings.get(b"arch", b""))
    return Image(name, entry_ids.target_of(name), size, stored, stored_size=size, flaw=flaw, identity=identity)


def _strings(binary: Region, table: int, count: int, version: int) -> dict[bytes, bytes]:
    if count > _MAX_STRINGS:
        raise Unreadable(f"it is corrupt: an offload binary claims {count} strings")
    layout, row_size = _STRING_ROWS[version]
    strings = {}
    for index in range(count):
        key_at, value_at, *length = binary.unpack(table + index * row_size, layout, "an offload binary's strings")
        key = binary.peek(key_at, _MAX_STRING_BYTES).partition(b"\0")[0]
        value = binary.peek(value_at, _MAX_STRING_BYTES).partition(b"\0")[0]
        strings[key] = value[: length[0]] if length else value
    return strings
