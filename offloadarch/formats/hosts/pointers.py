"""Where the pointers in an ELF file's data will lead once the file is linked and loaded."""

from collections.abc import Iterator
from typing import NamedTuple

from offloadarch.formats.hosts.elf import ELFCLASS64, EM_AARCH64, EM_X86_64, ET_REL, SHF_ALLOC, SHT_RELA, Elf, Section

RELOCATION_LAYOUT = "QQq"
RELOCATION_BYTES = 24

# The relocation that adds the load address to its addend, by machine.
_RELATIVE = {EM_X86_64: 8, EM_AARCH64: 1027}


class Relocation(NamedTuple):
    # An address in a linked file. In an object, an offset in the section that the table is for.
    place: int
    symbol: int
    kind: int
    addend: int
    # Where the relocation itself is in the file.
    record_offset: int


def is_understood(elf: Elf) -> bool:
    return elf.machine in _RELATIVE and elf.elf_class == ELFCLASS64 and elf.order == "<"


def is_relative(elf: Elf, relocation: Relocation) -> bool:
    return relocation.kind == _RELATIVE[elf.machine]


def relocations(elf: Elf, table: Section, addends: range | None = None) -> Iterator[Relocation]:
    """Yield the relocations in a table, or only those with an addend in the given range."""
    for index, (place, info, addend) in enumerate(elf.records(table, RELOCATION_LAYOUT)):
        if addends is None or addend in addends:
            yield Relocation(place, info >> 32, info & 0xFFFFFFFF, addend, table.offset + index * RELOCATION_BYTES)


def file_offsets_pointed_at(elf: Elf, holder: Section, places: list[int]) -> dict[int, int]:
    """Return the offset in the file that each pointer leads to, by the pointer's own offset in its section.

    A pointer to a symbol that another file may define is left out.
    """
    if elf.kind == ET_REL:
        return _in_object(elf, holder, set(places))
    body = elf.body(holder)
    # In a program with fixed addresses, and with RELR relocations, the value stands in the pointer itself.
    values = {holder.address + place: body.unpack(place, "<Q", "a pointer")[0] for place in places}
    for table in elf.sections:
        if table.kind == SHT_RELA and table.flags & SHF_ALLOC:
            for address, _, addend in elf.records(table, RELOCATION_LAYOUT):
                if address in values:
                    values[address] = addend
    loaded = [section for section in elf.sections if section.flags & SHF_ALLOC]
    return {
        address - holder.address: section.offset + value - section.address
        for address, value in values.items()
        for section in loaded
        if section.address <= value < section.address + section.stored_size
    }


def _in_object(elf: Elf, holder: Section, places: set[int]) -> dict[int, int]:
    found = {}
    holder_index = elf.sections.index(holder)
    for table in elf.sections:
        if table.kind != SHT_RELA or table.info != holder_index or table.link >= len(elf.sections):
            continue
        symbols = list(elf.symbols(elf.sections[table.link]))
        for relocation in relocations(elf, table):
            if relocation.place in places and relocation.symbol < len(symbols):
                symbol = symbols[relocation.symbol]
                if 0 < symbol.section < len(elf.sections):
                    found[relocation.place] = elf.sections[symbol.section].offset + symbol.value + relocation.addend
    return found
