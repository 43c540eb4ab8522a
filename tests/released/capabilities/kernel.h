// The little of HIP that these kernels need. <hip/hip_runtime.h> would do too, but takes seconds for each target.
#pragma once

#include <offloadarch/arch.h>

#ifndef __global__
#define __global__ __attribute__((global))
#endif

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, decltype(sizeof 0), struct ihipStream_t *);

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
