"""Splits an ELF file's segments where bytes are cut out of it, and finds room for the headers that this takes.

The table of program headers stays where it is. The format would allow it to move, but GNU strip then breaks the file.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.formats.hosts import elf as spec
from offloadarch.formats.hosts.elf import Elf, Section, Segment
from offloadarch.formats.io.region import Span
from offloadarch.formats.rewriting.pieces import CannotRewrite, Edit, overwrite

LAYOUT = struct.Struct("<" + spec.SEGMENT_LAYOUT_64)

# patchelf adds headers in place, and overlooks a section in its way that is not the first in the section table.
_HEADERS_FOR_PATCHELF = 3
# The tables that only the dynamic section points to: DT_HASH, DT_STRTAB, DT_SYMTAB, DT_GNU_HASH and the three for
# symbols' versions. Nothing in them depends on where they are.
_TABLE_TAGS = (4, 5, 6, 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFE)
_DYNAMIC_ENTRY_BYTES = 16


class Room(NamedTuple):
    """What has to give way to the new headers."""

    # Indexes of headers.
    dropped: tuple[int, ...] = ()
    # The notes and the interpreter's name, by index, a little further on. A core dump holds only a file's first page,
    # and a debugger looks for the build ID there.
    shifted: Mapping[int, Section] = {}
    # Indexes of the tables that are in the way of those, and must move elsewhere.
    displaced: tuple[int, ...] = ()


def segment_of(segments: Sequence[Segment], span: Span) -> int:
    """Return the index of the segment that loads a span. Raises CannotRewrite unless no other segment touches it."""
    touching = [
        index
        for index, segment in enumerate(segments)
        if segment.offset < span.end and span.offset < segment.offset + segment.stored_size
    ]
    if len(touching) == 1:
        segment = segments[touching[0]]
        is_inside = segment.offset <= span.offset and span.end <= segment.offset + segment.stored_size
        if segment.kind == spec.PT_LOAD and is_inside:
            return touching[0]
    raise CannotRewrite("its device code is not in an ordinary segment")


def needs_split(segment: Segment, end: int) -> bool:
    """Return whether a segment goes on after this offset in the file."""
    return end < segment.offset + segment.size


def split(segment: Segment, new_end: int, old_end: int, sections: Sequence[Section]) -> list[Segment]:
    """Return the parts of a segment without what lies between two offsets in the file. No address changes."""
    head = segment._replace(stored_size=new_end - segment.offset, size=new_end - segment.offset)
    if not needs_split(segment, old_end):
        return [head]
    # The rest starts with its first section, as tools that rebuild the file from its sections expect.
    later = (section.address - segment.address for section in sections if section.flags & spec.SHF_ALLOC)
    in_rest = range(old_end - segment.offset, segment.stored_size)
    skipped = min((start for start in later if start in in_rest), default=in_rest.start)
    rest = segment._replace(
        offset=segment.offset + skipped,
        address=segment.address + skipped,
        physical_address=segment.physical_address + skipped,
        stored_size=segment.stored_size - skipped,
        size=segment.size - skipped,
    )
    return [head, rest]


def find_room(elf: Elf, segments: Sequence[Segment], count: int) -> Room:
    """Find room for more headers: free space after the table, else needless headers, else by moving sections."""
    table_end = elf.header.segments_offset + len(segments) * LAYOUT.size
    if not count or _can_grow_freely(elf, segments, Span(table_end, count * LAYOUT.size)):
        return Room()
    spare = _spare_headers(segments)[:count]
    if len(spare) == count:
        return Room(spare)
    growth = (count - len(spare) + _HEADERS_FOR_PATCHELF) * LAYOUT.size
    needed = Span(table_end, growth)
    shifted: dict[int, Section] = {}
    for index in _sections_in(elf, Span(table_end, elf.region.size)):
        section = elf.sections[index]
        if section.offset < needed.end and (section.kind == spec.SHT_NOTE or elf.name(section) == b".interp"):
            shifted[index] = moved(section, section.offset + growth)
            needed = Span(table_end, shifted[index].offset + section.size - table_end)
    displaced = tuple(index for index in _sections_in(elf, needed) if index not in shifted)
    tables = {address for _, address in _table_pointers(elf)}
    if not _is_loaded_with_table(segments, needed) or any(elf.sections[i].address not in tables for i in displaced):
        raise CannotRewrite("it has no room for another program header")
    return Room(spare, shifted, displaced)


def moved(section: Section, offset: int) -> Section:
    """Return a section at another offset within its segment."""
    return section._replace(offset=offset, address=section.address + offset - section.offset)


def _can_grow_freely(elf: Elf, segments: Sequence[Segment], growth: Span) -> bool:
    return _is_loaded_with_table(segments, growth) and not _sections_in(elf, growth)


def _is_loaded_with_table(segments: Sequence[Segment], growth: Span) -> bool:
    loads = (segment for segment in segments if segment.kind == spec.PT_LOAD)
    return any(load.offset < growth.offset and growth.end <= load.offset + load.stored_size for load in loads)


def _sections_in(elf: Elf, span: Span) -> list[int]:
    """Return the indexes of the sections that overlap a span, in the order of the file."""
    stored = sorted((each.offset, each.size, index) for index, each in enumerate(elf.sections) if each.stored_size)
    return [index for offset, size, index in stored if offset < span.end and span.offset < offset + size]


def _spare_headers(segments: Sequence[Segment]) -> tuple[int, ...]:
    """Return the headers that are unused, or only repeat the header of the GNU properties."""
    properties = {(each.offset, each.stored_size) for each in segments if each.kind == spec.PT_GNU_PROPERTY}
    return tuple(
        index
        for index, each in enumerate(segments)
        if each.kind == spec.PT_NULL or (each.kind == spec.PT_NOTE and (each.offset, each.stored_size) in properties)
    )


def _table_pointers(elf: Elf) -> Iterator[tuple[int, int]]:
    """Yield where the dynamic section has the address of a table that may move, and that address."""
    for section in elf.sections:
        if section.kind == spec.SHT_DYNAMIC:
            for number, (tag, value) in enumerate(elf.records(section, "QQ")):
                if tag in _TABLE_TAGS:
                    yield section.offset + number * _DYNAMIC_ENTRY_BYTES + 8, value


def follow_in_dynamic_section(elf: Elf, moved: Mapping[int, Section]) -> list[Edit]:
    """Return the edits that point the dynamic section at the new places of sections, which are given by index."""
    addresses = {elf.sections[index].address: section.address for index, section in moved.items()}
    return [
        overwrite(offset, struct.pack("<Q", addresses[address]))
        for offset, address in _table_pointers(elf)
        if address in addresses
    ]


def follow_in_segment(elf: Elf, segment: Segment, moved: Mapping[int, Section]) -> Segment:
    """Return a segment that is nothing but one section, such as the interpreter's name, at that section's new place."""
    for index, section in moved.items():
        if segment.kind != spec.PT_LOAD and segment.stored_size and segment.offset == elf.sections[index].offset:
            return segment._replace(offset=section.offset, address=section.address, physical_address=section.address)
    return segment
