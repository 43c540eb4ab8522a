"""Reads and disassembles the kernels in NVIDIA's device code."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from offloadarch.core.target_id import TargetId, facts
from offloadarch.formats.device.kernels import CodeRange, KernelReader
from offloadarch.support import binary_tools
from offloadarch.vendors.nvidia.kernels import cubin

# HFMA2.MMA is a plain multiply-add, despite its name.
_KINDS = {"matrix": r"^[A-Z]*MMA(\.|$)", "dot": r"^IDP(\.|$)", "FP8": r"\.E4M3|\.E5M2"}
_SECTION = re.compile(r"\s*\.section\s+\.text\.([^,\s]+)")
_INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(?:\{\s*)?(?:@\S+\s+)?([A-Z][\w.]*)")
# From this processor on, instructions have 16 bytes, of which the first 12 bits are the opcode.
_FIRST_WITH_FIXED_OPCODES = (7, 0)
_OPCODE_MASK = 0xFFF
# From this one on, the instruction that packs floats may make FP8, which only a suffix shows.
_FIRST_WITH_FP8 = (8, 9)


class NvidiaKernels:
    disassembler = "nvdisasm"
    name_macros: tuple[str, ...] = ()
    target_symbols: tuple[str, ...] = ("__nvvm_reflect",)
    kinds: Mapping[str, str] = _KINDS
    names = staticmethod(cubin.kernel_names)
    read = staticmethod(cubin.read)

    def __init__(self) -> None:
        # For each target: the opcodes that have been disassembled, and are of none of the kinds.
        self._ordinary: dict[TargetId, set[int]] = defaultdict(set)

    def find_disassembler(self) -> str | None:
        beside = [os.path.dirname(os.path.realpath(path)) for path in map(shutil.which, ("cuobjdump", "nvcc")) if path]
        return shutil.which(self.disassembler, path=os.pathsep.join([*os.get_exec_path(), *beside]))

    def disassemble(
        self, program: str, target: TargetId, code: bytes, ranges: Sequence[CodeRange]
    ) -> Iterator[tuple[CodeRange, str]]:
        """nvdisasm is slow, so a function is passed over if all its opcodes have already been seen to be ordinary."""
        has_opcodes = facts(target).version >= _FIRST_WITH_FIXED_OPCODES
        ordinary = self._ordinary[target]
        by_name = {each.symbol: each for each in ranges if not (has_opcodes and _opcodes(code, each) <= ordinary)}
        if not by_name:
            return
        indexes = ",".join(str(each.number) for each in by_name.values())
        command = [program, "--print-code", "--no-dataflow", "--cuda-function-index", indexes, "code"]
        current = None
        for line in binary_tools.output_lines(command, {"code": code}):
            if current and (instruction := _INSTRUCTION.match(line)):
                if has_opcodes and _is_ordinary(target, instruction[2]):
                    start = current.offset + int(instruction[1], 16)
                    ordinary.add(int.from_bytes(code[start : start + 2], "little") & _OPCODE_MASK)
                yield current, instruction[2]
            elif section := _SECTION.match(line):
                current = by_name.get(section[1])


@cache
def _is_ordinary(target: TargetId, mnemonic: str) -> bool:
    """Return whether no instruction with this one's opcode is of one of the kinds."""
    if mnemonic.startswith("F2FP"):
        return facts(target).version < _FIRST_WITH_FP8
    return not any(re.search(pattern, mnemonic) for pattern in _KINDS.values())


def _opcodes(code: bytes, function: CodeRange) -> set[int]:
    instructions = memoryview(code)[function.offset : function.offset + function.size // 16 * 16]
    return {first_word & _OPCODE_MASK for first_word in set(instructions.cast("H")[::8])}


PART: KernelReader = NvidiaKernels()
