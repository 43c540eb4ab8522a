"""HIP, which builds for AMD's GPUs."""

from collections.abc import Sequence

from offloadarch.core.model import Model
from offloadarch.core.target_id import TargetId


class Hip(Model):
    name = "hip"
    title = "HIP"
    vendors = ("amd",)
    cmake_language = "HIP"
    # Releases of hip-config read the last three.
    cmake_variables = ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS", "GPU_BUILD_TARGETS")

    def cmake_architectures(self, targets: Sequence[TargetId]) -> list[str]:
        return [str(target) for target in targets]


PART: Model = Hip()
