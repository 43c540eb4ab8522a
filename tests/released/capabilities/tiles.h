#pragma once

#include <vector>

// Each kernel takes a float pointer to 8 values a lane, and runs as one wave. Launch it with hipLaunchKernel.
struct Kernel {
  const char *name;
  const void *handle;
  unsigned needs;
};

// Those that this build has, best first.
std::vector<Kernel> kernels();

struct Choice {
  Kernel kernel;
  int wave_size;
  char why_not[1024];
};

// The best one for a GPU, by hipDeviceProp_t's gcnArchName.
Choice choose(const char *gpu);

const void *mfma_kernel();
const void *wmma_kernel();
const void *portable_kernel();
