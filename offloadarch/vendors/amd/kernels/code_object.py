"""Reads the kernels of an AMD code object of version 3 or later, as LLVM's AMDGPUUsage describes it.

Each kernel has an entry in a MessagePack note, a descriptor under the symbol NAME.kd, and code under the symbol NAME.
"""

import re
import struct
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from offloadarch.formats.device import kernels
from offloadarch.formats.device.kernels import OUTSIDE_KERNELS, CodeRange, Kernel, Launch, SymbolTable
from offloadarch.formats.hosts import elf
from offloadarch.formats.hosts.elf import Section, Symbol
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory

_STT_OBJECT = 1
_NT_AMDGPU_METADATA = 32
_DESCRIPTOR_BYTES = 64
# Where a descriptor holds the distance to its code, which depends only on the layout of the file.
_ENTRY_OFFSET = slice(16, 24)
# What the compiler and the linker put between functions: s_nop, s_code_end and zeros.
_PADDING_WORDS = {b"\x00\x00\x80\xbf", b"\x00\x00\x9f\xbf", bytes(4)}
# s_getpc_b64, in the encodings of gfx9, gfx10 and later ones. Code finds all else in its file by adding to that.
_GET_PC = re.compile(rb"\x00[\x1c\x1f\x47][\x80-\xff]\xbe")
# clang names this variable after the compiler's command line.
_UNIT_ID_PREFIX = "__hip_cuid_"


def kernel_names(code: Region) -> set[str]:
    file = kernels.open_elf(code, elf.EM_AMDGPU, "AMD machine code")
    if not file.abi_version:
        raise Unreadable("it is older than code object version 3")
    table = SymbolTable(file)
    return {name.removesuffix(".kd") for name in map(table.name, table.symbols) if name.endswith(".kd")}


def read(code: bytes) -> list[Kernel]:
    import msgpack  # type: ignore[import-untyped]  # a build, which asks only for names, may not have it

    code_object = _CodeObject(code)
    try:
        entries = [entry for note in code_object.metadata() for entry in msgpack.unpackb(note)["amdhsa.kernels"]]
        found = [code_object.kernel(entry) for entry in entries]
    except (ValueError, TypeError, KeyError, AttributeError, struct.error, msgpack.UnpackException):
        raise Unreadable("it is corrupt: its kernels' metadata can't be decoded") from None
    for name in code_object.names - {kernel.name for kernel in found}:
        raise Unreadable(f"it is corrupt: it lacks the metadata of {name[:80]}")
    return code_object.with_outside(found)


