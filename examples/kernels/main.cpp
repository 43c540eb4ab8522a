// Adds up sixteen ones with the best kernel that this machine's GPU loads. Given a GPU's name, it only says which.
#include <offloadarch/host.h>

#include <cstdio>
#include <string>

std::string amd_gpu(), nvidia_gpu();
float sum_mfma(), sum_plain_hip(), sum_wgmma(), sum_mma(), sum_plain_cuda();

struct Kernel {
  const char *name, *targets;
  float (*sum)();
};

// The best comes first.
const Kernel kernels[] = {
#if OFFLOADARCH_BUILT_MFMA
    {"mfma", OFFLOADARCH_TARGETS_MFMA, sum_mfma},
#endif
#if OFFLOADARCH_BUILT_PLAIN_HIP
    {"plain", OFFLOADARCH_TARGETS_PLAIN_HIP, sum_plain_hip},
#endif
#if OFFLOADARCH_BUILT_WGMMA
    {"wgmma", OFFLOADARCH_TARGETS_WGMMA, sum_wgmma},
#endif
#if OFFLOADARCH_BUILT_MMA
    {"mma", OFFLOADARCH_TARGETS_MMA, sum_mma},
#endif
#if OFFLOADARCH_BUILT_PLAIN_CUDA
    {"plain", OFFLOADARCH_TARGETS_PLAIN_CUDA, sum_plain_cuda},
#endif
};

int main(int count, char **arguments) {
  std::string gpu = count > 1 ? arguments[1] : "";
#if OFFLOADARCH_BUILT_PLAIN_HIP
  if (gpu.empty()) gpu = amd_gpu();
#endif
#if OFFLOADARCH_BUILT_PLAIN_CUDA
  if (gpu.empty()) gpu = nvidia_gpu();
#endif
  if (gpu.empty()) return std::fputs("There is no GPU.\n", stderr), 1;

  for (const Kernel &kernel : kernels) {
    offloadarch_code code = offloadarch_code_in(kernel.targets, gpu.c_str());
    if (!code.target) continue;
    std::printf("%s: %s, as %s\n", gpu.c_str(), kernel.name, code.target);
    if (count == 1) std::printf("The sum is %g.\n", kernel.sum());
    return 0;
  }
  char text[300];
  offloadarch_explain(text, sizeof text, gpu.c_str());
  std::fprintf(stderr, "%s\n", text);
  return 1;
}
