#include "kernel.h"

__global__ void mfma(float *tile) {
#if OFFLOADARCH_HAS_MFMA
  auto *mine = reinterpret_cast<Vector<float, 4> *>(tile) + 2 * __builtin_amdgcn_workitem_id_x();
  mine[0] = __builtin_amdgcn_mfma_f32_4x4x1f32(mine[1].x, mine[1].y, mine[0], 0, 0, 0);
#elif OFFLOADARCH_DEVICE
#error "this file is only for targets with MFMA"
#endif
}

const void *mfma_kernel() { return reinterpret_cast<const void *>(mfma); }
