"""The protocol of a vendor's `kernels` part, the records that it returns, and what its readers share."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from offloadarch.core import plugins
from offloadarch.core.target_id import TargetId
from offloadarch.formats.hosts.elf import SHF_ALLOC, SHT_DYNSYM, SHT_REL, SHT_RELA, SHT_SYMTAB, Elf, Section, Symbol
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

# The name of the entry that stands for all of an image's code and data that is in no kernel.
OUTSIDE_KERNELS = "(functions and data outside kernels)"

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\2\1"
_RELOCATION_LAYOUTS = {SHT_REL: "QII", SHT_RELA: "QIIq"}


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


class CodeRange(NamedTuple):
    """A run of instructions that starts at a symbol, in the terms that a disassembler needs."""

    symbol: str
    # What tells the symbol from others of its name, such as its address.
    number: int
    # Where the instructions lie in the image.
    offset: int
    size: int


class Kernel(NamedTuple):
    name: str
    # Equal digests mean that the instructions, the descriptor and all that the kernel reads and calls are equal.
    digest: bytes
    # Of the instructions, in bytes.
    size: int
    launch: Launch = Launch()
    registers: int = 0
    scalar_registers: int = 0
    spilled_registers: int = 0
    # The memory that each thread needs for spills and local arrays.
    stack_bytes: int = 0
    ranges: tuple[CodeRange, ...] = ()
    # Its host code asks which target the loaded code was built for, and launches it to suit.
    host_asks_the_code: bool = False


class KernelReader(Protocol):
    """Reads a vendor's machine code. Code that is damaged, or is no machine code, raises Unreadable."""

    # The name of the program that disassembles the code.
    disassembler: str
    # The kinds of instruction that are costly to lose, such as "matrix", each with a pattern for its mnemonics.
    kinds: Mapping[str, str]
    # The macros through which device code can read its processor's name.
    name_macros: tuple[str, ...]
    # The symbols through which it can learn its target, whose values are filled in after the source is compiled.
    target_symbols: tuple[str, ...]

    def names(self, code: Region) -> set[str]:
        """Return the symbols of the kernels. A build calls this, so it needs only the standard library."""

    def read(self, code: bytes) -> list[Kernel]:
        """Return the kernels, and last an entry for everything outside them."""

    def find_disassembler(self) -> str | None: ...

    def disassemble(
        self, program: str, target: TargetId, code: bytes, ranges: Sequence[CodeRange]
    ) -> Iterator[tuple[CodeRange, str]]:
        """Yield the range and the mnemonic of each instruction that may be of one of the kinds. Raises ToolFailed."""


def reader_of(vendor: str) -> KernelReader | None:
    reader: KernelReader | None = plugins.vendor_part(vendor, "kernels")
    return reader


class SymbolTable:
    """An image's symbols with their whole names, which in C++ templates can be longer than any limit on a path."""

    def __init__(self, elf: Elf, table: Section | None = None) -> None:
        tables = {section.kind: section for section in elf.sections}
        table = table or tables.get(SHT_SYMTAB) or tables.get(SHT_DYNSYM)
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


def open_elf(code: Region, machine: int, what: str) -> Elf:
    elf = Elf(code) if code.peek(0, len(_ELF_64_LITTLE_ENDIAN)) == _ELF_64_LITTLE_ENDIAN else None
    if elf is None or elf.machine != machine:
        raise Unreadable(f"it is not {what}")
    return elf


def bytes_of(data: bytes, section: Section) -> memoryview:
    if section.stored_size and section.offset + section.size > len(data):
        raise Unreadable("it is truncated or corrupt: a section ends after the file does")
    return memoryview(data)[section.offset : section.offset + section.stored_size]


def relocations(elf: Elf) -> Iterator[tuple[object, ...]]:
    """Yield what the loader or the linker will patch into the image's code and data, with symbols by name."""
    tables: dict[int, SymbolTable] = {}
    for section in elf.sections:
        if section.kind not in _RELOCATION_LAYOUTS or not section.size:
            continue
        if max(section.info, section.link) >= len(elf.sections):
            raise Unreadable("it is corrupt: its relocations refer to a section that it does not have")
        if section.info and not elf.sections[section.info].flags & SHF_ALLOC:
            continue  # debug information
        if section.link not in tables:
            tables[section.link] = SymbolTable(elf, elf.sections[section.link])
        table = tables[section.link]
        for offset, kind, index, *addend in elf.records(section, _RELOCATION_LAYOUTS[section.kind]):
            yield offset, kind, table.name(table.at(index)), *addend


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
