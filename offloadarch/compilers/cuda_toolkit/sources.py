"""Reads and rewrites the commands of nvcc."""

import re

from offloadarch.compilers.commands.arguments import without
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.compilers.cuda_toolkit import spelling
from offloadarch.core.compiler import FlagList, compilers
from offloadarch.core.target_id import TargetId

# The options that choose targets or outputs, with and without a value.
_REPLACED_OPTIONS = (*spelling.TARGET_OPTIONS, "-o", "--output-file", "-MF", "-MT", "-odir", "--keep-dir", "-Werror")
_REPLACED_FLAGS = re.compile(r"-c|--compile|-M(M?D|P)|--?keep|--?save-temps|-dlto|-dc|--device-c|-ptx|-fatbin")
# CUB and Thrust put the command's targets into their kernels' names, which must be the same for each target.
_PLAIN_NAMES = [
    "-DCUB_DISABLE_NAMESPACE_MAGIC",
    "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR",
    "-DTHRUST_DISABLE_ABI_NAMESPACE",
    "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
]


class NvccSource(GpuSource):
    @property
    def flag_list(self) -> FlagList:
        return compilers()["nvcc"].flag_lists[0]

    @property
    def is_gpu_code(self) -> bool:
        return (self.stated_language or self.suffix) == "cu"

    @property
    def set_up_flags(self) -> list[str]:
        return [word for word in self.compilation.arguments if word.startswith("-ccbin=")]

    def code_command(self, target: TargetId, output: str) -> list[str]:
        return [*self._command(target), "-cubin", "-o", output]

    def intermediate_command(self, target: TargetId, output: str) -> list[str]:
        return [*self._command(target), "-ptx", "-o", output]

    def preprocess_command(self, target: TargetId, output: str) -> list[str]:
        return [*self._command(target), "-E", "-o", output]

    def _command(self, target: TargetId) -> list[str]:
        arguments = self.compilation.arguments[len(self.compilation.compiler) :]
        command = [self.program, *without(arguments, _REPLACED_FLAGS, _REPLACED_OPTIONS)]
        if any(word in ("-dc", "--device-c") for word in self.compilation.arguments):
            command.append("-rdc=true")  # other sources may call this one's device functions, which must be kept
        return command + _PLAIN_NAMES + spelling.flags([target])
