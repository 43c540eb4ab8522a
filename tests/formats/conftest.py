import shutil
import zipfile

import pytest

from helpers import BARE, compile_hip, run, tool

TARGETS = "--offload-arch=gfx90a:xnack+,gfx1100"


@pytest.fixture(scope="session", params=[pytest.param(19, marks=pytest.mark.slow), 22])
def built(request, tmp_path_factory):
    """A folder with every container, each for gfx90a:xnack+ and gfx1100."""
    version, folder = request.param, tmp_path_factory.mktemp("built")
    for name, flags in {
        "plain.o": [],
        "compressed.o": ["--offload-compress"],
        "rdc_old.o": ["-fgpu-rdc", "--no-offload-new-driver"],
        "rdc_new.o": ["-fgpu-rdc", "--offload-new-driver"],
        "lto.o": ["-flto"],
        "thin_lto.o": ["-flto=thin", "--offload-compress"],
        "bundle.hipfb": ["--cuda-device-only"],
        "compressed_bundle.hipfb": ["--cuda-device-only", "--offload-compress"],
    }.items():
        compile_hip(folder / name, TARGETS, *flags, version=version)
    (folder / "omp.c").write_text("void f(int *p) {\n#pragma omp target\n*p = 1;\n}")
    (folder / "host.c").write_text("int main(void) { return 0; }")
    clang = tool(f"clang-{version}")
    run(clang, "-fopenmp", *BARE, TARGETS, "-c", "omp.c", "-o", "openmp.o", cwd=folder)
    run(clang, "-c", "host.c", cwd=folder)
    run(clang, "-shared", "plain.o", "compressed.o", "-o", "library.so", cwd=folder)
    run(clang, "host.o", "plain.o", "-Wl,--unresolved-symbols=ignore-all", "-o", "program", cwd=folder)
    run(tool("llvm-ar-22"), "rcs", "gnu.a", "host.o", "plain.o", "rdc_old.o", "rdc_new.o", cwd=folder)
    shutil.copy(folder / "compressed.o", folder / "a_name_too_long_for_the_header.o")
    run(tool("llvm-ar-22"), "--format=bsd", "rcs", "bsd.a", "a_name_too_long_for_the_header.o", "host.o", cwd=folder)
    with zipfile.ZipFile(folder / "demo.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("demo/__init__.py", "")
        for name in ("library.so", "gnu.a"):
            wheel.write(folder / name, f"demo/{name}")
    return folder
