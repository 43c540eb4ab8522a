#include "kernel.h"

// There are three sets of WMMA builtins, and the major version does not tell which a target has.
__global__ void wmma(float *tile) {
  auto &sum = reinterpret_cast<Vector<float, 8> *>(tile)[__builtin_amdgcn_workitem_id_x()];
#if OFFLOADARCH_HAS_WMMA_GFX11
  Vector<_Float16, 16> ones = 1;
  sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(ones, ones, sum);
#elif OFFLOADARCH_HAS_WMMA_GFX12
  Vector<_Float16, 8> ones = 1;
  sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(ones, ones, sum);
#elif OFFLOADARCH_HAS_WMMA_GFX1250
  Vector<_Float16, 16> ones = 1;
  sum = __builtin_amdgcn_wmma_f32_16x16x32_f16(false, ones, false, ones, 0, sum, false, false);
#elif OFFLOADARCH_DEVICE
#error "this file is only for targets with WMMA"
#endif
}

const void *wmma_kernel() { return reinterpret_cast<const void *>(wmma); }
