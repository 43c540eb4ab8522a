#include <string>

#include "launch.h"

static __global__ void plain(float *sum) {
  *sum = 0;
  for (int i = 0; i < 16; i++) *sum += 1;
}

float sum_plain_cuda() { return launch(plain, 1); }

std::string nvidia_gpu() {
  cudaDeviceProp gpu;
  return cudaGetDeviceProperties(&gpu, 0) == cudaSuccess ? "sm_" + std::to_string(gpu.major * 10 + gpu.minor) : "";
}
