"""A configure repeats the last plan only while nothing that it depends on has changed."""

import json
import os
import sys

import pytest

from helpers import CMakeProject, gpu, script, tool, topology

FIND = "find_package(OffloadArch CONFIG REQUIRED)\n"


class Build:
    """A project whose Python leaves a trace of each start, and of each plan that it has to work out."""

    def __init__(self, folder):
        self.folder, self.trace = folder, folder / "trace"
        self.python = script(folder / "python", f'exec "{sys.executable}" -X importtime "$@" 2>> "{self.trace}"')
        self.project = CMakeProject(folder, "")

    def configure(self, keywords, *arguments, **options):
        self.project.edit(f"{FIND}offloadarch_select({keywords})")
        self.trace.write_text("")
        return self.project.configure(f"-DPython3_EXECUTABLE={self.python}", *arguments, **options)

    def settle(self, keywords, *arguments):
        """The first two configures each leave other cache entries than they found."""
        return [self.configure(keywords, *arguments) for _ in range(3)][-1]

    def counts(self):
        modules = [line.split("|")[-1].strip() for line in self.trace.read_text().splitlines()]
        return modules.count("offloadarch.support.cache"), modules.count("offloadarch.bridge.cmake_calls")


@pytest.fixture
def build(tmp_path):
    return Build(tmp_path)


def test_an_unchanged_configure_starts_python_once_and_works_nothing_out(build):
    keywords = "DEFAULT rdna4 COMPILER none"
    assert "gfx1200 gfx1201 (from" in build.settle(keywords) and build.counts() == (1, 0)

    for name in ("offloadarch.json", "CMakeFiles/offloadarch/include/offloadarch/arch.h"):
        whole = (build.project.build / name).read_text()
        (build.project.build / name).unlink()
        build.configure(keywords)
        assert (build.project.build / name).read_text() == whole

    for saved in (build.project.build / "CMakeFiles/offloadarch/calls").iterdir():
        saved.write_bytes(saved.read_bytes().replace(b"gfx1200", b"gfx1100"))
    assert "gfx1200 gfx1201 (from" in build.configure(keywords)


def test_a_remembered_overlay_is_followed(build):
    overlay = build.folder / "overlay.json"
    for name in ("gfx942", "gfx908"):
        overlay.write_text(json.dumps([{"name": name, "aliases": ["ourchip"]}]))
        environment = {"OFFLOADARCH_CATALOG": overlay if name == "gfx942" else None}
        assert f"{name} (from" in build.configure("DEFAULT ourchip COMPILER none", env=environment)
        build.settle("DEFAULT ourchip COMPILER none")


def test_this_machines_gpus_are_read_every_time(build, monkeypatch):
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(build.folder))
    assert "gfx908 (from" in build.settle("FALLBACK gfx908 COMPILER none")
    topology(build.folder, gpu(90402))
    assert "gfx942 (from" in build.configure("FALLBACK gfx908 COMPILER none")


def test_a_compiler_that_comes_earlier_on_the_path_is_noticed(build, monkeypatch):
    script(build.folder / "late/cc", f'exec {tool("clang-22")} "$@"')
    monkeypatch.setenv("PATH", f"{build.folder}/early:{build.folder}/late", prepend=os.pathsep)
    keywords = "DEFAULT cdna3 COMPILER cc COMPILER_FLAGS -nogpulib"
    assert "clang 22" in build.settle(keywords) and build.counts() == (1, 0)
    script(build.folder / "early/cc", f'exec {tool("clang-19")} "$@"')
    assert "clang 19" in build.configure(keywords)
