"""Reads and disassembles the kernels in AMD's device code."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.kernels import CodeRange, Kernel, KernelReader
from offloadarch.formats.io.region import Region
from offloadarch.support import binary_tools
from offloadarch.vendors.amd.kernels import code_object

_MNEMONICS = {"matrix": r"^v_(s?mfma|s?wmma)", "dot": r"^v_(dual_)?dot", "FP8": r"fp8|bf8|f8f6f4"}


class AmdKernels:
    disassembler = "llvm-objdump"
    name_macros: tuple[str, ...] = ("__amdgcn_processor__", "__amdgcn_target_id__")
    target_symbols: tuple[str, ...] = ("__oclc_ISA_version",)

    def names(self, code: Region) -> set[str]:
        return code_object.kernel_names(code)

    def read(self, code: bytes) -> list[Kernel]:
        return code_object.read(code)

    def find_disassembler(self) -> str | None:
        rocm = os.environ.get("ROCM_PATH") or os.environ.get("HIP_PATH") or "/opt/rocm"
        return binary_tools.find_llvm_tool(self.disassembler, [os.path.join(rocm, "llvm", "bin")])

    def special_instructions(
        self, program: str, target: TargetId, code: bytes, ranges: Sequence[CodeRange]
    ) -> Iterator[tuple[CodeRange, str]]:
        by_heading = {f"{each.number:016x} <{each.symbol}>:\n": each for each in ranges}
        # The names are too long for a command line.
        options = binary_tools.response_file(sorted({f"--disassemble-symbols={each.symbol}" for each in ranges}))
        command = [program, "--no-show-raw-insn", "@options", "code"]
        current = None
        for line in binary_tools.output_lines(command, {"options": options, "code": code}):
            if line.endswith(">:\n"):
                current = by_heading.get(line)
            elif current and line.startswith("\t"):
                for instruction in line.split(" :: "):  # two instructions may be issued together
                    for kind in _kinds_of(instruction.lstrip().partition(" ")[0]):
                        yield current, kind


@cache
def _kinds_of(mnemonic: str) -> list[str]:
    return [kind for kind, pattern in _MNEMONICS.items() if re.search(pattern, mnemonic)]


PART: KernelReader = AmdKernels()
