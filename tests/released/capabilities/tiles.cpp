// Host code. The definitions say which kernels were compiled at all, and host.h which of them a GPU can run.
#include "tiles.h"

#include <offloadarch/host.h>

std::vector<Kernel> kernels() {
  return {
#if OFFLOADARCH_ANY_MFMA
      {"mfma", mfma_kernel(), OFFLOADARCH_CAPABILITY_MFMA},
#endif
#if OFFLOADARCH_ANY_WMMA
      {"wmma", wmma_kernel(), OFFLOADARCH_CAPABILITY_WMMA},
#endif
      {"portable", portable_kernel(), 0},
  };
}

Choice choose(const char *gpu) {
  offloadarch_code code = offloadarch_code_for(gpu);
  for (const Kernel &kernel : kernels())
    if (offloadarch_code_has(code, kernel.needs)) return {kernel, code.wave_size, ""};
  Choice none = {};
  offloadarch_explain(none.why_not, sizeof none.why_not, gpu);
  return none;
}
