#include "launch.h"

static __global__ void wgmma(float *sum) {
  __shared__ alignas(128) unsigned ones[1024];
  for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) ones[i] = 0x3c003c00;  // two halves
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  // Both matrices are these ones, in tiles that are 128 and 256 bytes apart.
  const unsigned long long matrix = (__cvta_generic_to_shared(ones) >> 4 & 0x3fff) | 8ull << 16 | 16ull << 32;
  float d[4] = {};
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned;"
      "wgmma.wait_group.sync.aligned 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "l"(matrix)
      : "memory");
  *sum = d[0];
}

float sum_wgmma() { return launch(wgmma, 128); }
