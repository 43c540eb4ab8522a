"""nvcc, which builds CUDA."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from offloadarch.compilers.cuda_toolkit import spelling
from offloadarch.core.compiler import Banner, CodeObjectMaker, Compiler, CompressionFlags, FlagList, Invocation, Refusal
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version

if TYPE_CHECKING:
    from offloadarch.compilers.commands.compile_commands import Compilation
    from offloadarch.compilers.commands.gpu_sources import GpuSource

_FIRST_WITH_MODES = (12, 8)
# The mode `size` uses zstd, which older drivers can't read. The mode `speed` uses LZ4, which all can.
_FIRST_DRIVER_WITH_ZSTD = (12, 4)


class _NvccFlags(FlagList):
    name = "nvcc_flags"
    model = "cuda"
    cmake_id = "NVIDIA"

    def flags(self, targets: Sequence[TargetId]) -> list[str]:
        return spelling.flags(targets)

    def targets_after(self, arguments: Sequence[str], given: Collection[TargetId] = ()) -> set[TargetId]:
        return spelling.named_targets([*self.flags(sorted(given)), *arguments])

    def refusals(self, invocation: Invocation, targets: Sequence[TargetId]) -> Mapping[TargetId, Refusal]:
        from offloadarch.compilers.cuda_toolkit.probe import NvccProbe

        return NvccProbe(invocation).refusals(targets)

    def meaning(self, invocation: Invocation, word: str) -> list[TargetId]:
        from offloadarch.compilers.cuda_toolkit.probe import NvccProbe

        return NvccProbe(invocation).meaning(word)

    def compression(self, invocations: Sequence[Invocation], oldest: Version | None) -> CompressionFlags:
        release = min((invocation.banner.release for invocation in invocations), default=None)
        return CompressionFlags(compression_flags(release, oldest))


class _NvccMaker(CodeObjectMaker):
    model = "cuda"

    def form(self, target: TargetId) -> tuple[TargetId, str]:
        return target, ".ptx" if target.ptx else ".cubin"

    def arguments(self, target: TargetId, flags: Sequence[str], compression: Mapping[str, Sequence[str]]) -> list[str]:
        # Relocatable code must be linked before it can be loaded.
        own = [*spelling.flags([target]), "-ptx" if target.ptx else "-cubin", "-rdc=false"]
        files = ["-MD", "-MF", "@DEPFILE@", "-x", "cu", "@INPUT@", "-o", "@OUTPUT@"]
        return ["-forward-unknown-to-host-compiler", *flags, *own, *files]


def compression_flags(nvcc: Version | None, oldest_cuda: Version | None) -> tuple[str, ...]:
    """Return nvcc's flags, given its release and the oldest CUDA release that must read the code, where known."""
    flags = ("-Xfatbin=-compress-all",)
    if (nvcc or oldest_cuda or ()) < _FIRST_WITH_MODES:
        return flags
    # A program also runs on the drivers of all earlier releases with its toolkit's major number.
    oldest = oldest_cuda or (nvcc or ())[:1]
    return (*flags, "--compress-mode=size" if oldest >= _FIRST_DRIVER_WITH_ZSTD else "--compress-mode=speed")


class Nvcc(Compiler):
    flag_lists = (_NvccFlags(),)
    variables = ("NVCC_",)
    toolkit = "cuda"

    def banner(self, line: str) -> Banner | None:
        found = re.search(r"Cuda compilation tools, release ([0-9]{1,3})\.([0-9]{1,3})\b", line)
        return Banner(f"nvcc {found[1]}.{found[2]}", (int(found[1]), int(found[2]))) if found else None

    def host_compiler_flags(self, path: str) -> list[str]:
        return [f"-ccbin={path}"]

    def code_object_makers(self) -> Sequence[CodeObjectMaker]:
        return (_NvccMaker(),)

    def gpu_source(self, compilation: "Compilation") -> "GpuSource":
        from offloadarch.compilers.cuda_toolkit.sources import NvccSource

        return NvccSource(compilation)


PART: Compiler = Nvcc()
