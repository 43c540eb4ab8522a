"""The made-up vendor, model and compiler reach CMake and Meson."""

import pytest

from helpers import CMakeProject, meson_setup, run, script, tool, write
from made_up import Extended

PROGRAM = r"""
#include <offloadarch/host.h>
#include <stdio.h>
int main(void) { printf("%s %d", OFFLOADARCH_TARGETS, SPARK + SPARK_zap10 + SPARK_zap11); }
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    return Extended(tmp_path_factory.mktemp("extended"))


@pytest.fixture
def compiler(tmp_path):
    return script(tmp_path / "cc", 'echo "Acme\'s compiler"')


def test_cmake(extended, compiler, work):
    body = f"""
        find_package(OffloadArch CONFIG REQUIRED)
        offloadarch_select(DEFAULT acme mi300x COMPILER {compiler})
        add_executable(main main.c)
        target_compile_options(main PRIVATE -DSPARK ${{OffloadArch_SPARK_FLAGS}})
        offloadarch_apply(main)
        message("<${{SPARK_ARCHITECTURES}}>")
    """
    project = CMakeProject(work, body, languages="C", files={"main.c": PROGRAM})
    output = project.configure(f"-DOffloadArch_DIR={extended.root}/cmake", found=False)
    assert "<zap10;zap11>" in output and "too new for acmecc" in output and "AMD targets are not built" in output
    project.make()
    assert run(project.build / "main").stdout == "zap10;zap11 3"
    assert "<zap11>" in project.configure("-DSPARK_ARCHITECTURES=zap11", found=False)


def test_meson(extended, compiler, work):
    build = "project('demo', 'c')\nsubproject('offloadarch', default_options: ['targets=acme;mi300x'])\n"
    build += "executable('main', 'main.c', dependencies: dependency('offloadarch-spark'))"
    write(work, {"meson.build": build, "main.c": PROGRAM, "subprojects/.keep": ""})
    (work / "subprojects/offloadarch").symlink_to(extended.root)
    assert "too new for acmecc" in meson_setup(work, f"-Doffloadarch:compiler={compiler}")
    run(tool("ninja"), "-C", work / "build")
    assert run(work / "build/main").stdout == "zap10;zap11 3"
