"""A static archive with some of its members replaced."""

import struct
from collections.abc import Mapping

from offloadarch.formats.containers import static_archive
from offloadarch.formats.containers.static_archive import HEADER_BYTES, Record
from offloadarch.formats.io.region import Region
from offloadarch.formats.rewriting.pieces import CannotRewrite, Fragment, joined

_SIZE_FIELD = slice(48, 58)


def rewrite(archive: Region, replacements: Mapping[int, Region]) -> Region:
    """Return the archive with new content for some members, which are given by the offset of their old content."""
    records = list(static_archive.records(archive))
    indexes = [record for record in records if record.name_field in static_archive.GNU_INDEXES]
    if len(indexes) > 1 or any(record.name_field.startswith((b"#1/", b"__.SYMDEF")) for record in records):
        raise CannotRewrite("it is a static archive in BSD's or Windows' form")
    bodies = [replacements.get(record.body.start - archive.start, record.body) for record in records]
    new_offsets = {}
    offset = len(static_archive.MAGIC)
    for record, body in zip(records, bodies, strict=True):
        new_offsets[record.offset] = offset
        offset += HEADER_BYTES + body.size + body.size % 2
    pieces: list[Fragment] = [static_archive.MAGIC]
    for record, body in zip(records, bodies, strict=True):
        header = bytearray(archive.read(record.offset, HEADER_BYTES, "an archive member's header"))
        header[_SIZE_FIELD] = b"%-10d" % body.size
        pieces += [bytes(header), _index(record, new_offsets) if record in indexes else body]
        if body.size % 2:
            pieces.append(b"\n")
    return joined(pieces)


def _index(record: Record, new_offsets: Mapping[int, int]) -> Region:
    """Return the index of symbols, which is a count, the offset of each symbol's member, and then the names."""
    layout = static_archive.GNU_INDEXES[record.name_field]
    old_offsets = static_archive.gnu_index(record)
    if not new_offsets.keys() >= set(old_offsets):
        raise CannotRewrite("its index does not match its members")
    numbers = [len(old_offsets), *(new_offsets[offset] for offset in old_offsets)]
    table = b"".join(struct.pack(layout, number) for number in numbers)
    return joined([table, record.body.rest(len(table))])
