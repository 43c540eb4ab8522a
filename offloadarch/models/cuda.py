"""CUDA, which builds for NVIDIA's GPUs."""

from collections.abc import Sequence

from offloadarch.core.model import Model
from offloadarch.core.target_id import TargetId


class Cuda(Model):
    name = "cuda"
    title = "CUDA"
    vendors = ("nvidia",)
    cmake_language = "CUDA"
    cmake_variables = ("CMAKE_CUDA_ARCHITECTURES",)

    def cmake_architectures(self, targets: Sequence[TargetId]) -> list[str]:
        forms: dict[str, list[str]] = {}
        for target in targets:
            number = target.processor.removeprefix("sm_") + target.suffix
            forms.setdefault(number, []).append("-virtual" if target.ptx else "-real")
        # To CMake, a plain number means the cubin and its PTX.
        return [number + (kinds[0] if len(kinds) == 1 else "") for number, kinds in forms.items()]


PART: Model = Cuda()
