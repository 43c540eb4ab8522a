"""Static archives, in the GNU, thin and BSD forms. A Debian package is one too."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from offloadarch.formats.io.limits import MAX_NAME_BYTES, Unreadable
from offloadarch.formats.io.region import Region

MAGIC = b"!<arch>\n"
# A thin archive only names its members' files. Meson's static libraries are thin unless they are installed.
THIN_MAGIC = b"!<thin>\n"
HEADER_BYTES = 60

_LONG_NAMES = b"//"
# The layout of a number in GNU's index of symbols, by the name of the index.
GNU_INDEXES = {b"/": ">I", b"/SYM64/": ">Q"}
_BSD_INDEXES = ("__.SYMDEF", "__.SYMDEF SORTED")


class Record(NamedTuple):
    """A header and what follows it: a member, or one of the archive's own tables."""

    offset: int
    name_field: bytes
    # Empty for a member of a thin archive.
    body: Region
    size: int


class ArchiveMember(NamedTuple):
    name: str
    # Empty in a thin archive.
    region: Region
    size: int
    # The index has a symbol in it, so it must be an object.
    is_indexed: bool


def is_thin(region: Region) -> bool:
    return region.peek(0, len(THIN_MAGIC)) == THIN_MAGIC


def records(region: Region) -> Iterator[Record]:
    thin = is_thin(region)
    offset = len(MAGIC)
    while offset < region.size:
        name, digits, end = region.unpack(offset, "16s32x10s2s", "an archive member's header")
        if end != b"`\n" or not digits.strip().isdigit():
            raise Unreadable(f"it is corrupt: there is no archive member at byte {offset}")
        name = name.rstrip()
        is_stored = not thin or name == _LONG_NAMES or name in GNU_INDEXES
        body = region.part(offset + HEADER_BYTES, int(digits) if is_stored else 0, "an archive member")
        yield Record(offset, name, body, int(digits))
        offset += HEADER_BYTES + body.size + body.size % 2


def members(region: Region) -> Iterator[ArchiveMember]:
    """Yield the members. Raises Unreadable at the end if the archive's tables name one that was not there."""
    long_names = _LongNames(b"")
    indexed: set[int] | None = None
    for record in records(region):
        if record.name_field == _LONG_NAMES:
            long_names = _LongNames(record.body.read_table("the table of names"))
        elif record.name_field in GNU_INDEXES:
            if indexed is None:  # Windows adds a second index, in another layout
                indexed = set(gnu_index(record))
        else:
            name, body = _name_and_body(record, long_names)
            if name in _BSD_INDEXES:
                indexed = _bsd_index(body)
            else:
                yield ArchiveMember(name, body, record.size, record.offset in (indexed or ()))
    if not long_names.was_last_used or max(indexed or [0]) >= region.size:
        raise Unreadable("it is truncated: its index names a member that is not there")


def gnu_index(record: Record) -> list[int]:
    """Return, for each symbol, the offset of the header of the member that defines it."""
    layout = GNU_INDEXES[record.name_field]
    width = struct.calcsize(layout)
    (count,) = record.body.unpack(0, layout, "the index")
    table = record.body.part(width, count * width, "the index").read_table("the index")
    return [offset for (offset,) in struct.iter_unpack(layout, table)]


def _bsd_index(body: Region) -> set[int]:
    (size,) = body.unpack(0, "<I", "the index")
    table = body.part(4, size - size % 8, "the index").read_table("the index")
    return {offset for (offset,) in struct.iter_unpack("<4xI", table)}


class _LongNames:
    """GNU's table of names that do not fit in a header. If no member uses the last one, the archive was cut short."""

    def __init__(self, table: bytes) -> None:
        self._table = table
        self._last_start = table.rstrip(b"\n").rfind(b"/\n") + 1
        self.was_last_used = b"/\n" not in table

    def at(self, offset: int) -> bytes:
        if offset >= self._last_start:
            self.was_last_used = True
        return self._table[offset : offset + MAX_NAME_BYTES].partition(b"\n")[0]


def _name_and_body(record: Record, long_names: _LongNames) -> tuple[str, Region]:
    name, body = record.name_field, record.body
    if name.startswith(b"#1/") and name[3:].isdigit():
        # In the BSD form, a long name stands at the start of the body.
        length = int(name[3:])
        name = body.part(0, length, "an archive member's name").peek(0, MAX_NAME_BYTES)
        body = body.rest(length)
    elif name.startswith(b"/") and name[1:].isdigit():
        name = long_names.at(int(name[1:]))
    return name.partition(b"\0")[0].removesuffix(b"/").decode(errors="surrogateescape"), body
