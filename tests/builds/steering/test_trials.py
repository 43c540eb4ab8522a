"""A quick slice of tools/try_projects.py: the rows that need no one else's sources."""

import sys

import pytest

from helpers import ROOT, run, script, tool

TRY = [sys.executable, ROOT / "tools/try_projects.py"]


def verdicts(done):
    return [line.split()[2] for line in done.stdout.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vendor", "selection", "trials"),
    [("nvidia", "8.9+PTX", ["cmake", "nvcc"]), ("amd", "gfx90a:xnack+;gfx1030", ["hipcc"])],
)
def test_the_compilers_build_exactly_the_list(vendor, selection, trials):
    tool(trials[-1])
    done = run(*TRY, "--vendor", vendor, "--list", selection, *trials, env={"HIP_PLATFORM": "amd"})
    assert verdicts(done) == ["exact"] * len(trials)


def test_a_compiler_that_ignores_the_list_is_wrong(work, monkeypatch):
    script(work / "nvcc", f'NVCC_APPEND_FLAGS= exec {tool("nvcc")} -gencode arch=compute_80,code=sm_80 "$@"')
    monkeypatch.setenv("PATH", str(work), prepend=":")
    assert verdicts(run(*TRY, "--vendor", "nvidia", "--list", "sm_90", "nvcc", status=1)) == ["WRONG"]