class _CodeObject:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._elf = kernels.open_elf(in_memory(data), elf.EM_AMDGPU, "AMD machine code")
        table = SymbolTable(self._elf)
        self._by_name: dict[str, Symbol] = {}
        # For each section: the address and the name of its symbols, in order.
        self._labels: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for symbol in table.symbols:
            if 0 < symbol.section < len(self._elf.sections) and symbol.kind != elf.STT_SECTION:
                name = table.name(symbol)
                self._by_name[name] = symbol
                self._labels[symbol.section].append((symbol.value, name))
        for labels in self._labels.values():
            labels.sort()
        # For each section: the ranges of addresses that belong to the kernels read so far.
        self._taken: dict[int, list[range]] = defaultdict(list)
        # The address of each kernel that may read or call something outside it.
        self._reaching_out: dict[str, int] = {}
        self.names = {name.removesuffix(".kd") for name in self._by_name if name.endswith(".kd")}
        self._entry_points = sorted((each.section, each.value) for each in map(self._by_name.get, self.names) if each)

    def metadata(self) -> list[memoryview]:
        """Return the notes on kernels. A file that was linked from assembly has one for each of its parts."""
        notes = [note for each in self._elf.sections if each.kind == elf.SHT_NOTE for note in self._notes(each)]
        if not notes:
            raise Unreadable("it has no metadata on its kernels: it is damaged, or older than code object version 3")
        return notes

    def _notes(self, section: Section) -> Iterator[memoryview]:
        body = kernels.bytes_of(self._data, section)
        offset = 0
        while offset < len(body):
            name_size, size, kind = struct.unpack_from("<III", body, offset)
            start = offset + 12 + _whole_words(name_size)
            if kind == _NT_AMDGPU_METADATA:
                yield body[start : start + size]
            offset = start + _whole_words(size)

    def kernel(self, entry: dict[str, Any]) -> Kernel:
        name = entry[".symbol"].removesuffix(".kd")
        if name not in self._by_name or entry[".symbol"] not in self._by_name:
            raise Unreadable(f"it is corrupt: it lacks the code or the descriptor of {name[:80]}")
        start = self._by_name[name]
        addresses = self._extent(start)
        code = self._take(start.section, addresses)
        kernels.check_instructions(name, code)
        if _GET_PC.search(code) or entry.get(".uses_dynamic_stack"):  # a call through a pointer needs such a stack
            self._reaching_out[name] = start.value

        place = self._by_name[entry[".symbol"]]
        descriptor = bytearray(self._take(place.section, range(place.value, place.value + _DESCRIPTOR_BYTES)))
        del descriptor[_ENTRY_OFFSET]
        if not any(descriptor):
            raise Unreadable(f"it is corrupt: the descriptor of {name[:80]} is zeros")
        return Kernel(
            name,
            kernels.digest_of(code, bytes(descriptor)),
            len(code),
            _launch(entry),
            registers=int(entry[".vgpr_count"]),
            scalar_registers=int(entry[".sgpr_count"]),
            spilled_registers=int(entry.get(".vgpr_spill_count", 0)) + int(entry.get(".sgpr_spill_count", 0)),
            stack_bytes=int(entry[".private_segment_fixed_size"]),
            ranges=self._ranges(start.section, addresses),
        )

    def with_outside(self, found: list[Kernel]) -> list[Kernel]:
        """Add an entry for the functions and data that are left, and make it count for kernels that may use them."""
        parts: list[bytes | memoryview] = []
        ranges: list[CodeRange] = []
        variables = sorted(self._variables())
        starts = [self._by_name[name].value for name, _, _ in variables]
        code_size = 0
        for index, section in enumerate(self._elf.sections):
            if section.kind != elf.SHT_PROGBITS or not section.flags & elf.SHF_ALLOC:
                continue
            for addresses in filter(None, (self._without_padding(index, gap) for gap in self._gaps(index))):
                parts.append(self._bytes(index, addresses))
                starts.append(addresses.start)
                if section.flags & elf.SHF_EXECINSTR:
                    ranges += self._ranges(index, addresses)
                    code_size += len(addresses)
        digest = kernels.digest_of(ascii([variables, list(kernels.relocations(self._elf))]).encode(), *parts)

        # Equal instructions use the same things only if those lie at the same distances.
        layout = kernels.digest_of(ascii([start - starts[0] for start in starts]).encode())
        for number, kernel in enumerate(found):
            if kernel.name in self._reaching_out and starts:
                distance = str(self._reaching_out[kernel.name] - starts[0]).encode()
                found[number] = kernel._replace(digest=kernels.digest_of(kernel.digest, digest, layout, distance))
        return [*found, Kernel(OUTSIDE_KERNELS, digest, code_size, ranges=tuple(ranges))]

    def _variables(self) -> Iterator[tuple[str, int, bytes]]:
        for name, symbol in self._by_name.items():
            if symbol.kind == _STT_OBJECT and not name.endswith(".kd") and not name.startswith(_UNIT_ID_PREFIX):
                is_stored = self._elf.sections[symbol.section].kind != elf.SHT_NOBITS
                addresses = range(symbol.value, symbol.value + symbol.size)
                yield name, symbol.size, kernels.digest_of(self._bytes(symbol.section, addresses)) if is_stored else b""

    def _extent(self, start: Symbol) -> range:
        """Return a kernel's addresses. One that was written in assembly may have no size, and ends at the next."""
        if start.size:
            return range(start.value, start.value + start.size)
        section = self._elf.sections[start.section]
        end = section.address + section.size
        position = bisect_right(self._entry_points, (start.section, start.value))
        if position < len(self._entry_points) and self._entry_points[position][0] == start.section:
            end = self._entry_points[position][1]
        return range(start.value, self._without_padding(start.section, range(start.value, end)).stop)

    def _take(self, index: int, addresses: range) -> memoryview:
        self._taken[index].append(addresses)
        return self._bytes(index, addresses)

    def _bytes(self, index: int, addresses: range) -> memoryview:
        section = self._elf.sections[index]
        start, stop = addresses.start - section.address, addresses.stop - section.address
        if start < 0 or stop > section.stored_size:
            raise Unreadable("it is corrupt: a symbol lies outside its section")
        return kernels.bytes_of(self._data, section)[start:stop]

    def _gaps(self, index: int) -> Iterator[range]:
        section = self._elf.sections[index]
        position = section.address
        for taken in sorted(self._taken[index], key=lambda addresses: addresses.start):
            if taken.start > position:
                yield range(position, taken.start)
            position = max(position, taken.stop)
        yield range(position, section.address + section.size)

    def _without_padding(self, index: int, addresses: range) -> range:
        body = bytes(self._bytes(index, addresses))
        start, stop = 0, len(body)
        while stop - start >= 4 and body[stop - 4 : stop] in _PADDING_WORDS:
            stop -= 4
        while stop - start >= 4 and body[start : start + 4] in _PADDING_WORDS:
            start += 4
        return range(addresses.start + start, addresses.start + stop)

    def _ranges(self, index: int, addresses: range) -> tuple[CodeRange, ...]:
        """Split code at its symbols. Assembly has one for each label, and a disassembler stops at each."""
        section = self._elf.sections[index]
        labels = self._labels[index]
        inside = labels[bisect_left(labels, (addresses.start, "")) : bisect_left(labels, (addresses.stop, ""))]
        ends = [*(address for address, _ in inside[1:]), addresses.stop]
        return tuple(
            CodeRange(name, address, section.offset + address - section.address, end - address)
            for (address, name), end in zip(inside, ends, strict=False)
        )


def _launch(entry: dict[str, Any]) -> Launch:
    # The runtime fills in the hidden arguments by itself, from this same metadata.
    arguments = [argument for argument in entry.get(".args", ()) if not argument[".value_kind"].startswith("hidden_")]
    return Launch(
        block_limit=int(entry[".max_flat_workgroup_size"]),
        block_shape=tuple(map(int, entry.get(".reqd_workgroup_size", ()))),
        cluster_shape=tuple(map(int, entry.get(".cluster_dims", ()))),
        shared_bytes=int(entry[".group_segment_fixed_size"]),
        arguments=tuple((int(argument[".offset"]), int(argument[".size"])) for argument in arguments),
        wave_size=int(entry[".wavefront_size"]),
    )


def _whole_words(size: int) -> int:
    return (size + 3) // 4 * 4
