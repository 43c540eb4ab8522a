"""Reads and disassembles the kernels in AMD's device code."""

import os
from collections.abc import Iterator, Mapping, Sequence

from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.kernels import CodeRange, KernelReader
from offloadarch.support import binary_tools
from offloadarch.vendors.amd.kernels import code_object


class AmdKernels:
    disassembler = "llvm-objdump"
    name_macros: tuple[str, ...] = ("__amdgcn_processor__", "__amdgcn_target_id__")
    target_symbols: tuple[str, ...] = ("__oclc_ISA_version",)
    kinds: Mapping[str, str] = {"matrix": r"^v_(s?mfma|s?wmma)", "dot": r"^v_(dual_)?dot", "FP8": r"fp8|bf8|f8f6f4"}
    names = staticmethod(code_object.kernel_names)
    read = staticmethod(code_object.read)

    def find_disassembler(self) -> str | None:
        rocm = os.environ.get("ROCM_PATH") or os.environ.get("HIP_PATH") or "/opt/rocm"
        return binary_tools.find_llvm_tool(self.disassembler, [os.path.join(rocm, "llvm", "bin")])

    def disassemble(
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
                    yield current, instruction.lstrip().partition(" ")[0]


PART: KernelReader = AmdKernels()
