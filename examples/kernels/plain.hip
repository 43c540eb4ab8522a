#include <string>

#include "launch.h"

static __global__ void plain(float *sum) {
  *sum = 0;
  for (int i = 0; i < 16; i++) *sum += 1;
}

float sum_plain_hip() { return launch(plain, 1); }

std::string amd_gpu() {
  hipDeviceProp_t gpu;
  return hipGetDeviceProperties(&gpu, 0) == hipSuccess ? gpu.gcnArchName : "";
}
