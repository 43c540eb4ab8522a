"""Finds what refers to the bundles in an ELF file, and so which of them may move.

A compiler's bundle is reached only through its wrapper. Any other use is one that we do not understand, and which may
depend on the bundle's address or its size. So is a bundle with no wrapper: code may reach it without a relocation.
"""

import bisect
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from offloadarch.formats.device import readers
from offloadarch.formats.hosts import elf as spec
from offloadarch.formats.hosts import pointers
from offloadarch.formats.hosts.elf import Elf, Section, Symbol
from offloadarch.formats.model import Bundle
from offloadarch.formats.rewriting.pieces import CannotRewrite

_SYMBOL_BYTES = 24
_ADDEND_AT = 16
_LOCAL_BINDING = 0


class Field(NamedTuple):
    """Eight bytes of the file that hold a bundle's address, or its offset in its section."""

    offset: int
    value: int


class SymbolRecord(NamedTuple):
    offset: int
    symbol: Symbol
    # The bundle that it stands at the start of, if any.
    bundle: int | None


class References:
    """The references to some bundles. Each bundle goes by its offset in the file."""

    def __init__(self, elf: Elf, section_indexes: Collection[int], bundles: Sequence[Bundle]) -> None:
        self.fields: dict[int, list[Field]] = defaultdict(list)
        # The symbols in the bundles' sections, but for those that are exported.
        self.symbols: list[SymbolRecord] = []
        self._elf = elf
        self._sections = {index: elf.sections[index] for index in section_indexes}
        self._spans = sorted(bundle.span for bundle in bundles)
        self._starts = [span.offset for span in self._spans]
        self._wrapper_pointers = wrapper_pointers(elf)
        self._wrapped: set[int] = set()
        self._used_otherwise: set[int] = set()
        self._find_symbols()
        if elf.kind == spec.ET_REL:
            self._find_in_object()
        else:
            self._find_in_linked_file()

    def may_move(self, bundle: Bundle) -> bool:
        return bundle.span.offset in self._wrapped and bundle.span.offset not in self._used_otherwise

    def _find_symbols(self) -> None:
        for table in self._elf.sections:
            if table.kind in (spec.SHT_SYMTAB, spec.SHT_DYNSYM):
                for number, symbol in self._symbols_in_our_sections(table).items():
                    self._note_symbol(table, number, symbol)

    def _symbols_in_our_sections(self, table: Section) -> dict[int, Symbol]:
        records = enumerate(self._elf.records(table, spec.SYMBOL_LAYOUTS[spec.ELFCLASS64]))
        return {number: Symbol(*fields) for number, fields in records if fields[3] in self._sections}

    def _note_symbol(self, table: Section, number: int, symbol: Symbol) -> None:
        target = self._offset_of(symbol)
        bundle = None if symbol.kind == spec.STT_SECTION else self._bundle_at(target)
        if table.kind == spec.SHT_DYNSYM:
            self._note_other_use(target)
            return
        is_for_other_objects = self._elf.kind == spec.ET_REL and symbol.info >> 4 != _LOCAL_BINDING
        if is_for_other_objects or bundle not in (None, target):
            self._note_other_use(target)
        else:
            self.symbols.append(SymbolRecord(table.offset + number * _SYMBOL_BYTES, symbol, bundle))

    def _find_in_object(self) -> None:
        elf = self._elf
        symbols = {
            index: self._symbols_in_our_sections(table)
            for index, table in enumerate(elf.sections)
            if table.kind == spec.SHT_SYMTAB
        }
        for table in elf.sections:
            if table.kind != spec.SHT_RELA:
                continue
            if table.info in self._sections or table.info >= len(elf.sections) or table.link not in symbols:
                raise CannotRewrite("its relocations are not the usual ones")
            for relocation in pointers.relocations(elf, table):
                if relocation.symbol in symbols[table.link]:
                    self._note_in_object(relocation, symbols[table.link][relocation.symbol], elf.sections[table.info])

    def _note_in_object(self, relocation: pointers.Relocation, symbol: Symbol, holder: Section) -> None:
        target = self._offset_of(symbol) + relocation.addend
        if holder.offset + relocation.place in self._wrapper_pointers:
            self._wrapped.add(target)
        elif holder.flags & spec.SHF_ALLOC:  # as opposed to debug information
            # The addend of a relocation in code is a few bytes off, so its target is not known exactly.
            raise CannotRewrite("its host code refers to its device code directly")
        if symbol.kind == spec.STT_SECTION:
            self.fields[target].append(Field(relocation.record_offset + _ADDEND_AT, relocation.addend))
        elif relocation.addend:
            self._note_other_use(self._offset_of(symbol))
            self._note_other_use(target)

    def _find_in_linked_file(self) -> None:
        elf = self._elf
        for place in self._wrapper_pointers:
            # It holds the address itself in a program with fixed addresses, and with RELR relocations.
            (address,) = elf.region.unpack(place, "<q", "a wrapper")
            self._note_address(address, place, is_wrapper=True)
        wrapper_addresses = set(self._wrapper_pointers.values())
        low = min(section.address for section in self._sections.values())
        high = max(section.address + section.size for section in self._sections.values())
        for table in elf.sections:
            if table.kind == spec.SHT_RELA and table.flags & spec.SHF_ALLOC:
                for relocation in pointers.relocations(elf, table, range(low, high)):
                    if pointers.is_relative(elf, relocation):
                        is_wrapper = relocation.place in wrapper_addresses
                        self._note_address(relocation.addend, relocation.record_offset + _ADDEND_AT, is_wrapper)
        if elf.kind == spec.ET_EXEC or any(section.kind == spec.SHT_RELR for section in elf.sections):
            self._search_data_for_addresses()

    def _note_address(self, address: int, field_offset: int, is_wrapper: bool) -> None:
        for section in self._sections.values():
            if section.address <= address < section.address + section.size:
                target = section.offset + address - section.address
                if is_wrapper and self._bundle_at(target) == target:
                    self._wrapped.add(target)
                    self.fields[target].append(Field(field_offset, address))
                else:
                    self._note_other_use(target)

    def _search_data_for_addresses(self) -> None:
        """Look for pointers that have no relocation of their own to find them by. A chance match does no harm."""
        addresses = {
            section.address + start - section.offset: start
            for section in self._sections.values()
            for start in self._starts
            if section.offset <= start < section.offset + section.size
        }
        for index, section in enumerate(self._elf.sections):
            is_ours = index in self._sections or bool(_wrapper_places(self._elf, section))
            if section.is_loaded_data and section.alignment >= 8 and not is_ours:
                for chunk in self._elf.body(section).chunks():
                    words = memoryview(chunk)[: len(chunk) // 8 * 8].cast("Q")
                    self._used_otherwise.update(addresses[word] for word in addresses.keys() & words)

    def _note_other_use(self, offset: int) -> None:
        bundle = self._bundle_at(offset)
        if bundle is None:
            raise CannotRewrite("something refers to a place between its bundles")
        self._used_otherwise.add(bundle)

    def _bundle_at(self, offset: int) -> int | None:
        index = bisect.bisect_right(self._starts, offset) - 1
        return self._starts[index] if index >= 0 and offset < self._spans[index].end else None

    def _offset_of(self, symbol: Symbol) -> int:
        section = self._sections[symbol.section]
        return section.offset + symbol.value - (0 if self._elf.kind == spec.ET_REL else section.address)


def wrapper_pointers(elf: Elf) -> dict[int, int]:
    """Return the address of each wrapper's pointer, by its offset in the file."""
    return {
        section.offset + place: section.address + place
        for section in elf.sections
        for place in _wrapper_places(elf, section)
    }


def wrapper_targets(elf: Elf) -> list[int | None]:
    """Return the offset in the file that each wrapper points at, in the order of the wrappers."""
    targets: list[int | None] = []
    for section in elf.sections:
        if places := _wrapper_places(elf, section):
            targets += map(pointers.file_offsets_pointed_at(elf, section, places).get, places)
    return targets


def _wrapper_places(elf: Elf, section: Section) -> list[int]:
    for table in readers.wrapper_tables():
        if section.kind == spec.SHT_PROGBITS and elf.name(section) == table.section.encode():
            return table.pointer_offsets(elf.body(section))
    return []
