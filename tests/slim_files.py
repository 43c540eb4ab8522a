"""What the tests of `slim` share."""

import offloadarch

TARGETS = ["gfx906", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1030", "gfx1100"]

# Stands in for HIP, and checks that each wrapper still leads to a bundle.
RUNTIME = """
#include <stdlib.h>
#include <string.h>
struct wrapper { int magic, version; const char *bundle; };
int registered;
void *__hipRegisterFatBinary(struct wrapper *w) {
  if (memcmp(w->bundle, "__CLANG_OFFLOAD_BUNDLE__", 24) && memcmp(w->bundle, "CCOB", 4)) abort();
  return registered++, w;
}
void __hipUnregisterFatBinary() {} void __hipRegisterFunction() {} void __hipRegisterVar() {}
void __hipPopCallConfiguration() {} void hipLaunchKernel() {}
"""
MAIN = "extern int registered; int answer0(), answer1(); int main() { return answer0() + answer1() + registered; }"


def held(path):
    return " ".join(map(str, offloadarch.inspect(path).targets))


def contents(folder):
    """The bytes of every file under a folder, by its relative path."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
