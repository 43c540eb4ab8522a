"""What a release of CUDA builds for nvcc's own words."""

from offloadarch.core.catalog.releases import Release
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.toolkit import Toolkit
from offloadarch.vendors.nvidia.rules import twin


class CudaToolkit(Toolkit):
    def meaning(self, word: str, release: Release) -> list[TargetId]:
        """Return what nvcc's manual says that `-arch=all` or `all-major` builds."""
        cubins = [TargetId(processor=name) for name in release.supported]
        oldest, *later = cubins
        majors = [oldest, *(target for target in later if facts(target).version[1] == 0)]
        return [*(cubins if word == "all" else majors), twin(majors[-1])]


PART = CudaToolkit()
