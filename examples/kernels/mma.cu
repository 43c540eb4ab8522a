#include "launch.h"

static __global__ void mma(float *sum) {
  const unsigned ones = 0x3c003c00;  // two halves
  float d[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(ones));
  *sum = d[0];
}

float sum_mma() { return launch(mma, 32); }
