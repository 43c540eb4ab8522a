import shutil

import pytest

from helpers import ROOT, listed_by_bundler, meson_setup, oldest, run, system_file, tool


@pytest.mark.parametrize("is_old", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_the_example_of_modules(work, is_old):
    system_file("/usr/include/hip/hip_runtime.h")
    source = shutil.copytree(ROOT / "examples/modules", work / "source")
    (source / "value.h").write_text("")
    (source / "fill.hip").write_text('#include "value.h"\n' + (source / "fill.hip").read_text())
    meson_setup(source, "-Doffloadarch:targets=gfx90a:xnack-;rdna3", meson=oldest("meson") if is_old else None)
    build = source / "build"
    run(tool("ninja"), cwd=build)
    for name, target in (("gfx90a:sramecc+:xnack-", "gfx90a:xnack-"), ("gfx1151", "gfx11-generic")):
        file = f"fill-{target.replace(':', '_')}.co"
        assert run("./load", name, cwd=build).stdout.startswith(f"{file}: ")
        assert listed_by_bundler(build / file) == {target}
    assert "no work to do" in run("ninja", cwd=build).stdout
    (source / "value.h").write_text("#error changed\n")
    assert "changed" in run("ninja", cwd=build, status=1).stdout
