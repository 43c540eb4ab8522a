import csv
import io
import re
from collections import Counter

import pytest

import offloadarch
from helpers import cli, cuobjdump, run, tool
from offloadarch import TargetId
from offloadarch.core import loading
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.formats.io import decompression

EVERY = "sm_80 compute_80 sm_90a sm_100f compute_100f"
# What an H200's driver for CUDA 13.0 did.
MEASURED = """sm_90 compute_90,,sm_90
sm_90 sm_90a,,sm_90a
compute_90a sm_90,,sm_90
compute_90 compute_90a,,compute_90a
compute_75 compute_89 compute_100,,compute_89
sm_80 sm_89 sm_100f compute_100,,
sm_90,CUDA_FORCE_PTX_JIT,
sm_90 compute_90,CUDA_FORCE_PTX_JIT,compute_90
compute_90,CUDA_DISABLE_PTX_JIT,"""


@pytest.mark.parametrize("name", ["k.o", "k.fatbin", "program", "lib.so", "lib.a", "rdc.o"])
def test_against_cuobjdump(nvidia, name):
    dump = run(cuobjdump(), "--dump-ptx", "--dump-resource-usage", nvidia / name).stdout
    theirs = re.findall(r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)\ncode version = \[(\d+),(\d+)", dump)
    code = [code for unit in offloadarch.inspect(nvidia / name).units for code in unit.code]
    assert theirs and Counter((str(each.target), each.ptx_version) for each in code) == Counter(
        (f"sm_{arch}", ()) if kind == "elf" else (f"compute_{arch}", (int(major), int(minor)))
        for kind, arch, major, minor in theirs
    )


def test_bare_files(nvidia, tmp_path):
    assert cli("inspect", nvidia / "k.cubin", nvidia / "k.ptx").stdout.split() == ["compute_90a", "sm_100f"]
    (tmp_path / "saved.ptx").write_bytes(b"\xef\xbb\xbf" + (nvidia / "k.ptx").read_bytes().replace(b"\n", b"\r\n"))
    assert offloadarch.inspect(tmp_path / "saved.ptx", expect="compute_90a", runs_on="h100")
    assert not offloadarch.inspect(nvidia / "k.ptx", runs_on="b200")


def test_the_stub_of_a_device_link_is_no_gap(nvidia):
    found = offloadarch.inspect(nvidia / "program", expect=EVERY, runs_on="h100;b300;rtx5090")
    assert found and [unit.is_stub for unit in found.units] == [True, False]
    assert [str(fit.loads[0].target) for fit in found.runs_on] == ["sm_90a", "sm_100f", "compute_80"]
    assert "sm_75 has nothing to load in 1 of 1" in offloadarch.inspect(nvidia / "program", runs_on="t4").problems[0]


def test_relocatable_code(nvidia):
    assert "needs a link" in " ".join(offloadarch.inspect(nvidia / "rdc.o", runs_on="a100").notes)
    assert offloadarch.inspect(nvidia / "rdc", runs_on="a100;h100")


def test_lz4_as_older_toolkits_use_it(nvidia, tmp_path):
    data = (nvidia / "k.cubin").read_bytes()
    (tmp_path / "data").write_bytes(data)
    run(tool("lz4"), "-9", "--no-frame-crc", tmp_path / "data", tmp_path / "frame")
    assert decompression.lz4_block((tmp_path / "frame").read_bytes()[11:-4], len(data)) == data


@pytest.mark.parametrize(("images", "switch", "loads"), list(csv.reader(io.StringIO(MEASURED))))
def test_the_drivers_choice(images, switch, loads):
    entries = [Entry(TargetId.parse(name)) for name in images.split()]
    choice = loading.choice(entries, TargetId.parse("sm_90"), Runtime(switches=frozenset(switch.split())))
    assert " ".join(str(entry.target) for entry in choice.candidates) == loads
