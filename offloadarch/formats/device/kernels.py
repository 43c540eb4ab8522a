"""The records that describe the kernels of one image, and what the readers of both vendors share."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from offloadarch.formats.hosts.elf import ELFCLASS64, SHF_ALLOC, SHT_DYNSYM, SHT_RELA, SHT_SYMTAB, Elf, Section, Symbol
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import in_memory

# The name of the entry that stands for all of an image's code and data that is in no kernel.
OUTSIDE_KERNELS = "(functions and data outside kernels)"

_SHT_REL = 9
_RELOCATION_LAYOUTS = {_SHT_REL: "QII", SHT_RELA: "QIIq"}


class Launch(NamedTuple):
    """What host code has to agree with when it launches a kernel."""

    # The most threads in a block, or 0 if the kernel states no limit.
    block_limit: int = 0
    # The one shape that a block, or a cluster of blocks, must have. Empty if any will do.
    block_shape: tuple[int, ...] = ()
    cluster_shape: tuple[int, ...] = ()
    shared_bytes: int = 0
    # The offset and the size of each argument that the host passes.
    arguments: tuple[tuple[int, int], ...] = ()
    wave_size: int = 0


class Piece(NamedTuple):
    """A run of instructions that starts at a symbol, in the terms that a disassembler needs."""

    symbol: str
    # The symbol's address in an AMD code object, or its index in a cubin.
    number: int
    # Where the instructions lie in the image.
    offset: int
    size: int


class Kernel(NamedTuple):
    name: str
    # Equal digests mean equal instructions and an equal descriptor.
    digest: bytes
    # Of the instructions, in bytes.
    size: int
    launch: Launch = Launch()
    registers: int = 0
    scalar_registers: int = 0
    spilled_registers: int = 0
    # The memory that each thread needs for spills and local arrays.
    stack_bytes: int = 0
    pieces: tuple[Piece, ...] = ()


class SymbolTable:
    """An image's symbols with their whole names, which in C++ templates can be longer than any limit on a path."""

    def __init__(self, elf: Elf) -> None:
        tables = {section.kind: section for section in elf.sections}
        table = tables.get(SHT_SYMTAB) or tables.get(SHT_DYNSYM)
        if table is None:
            raise Unreadable("it has no table of symbols")
        self.symbols = list(elf.symbols(table))
        self._names = elf.strings(table.link)

    def name(self, symbol: Symbol) -> str:
        end = self._names.find(b"\0", symbol.name_at)
        if end < 0:
            raise Unreadable("it is corrupt: a symbol's name lies outside the table of names")
        return self._names[symbol.name_at : end].decode(errors="replace")

    def at(self, index: int) -> Symbol:
        if index >= len(self.symbols):
            raise Unreadable("it is corrupt: it refers to a symbol that it does not have")
        return self.symbols[index]


def open_elf(data: bytes, machine: int, what: str) -> Elf:
    if not data.startswith(b"\x7fELF"):
        raise Unreadable(f"it is not {what}")
    elf = Elf(in_memory(data))
    if elf.machine != machine or elf.elf_class != ELFCLASS64 or elf.order != "<":
        raise Unreadable(f"it is not {what}")
    return elf


def bytes_of(data: bytes, section: Section) -> memoryview:
    if section.stored_size and section.offset + section.size > len(data):
        raise Unreadable("it is truncated or corrupt: a section ends after the file does")
    return memoryview(data)[section.offset : section.offset + section.stored_size]


def relocations(elf: Elf) -> Iterator[tuple[object, ...]]:
    """Yield what the loader or the linker will patch into the image's code and data, with symbols by name."""
    tables: dict[int, tuple[list[Symbol], bytes]] = {}
    for section in elf.sections:
        if section.kind not in _RELOCATION_LAYOUTS or not section.size:
            continue
        if max(section.info, section.link) >= len(elf.sections):
            raise Unreadable("it is corrupt: its relocations refer to a section that it does not have")
        if section.info and not elf.sections[section.info].flags & SHF_ALLOC:
            continue  # debug information
        if section.link not in tables:
            table = elf.sections[section.link]
            tables[section.link] = list(elf.symbols(table)), elf.strings(table.link)
        symbols, names = tables[section.link]
        for offset, kind, index, *addend in elf.records(section, _RELOCATION_LAYOUTS[section.kind]):
            if index >= len(symbols):
                raise Unreadable("it is corrupt: it refers to a symbol that it does not have")
            start = symbols[index].name_at
            yield offset, kind, names[start : names.find(b"\0", start)], *addend


def digest_of(*parts: bytes | memoryview) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.digest()


def check_instructions(name: str, code: memoryview) -> None:
    """Refuse a kernel that ends in zeros, as damage leaves it. Real code ends with an instruction."""
    if not any(code[-16:]):
        raise Unreadable(f"it is corrupt: the code of {name[:80]} is empty or ends in zeros")
