// Loads the file for a GPU, given its gcnArchName. A file named after the chip would miss a generic target's.
#include <offloadarch/host.h>

#include <algorithm>
#include <cstdio>
#include <string>

extern "C" int hipModuleLoad(struct ihipModule_t **, const char *);

int main(int argc, char **argv) {
  offloadarch_code code = offloadarch_code_in(SHIPPED, argc > 1 ? argv[1] : nullptr);
  if (!code.target) return std::fprintf(stderr, "There are files only for %s.\n", SHIPPED), 1;
  std::string file = "fill-" + std::string(code.target) + ".co";
  std::replace(file.begin(), file.end(), ':', '_');
  ihipModule_t *module;
  std::printf("%s: %s\n", file.c_str(), hipModuleLoad(&module, file.c_str()) ? "HIP could not load it" : "loaded");
}
