// Runs a kernel in one block, and returns the number that it wrote, or -1 if it did not run.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

static float launch(void (*kernel)(float *), unsigned threads) {
  float *on_gpu = nullptr, sum = -1;
  void *arguments[] = {&on_gpu};
  if (GPU(Malloc)((void **)&on_gpu, sizeof sum) != GPU(Success)) return sum;
  if (GPU(LaunchKernel)((const void *)kernel, dim3(1), dim3(threads), arguments, 0, nullptr) == GPU(Success))
    (void)GPU(Memcpy)(&sum, on_gpu, sizeof sum, GPU(MemcpyDeviceToHost));
  (void)GPU(Free)(on_gpu);
  return sum;
}
