// Lists the kernels or, given a GPU's gcnArchName, picks one.
#include <cstdio>

#include "tiles.h"

int main(int argc, char **argv) {
  if (argc < 2) {
    for (const Kernel &kernel : kernels()) std::puts(kernel.name);
    return 0;
  }
  Choice choice = choose(argv[1]);
  if (!choice.kernel.handle) return std::fprintf(stderr, "%s\n", choice.why_not), 1;
  std::printf("%s, in waves of %d\n", choice.kernel.name, choice.wave_size);
}
