"""NVIDIA's share of the C headers."""

from collections.abc import Sequence

from offloadarch.core.catalog.model import Processor
from offloadarch.core.headers import HeaderSections, any_of

_HW_ID = """\
#elif defined(__CUDA_ARCH__)
#  define OFFLOADARCH_HAS_HW_ID 1
OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_hw_id(void) {
  unsigned id;
  __asm__ __volatile__("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}
OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_unit_id(void) { return offloadarch_hw_id(); }
"""


class NvidiaSections(HeaderSections):
    own_compiler = "defined(__CUDACC__) || defined(__CUDA__)"

    def device_passes(self, processors: Sequence[Processor]) -> str:
        return "#elif defined(__CUDA_ARCH__)\n#  define OFFLOADARCH_DEVICE 1\n#  define OFFLOADARCH_WAVE_SIZE 32"

    def is_known(self, processors: Sequence[Processor]) -> str:
        numbers = any_of(f"__CUDA_ARCH__ == {each.name.removeprefix('sm_')}0" for each in processors)
        return f"(defined(__CUDA_ARCH__) && ({numbers}))"

    def hw_id(self, processors: Sequence[Processor]) -> str:
        return _HW_ID


PART = NvidiaSections()
