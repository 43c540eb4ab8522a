"""An ELF file with smaller bundles.

The bundles are packed at the front of their sections, their wrappers are pointed at the new places, and the freed tail
is cut out of the file. In a linked file, that splits a segment in two, so no address of host code or data changes.
Until the last step, all offsets here are those of the file before anything is cut out.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.formats.hosts import elf as spec
from offloadarch.formats.hosts import pointers
from offloadarch.formats.hosts.elf import Elf, Section, Segment
from offloadarch.formats.io.region import Region, Span
from offloadarch.formats.model import BuiltFile, Bundle
from offloadarch.formats.rewriting import program_headers
from offloadarch.formats.rewriting.pieces import (
    CannotRewrite,
    Edit,
    Fragment,
    edited,
    joined,
    overwrite,
    rounded_up,
    zeros,
)
from offloadarch.formats.rewriting.references import References, SymbolRecord

# The largest page that a kernel uses, by machine.
_PAGE_BYTES = {spec.EM_X86_64: 4 << 10, spec.EM_AARCH64: 64 << 10}
_FIRST_RESERVED_INDEX = 0xFF00
_HEADER = struct.Struct("<" + spec.HEADER_LAYOUTS[spec.ELFCLASS64])
_SECTION = struct.Struct("<" + spec.SECTION_LAYOUTS[spec.ELFCLASS64])
_SYMBOL = struct.Struct("<" + spec.SYMBOL_LAYOUTS[spec.ELFCLASS64])


class Rewritten(NamedTuple):
    region: Region
    # Bundles that were to be replaced, and are as they were, as something else than a wrapper may use them.
    pinned: tuple[Bundle, ...]
    # The room that those bundles keep from being cut out, by standing after it.
    stranded_bytes: int


class _Packing:
    """Sections of device code that follow one another, as they are packed anew."""

    def __init__(self, old: Span) -> None:
        self.old = old
        self.end = old.offset
        self.pieces: list[Fragment] = []
        self.sections: dict[int, Section] = {}
        # Where each bundle goes, by its old offset.
        self.bundles: dict[int, Span] = {}
        self.stranded_bytes = 0

    def place(self, content: Region, offset: int) -> Span:
        self.pieces += [zeros(offset - self.end), content]
        self.end = offset + content.size
        return Span(offset, content.size)

    def cut(self, step: int) -> Span:
        """Return the part of the freed tail that can be cut out, which is a multiple of `step`."""
        size = (self.old.end - self.end) // step * step
        return Span(self.old.end - size, size)


def rewrite(file: BuiltFile, replacements: Mapping[int, Region]) -> Rewritten:
    """Return the file with smaller bundles, given by the offsets of those that they replace. Raises CannotRewrite."""
    elf = Elf(file.region)
    _check_is_ordinary(elf)
    bundles = _bundles_by_section(elf, file.bundles)
    references = References(elf, bundles, [bundle for each in bundles.values() for bundle in each])
    step = _step(elf)
    areas = [_pack(elf, run, bundles, replacements, references) for run in _adjacent_runs(elf, sorted(bundles))]
    pinned = tuple(each for each in file.bundles if each.span.offset in replacements and not references.may_move(each))
    areas = [area for area in areas if area.cut(step).size > 0]
    if not areas and pinned:
        raise CannotRewrite("its host code may use its device code without going through the runtime")
    if not areas:
        raise CannotRewrite("it would not get shorter by a whole page")
    region = _Assembly(elf, areas, step).file(references)
    return Rewritten(region, pinned, sum(area.stranded_bytes for area in areas))


def _check_is_ordinary(elf: Elf) -> None:
    if not pointers.is_understood(elf):
        raise CannotRewrite("it is for another processor than x86-64 or aarch64")
    if len(elf.sections) >= _FIRST_RESERVED_INDEX or any(section.kind == spec.SHT_REL for section in elf.sections):
        raise CannotRewrite("its sections are not the usual ones")
    ends = [section.offset + section.size for section in elf.sections if section.stored_size]
    ends += [segment.offset + segment.stored_size for segment in elf.segments()]
    ends.append(elf.header.sections_offset + len(elf.sections) * _SECTION.size)
    if elf.region.skip_zeros(min(max(ends), elf.region.size)) < elf.region.size:
        raise CannotRewrite("it has a signature or other data appended, which may depend on where things are")


def _bundles_by_section(elf: Elf, bundles: Sequence[Bundle]) -> dict[int, list[Bundle]]:
    names = {bundle.section.encode() for bundle in bundles if bundle.vendor}
    found = {}
    for index, section in enumerate(elf.sections):
        if section.stored_size and elf.name(section) in names:
            extent = range(section.offset, section.offset + section.size)
            found[index] = [bundle for bundle in bundles if bundle.span.offset in extent]
    return {index: inside for index, inside in found.items() if inside}


def _step(elf: Elf) -> int:
    """Return the number of bytes of which every cut must be a multiple, for all that follows it to stay aligned."""
    if elf.kind == spec.ET_REL:
        return 8  # a linker copies an object's sections, and needs only its tables to be aligned
    largest = max((segment.alignment for segment in elf.segments() if segment.kind == spec.PT_LOAD), default=0)
    page = max(min(largest, _PAGE_BYTES[elf.machine]), _PAGE_BYTES[spec.EM_X86_64])
    return max(page, *(section.alignment for section in elf.sections))


def _adjacent_runs(elf: Elf, indexes: Sequence[int]) -> list[list[int]]:
    """Group the sections that have nothing between them. Such a group takes only one new segment."""
    if elf.kind == spec.ET_REL:
        return [[index] for index in indexes]
    segments = elf.segments()
    stored = sorted((section.offset, index) for index, section in enumerate(elf.sections) if section.stored_size)
    runs: list[list[int]] = []
    previous_segment = None
    for offset, index in stored:
        segment = None
        if index in indexes:
            segment = program_headers.segment_of(segments, Span(offset, elf.sections[index].size))
            if segment != previous_segment:
                runs.append([])
            runs[-1].append(index)
        previous_segment = segment
    return runs


def _pack(
    elf: Elf,
    run: Sequence[int],
    bundles: Mapping[int, Sequence[Bundle]],
    replacements: Mapping[int, Region],
    references: References,
) -> _Packing:
    first, last = elf.sections[run[0]], elf.sections[run[-1]]
    area = _Packing(Span(first.offset, last.offset + last.size - first.offset))
    for index in run:
        section = elf.sections[index]
        for bundle in bundles[index]:
            old = bundle.span.offset
            if references.may_move(bundle):
                # It moves by a multiple of the section's alignment, and so is aligned as it was.
                distance = old - area.end
                offset = old - (distance - distance % max(section.alignment, 8))
                area.bundles[old] = area.place(replacements.get(old, bundle.stored), offset)
            else:
                area.stranded_bytes += old - rounded_up(area.end, max(section.alignment, 8))
                area.bundles[old] = area.place(bundle.stored, old)
        first_bundle = bundles[index][0].span.offset
        start = max(area.old.offset, section.offset - (first_bundle - area.bundles[first_bundle].offset))
        area.sections[index] = program_headers.moved(section, start)._replace(size=area.end - start)
    return area


class _Assembly:
    """Puts the new file together, from the packed areas."""

    def __init__(self, elf: Elf, areas: Sequence[_Packing], step: int) -> None:
        self._elf = elf
        self._areas = sorted(areas, key=lambda area: area.old)
        self._step = step
        self._segments = elf.segments() if elf.kind != spec.ET_REL else []
        self._room = program_headers.Room()
        self._moved: dict[int, Section] = {}
        if self._segments:
            splits = sum(program_headers.needs_split(self._segment_of(area), area.old.end) for area in areas)
            self._room = program_headers.find_room(elf, self._segments, splits)
            self._moved = {**self._room.shifted, **self._place_displaced_sections()}
        self._cuts = [area.cut(step) for area in self._areas]
        self._sections = {index: section for area in areas for index, section in area.sections.items()}
        self._bundles = {old: span for area in areas for old, span in area.bundles.items()}

    def file(self, references: References) -> Region:
        segments = self._new_segments()
        edits = [
            *self._table_edits(segments),
            *self._reference_edits(references),
            *program_headers.follow_in_dynamic_section(self._elf, self._moved),
        ]
        for index, section in self._room.shifted.items():
            edits.append(Edit(Span(section.offset, section.size), self._elf.body(self._elf.sections[index])))
        for area, cut in zip(self._areas, self._cuts, strict=True):
            edits.append(Edit(area.old, joined([*area.pieces, zeros(cut.offset - area.end)])))
        return edited(self._elf.region, edits)

    def _segment_of(self, area: _Packing) -> Segment:
        return self._segments[program_headers.segment_of(self._segments, area.old)]

    def _place_displaced_sections(self) -> dict[int, Section]:
        """Put the tables that make way for new program headers after the device code, where there is most room."""
        area = max(self._areas, key=lambda area: area.old.end - area.end)
        segment = self._segment_of(area)
        placed = {}
        for index in self._room.displaced:
            section = self._elf.sections[index]
            span = area.place(self._elf.body(section), rounded_up(area.end, max(section.alignment, 1)))
            placed[index] = section._replace(offset=span.offset, address=segment.address + span.offset - segment.offset)
        if area.cut(self._step).size <= 0:
            raise CannotRewrite("it would not get shorter by a whole page")
        return placed

    def _after_cuts(self, offset: int) -> int:
        return offset - sum(min(cut.size, offset - cut.offset) for cut in self._cuts if cut.offset < offset)

    def _new_segments(self) -> list[Segment]:
        segments = [segment for index, segment in enumerate(self._segments) if index not in self._room.dropped]
        for area in self._areas if segments else ():
            index = program_headers.segment_of(segments, area.old)
            parts = program_headers.split(segments[index], area.end, area.old.end, self._elf.sections)
            segments[index : index + 1] = parts
        return [self._finished(segment, len(segments)) for segment in segments]

    def _finished(self, segment: Segment, count: int) -> Segment:
        segment = program_headers.follow_in_segment(self._elf, segment, self._moved)
        if segment.kind == spec.PT_LOAD:
            segment = segment._replace(alignment=min(segment.alignment, self._step))
        elif segment.kind == spec.PT_PHDR:
            size = count * program_headers.LAYOUT.size
            segment = segment._replace(stored_size=size, size=size)
        return segment._replace(offset=self._after_cuts(segment.offset))

    def _table_edits(self, segments: Sequence[Segment]) -> Iterator[Edit]:
        old = self._elf.header
        header = old._replace(
            segments_offset=self._after_cuts(old.segments_offset),
            sections_offset=self._after_cuts(old.sections_offset),
            segment_count=len(segments),
        )
        yield overwrite(spec.IDENTIFICATION_BYTES, _HEADER.pack(*header))
        if segments:
            yield overwrite(old.segments_offset, b"".join(program_headers.LAYOUT.pack(*each) for each in segments))
        changed = self._sections | self._moved
        sections = (changed.get(index, section) for index, section in enumerate(self._elf.sections))
        finished = (section._replace(offset=self._after_cuts(section.offset)) for section in sections)
        yield overwrite(old.sections_offset, b"".join(_SECTION.pack(*section) for section in finished))

    def _reference_edits(self, references: References) -> Iterator[Edit]:
        for old, new in self._bundles.items():
            if new.offset != old:
                for field in references.fields.get(old, ()):
                    yield overwrite(field.offset, struct.pack("<q", field.value + new.offset - old))
        for record in references.symbols:
            if record.symbol.section in self._sections:
                yield overwrite(record.offset, _SYMBOL.pack(*self._new_symbol(record)))

    def _new_symbol(self, record: SymbolRecord) -> spec.Symbol:
        symbol = record.symbol
        if record.bundle is not None:
            new = self._bundles[record.bundle]
            return symbol._replace(value=symbol.value + new.offset - record.bundle, size=min(symbol.size, new.size))
        section = self._sections[symbol.section]
        if symbol.kind == spec.STT_SECTION:
            return symbol._replace(value=section.address)
        return symbol._replace(value=section.address + section.size, size=0)  # a label after a bundle's end
