#include <offloadarch/hwid.h>

#include "kernel.h"

// Also tells where it ran, if the target can say.
__global__ void portable(float *tile) {
  float *mine = tile + 8 * __builtin_amdgcn_workitem_id_x();
  mine[0] += mine[1] * mine[2];
#if OFFLOADARCH_HAS_HW_ID
  mine[7] = offloadarch_unit_id();
#endif
}

const void *portable_kernel() { return reinterpret_cast<const void *>(portable); }
