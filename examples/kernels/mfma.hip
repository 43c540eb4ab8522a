#include "launch.h"

typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

static __global__ void mfma(float *sum) {
  Halves ones = {1, 1, 1, 1};
  *sum = __builtin_amdgcn_mfma_f32_16x16x16f16(ones, ones, Floats{0, 0, 0, 0}, 0, 0, 0)[0];
}

float sum_mfma() { return launch(mfma, 64); }
