"""Reads the kernels of a cubin. NVIDIA does not document the format; the tests hold this reader to cuobjdump.

Each function has a section of code. Its attributes, its shared memory and its constants are in further sections, which
point at that one. Its registers and its stack are in a section of attributes that all functions share.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator

from offloadarch.formats.device import kernels
from offloadarch.formats.device.kernels import OUTSIDE_KERNELS, CodeRange, Kernel, Launch, SymbolTable
from offloadarch.formats.hosts.elf import EM_CUDA, SHF_ALLOC, SHF_EXECINSTR, Section
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory

_WARP_SIZE = 32
_SHT_CUDA_INFO = 0x70000000
# Sections with this flag hold a second form of the same code, from which the driver may make code for other GPUs.
_SHF_SECOND_FORM = 0x10000000
_SYMBOL_IS_KERNEL = 0x10
# The low bits of a code section's `info` are the index of its symbol. Older cubins have the registers above them.
_SYMBOL_INDEX_BITS = 24

# An attribute of any other format has its value, if any, in its four bytes of header.
_EIFMT_SVAL = 4
# These have the names that cuobjdump prints.
_EIATTR_MAX_THREADS = 0x05
_EIATTR_REQNTID = 0x10
_EIATTR_FRAME_SIZE = 0x11
_EIATTR_MIN_STACK_SIZE = 0x12
_EIATTR_KPARAM_INFO = 0x17
_EIATTR_REGCOUNT = 0x2F
_EIATTR_CTA_PER_CLUSTER = 0x3D
_EIATTR_KPARAM_INFO_V2 = 0x45
# The stack size of a recursive kernel.
_UNKNOWN_SIZE = 0xFFFFFFFF

# CUB and Thrust launch their kernels as suits the target that the runtime reports for cub::EmptyKernel<void>.
# A project may wrap their namespaces in one of its own.
_CUB_PROBE = "11EmptyKernelIvEEvv"


def kernel_names(code: Region) -> set[str]:
    return _kernel_names(SymbolTable(kernels.open_elf(code, EM_CUDA, "a cubin")))


def _kernel_names(table: SymbolTable) -> set[str]:
    return {table.name(symbol) for symbol in table.symbols if symbol.other & _SYMBOL_IS_KERNEL and symbol.size}


def read(code: bytes) -> list[Kernel]:
    try:
        return _Cubin(code).read()
    except struct.error:
        raise Unreadable("it is corrupt: its kernels' attributes can't be decoded") from None


class _Cubin:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._elf = kernels.open_elf(in_memory(data), EM_CUDA, "a cubin")
        self._table = SymbolTable(self._elf)
        self._code: dict[int, Section] = {}
        # Names and sections, by the index of the code section that they belong to. The whole cubin's are under 0.
        self._parts: dict[int, list[tuple[bytes, Section]]] = defaultdict(list)
        for index, section in enumerate(self._elf.sections):
            if section.flags & _SHF_SECOND_FORM:
                continue
            if section.flags & SHF_EXECINSTR:
                self._code[index] = section
            elif section.flags & SHF_ALLOC or section.kind == _SHT_CUDA_INFO:
                self._parts[section.info].append((self._elf.name(section), section))
        # By attribute, and then by the index of a function's symbol.
        self._figures: dict[int, dict[int, int]] = defaultdict(dict)
        for attribute, value in self._attributes(0):
            if attribute in (_EIATTR_REGCOUNT, _EIATTR_MIN_STACK_SIZE, _EIATTR_FRAME_SIZE):
                function, figure = struct.unpack("<II", value)
                self._figures[attribute][function] = figure

    def read(self) -> list[Kernel]:
        found, functions = [], []
        for index, section in self._code.items():
            number = section.info & (1 << _SYMBOL_INDEX_BITS) - 1
            symbol = self._table.at(number)
            function = CodeRange(self._table.name(symbol), number, section.offset, section.size)
            if not function.symbol:
                raise Unreadable("it is corrupt: a function has no name")
            if symbol.other & _SYMBOL_IS_KERNEL:
                found.append(self._kernel(index, function))
            else:
                functions.append((function, index))
        if {kernel.name for kernel in found} != _kernel_names(self._table):
            raise Unreadable("it is corrupt: its symbols and its sections name different kernels")
        outside = self._outside_kernels(sorted(functions))
        wrappers = {kernel.name.partition("3cub")[0] for kernel in found if kernel.name.endswith(_CUB_PROBE)}
        of_cub = tuple(wrapper + namespace for wrapper in wrappers for namespace in ("3cub", "6thrust"))
        # Only a disassembler could tell which kernels use what is outside them, so all are taken to.
        for number, kernel in enumerate(found):
            digest = kernels.digest_of(kernel.digest, outside.digest)
            found[number] = kernel._replace(digest=digest, host_asks_the_code=kernel.name.startswith(of_cub))
        return [*found, outside]

    def _kernel(self, index: int, function: CodeRange) -> Kernel:
        code = kernels.bytes_of(self._data, self._code[index])
        kernels.check_instructions(function.symbol, code)
        registers = self._figures[_EIATTR_REGCOUNT].get(function.number) or self._code[index].info >> _SYMBOL_INDEX_BITS
        stack = self._figures[_EIATTR_MIN_STACK_SIZE].get(function.number, _UNKNOWN_SIZE)
        if stack == _UNKNOWN_SIZE:
            stack = self._figures[_EIATTR_FRAME_SIZE].get(function.number, 0)
        launch = self._launch(index)
        digest = kernels.digest_of(code, ascii([launch, registers, stack]).encode(), *self._contents(index))
        return Kernel(function.symbol, digest, len(code), launch, registers, stack_bytes=stack, ranges=(function,))

    def _launch(self, index: int) -> Launch:
        shapes: dict[int, tuple[int, ...]] = {}
        arguments = []
        for attribute, value in self._attributes(index):
            if attribute in (_EIATTR_MAX_THREADS, _EIATTR_REQNTID, _EIATTR_CTA_PER_CLUSTER):
                shapes[attribute] = struct.unpack("<III", value)
            elif attribute == _EIATTR_KPARAM_INFO:
                offset, bits = struct.unpack("<6xHI", value)
                arguments.append((offset, bits >> 18))
            elif attribute == _EIATTR_KPARAM_INFO_V2:
                arguments.append(struct.unpack("<6xHH2x", value))
        return Launch(
            block_limit=math.prod(shapes.get(_EIATTR_MAX_THREADS, (0,))),
            block_shape=shapes.get(_EIATTR_REQNTID, ()),
            cluster_shape=shapes.get(_EIATTR_CTA_PER_CLUSTER, ()),
            shared_bytes=sum(section.size for name, section in self._parts[index] if name.startswith(b".nv.shared.")),
            arguments=tuple(sorted(arguments)),
            wave_size=_WARP_SIZE,
        )

    def _outside_kernels(self, functions: list[tuple[CodeRange, int]]) -> Kernel:
        parts: list[bytes | memoryview] = [ascii(sorted(map(ascii, kernels.relocations(self._elf)))).encode()]
        parts += self._contents(0)
        for function, index in functions:
            parts += [function.symbol.encode(), kernels.bytes_of(self._data, self._code[index]), *self._contents(index)]
        ranges = tuple(function for function, _ in functions)
        return Kernel(
            OUTSIDE_KERNELS, kernels.digest_of(*parts), sum(function.size for function in ranges), ranges=ranges
        )

    def _contents(self, index: int) -> Iterator[bytes | memoryview]:
        """Yield the size and the bytes of the constants and variables of one function, or of the whole cubin."""
        for _, section in sorted(self._parts[index]):
            if section.flags & SHF_ALLOC:
                yield section.size.to_bytes(8, "little")
                yield kernels.bytes_of(self._data, section) if section.offset + section.size <= len(self._data) else b""

    def _attributes(self, index: int) -> Iterator[tuple[int, memoryview]]:
        """Yield those attributes of one function, or of the whole cubin, that have a value after their header."""
        for _, section in self._parts[index]:
            if section.kind != _SHT_CUDA_INFO:
                continue
            body = kernels.bytes_of(self._data, section)
            offset = 0
            while offset < len(body):
                form, attribute, size = struct.unpack_from("<BBH", body, offset)
                if not 1 <= form <= _EIFMT_SVAL:
                    raise Unreadable("it is corrupt: a kernel's attribute has no known format")
                offset += 4
                if form == _EIFMT_SVAL:
                    yield attribute, body[offset : offset + size]
                    offset += size
