"""A quick slice of tools/check_packages.py: one small wheel of each vendor."""

import sys

import pytest

from helpers import ROOT, run


@pytest.mark.network
def test_the_verdicts_on_real_wheels(tmp_path):
    packages = ["jax-cuda13-plugin", "torch-scatter-rocm"]
    done = run(sys.executable, ROOT / "tools/check_packages.py", tmp_path, *packages)
    assert [line.split("==")[0].split() for line in done.stdout.splitlines()] == [["right", name] for name in packages]
