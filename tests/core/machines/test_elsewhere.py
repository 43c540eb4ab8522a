"""Detection without sysfs. There is no GPU in CI, so the vendors' tools and driver are stand-ins."""

import os

import pytest

from helpers import DRIVER, gpu, run, script, tool, topology, write
from offloadarch.core.machines.local import detect
from offloadarch.vendors.amd.detection import amd_tools
from offloadarch.vendors.nvidia import detection as nvidia_driver


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    run(tool("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "libcuda.so.1", input=DRIVER)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder), "OFFLOADARCH_SYSROOT": ""}


def test_the_driver(driver):
    devices = nvidia_driver.find(None, driver, physical=False).devices
    assert [(d.processor, d.product, d.compute_units) for d in devices] == [
        ("sm_90", "GPU 0", 132),
        ("sm_121", "GPU 1", 132),
    ]
    assert devices[1].uuid == "GPU-01010101-0101-0101-0101-010101010101"
    hidden = {**driver, "CUDA_VISIBLE_DEVICES": ""}
    none, (note,), *_ = nvidia_driver.find(None, hidden, physical=False)
    assert (none, str(note)) == ((), "with CUDA_VISIBLE_DEVICES='', the NVIDIA driver shows 0 of its GPUs.")
    assert nvidia_driver.find(None, hidden, physical=True).devices == devices


@pytest.mark.parametrize(("mood", "cause"), [("crash", "crashed"), ("hang", "no answer"), ("mismatch", "803")])
def test_a_broken_driver_never_disturbs_amd(driver, mood, cause, tmp_path, monkeypatch):
    from offloadarch.vendors.amd.detection import kfd

    survey = kfd.topology(str(topology(tmp_path, gpu(110000))), physical=False)
    monkeypatch.setattr(kfd, "topology", lambda *_: survey)
    monkeypatch.setattr(nvidia_driver, "TIMEOUT_SECONDS", 2 if mood == "hang" else 30)
    detection = detect(None, {**driver, "MOOD": mood}, physical=False)
    assert [device.processor for device in detection.devices] == ["gfx1100"]
    assert cause in detection.notes[0].reason


def test_a_system_root_is_all_that_is_read(driver, tmp_path):
    script(tmp_path / "bin/rocminfo", "echo Name: gfx1100")
    detection = detect(str(write(tmp_path, {"dev/dxg": ""})), {**driver, "PATH": str(tmp_path / "bin")}, physical=False)
    assert not detection.devices and "WSL" in detection.notes[0].reason


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        ("hipInfo", "Name: Radeon\r\ngcnArchName:    gfx90c:xnack-\r\n", "gfx90c:xnack-"),
        ("amdgpu-arch", "gfx1100\ngfx1036\n", "gfx1100 gfx1036"),
        ("rocminfo", "  Name: AMD Ryzen\n  Name:  gfx1201 \n    Name: amdgcn-amd-amdhsa--gfx1201\n", "gfx1201"),
        ("clinfo", "  Board name: Radeon\n  Name:\t\t gfx1151\n", "gfx1151"),
    ],
)
def test_the_vendors_tools(tmp_path, name, output, expected):
    script(tmp_path / "offload-arch", "exit 1")
    script(tmp_path / name, f"printf '{output}'")
    findings = amd_tools.detect("Windows", {"PATH": str(tmp_path), "ROCM_PATH": ""}, physical=False)
    assert " ".join(str(device.target_id) for device in findings.devices) == expected


def test_no_tool_names_the_platform(tmp_path):
    absence = amd_tools.detect("WSL", {"PATH": str(tmp_path), "ROCM_PATH": ""}, physical=False).absence
    assert "WSL" in absence and "gfx1100" in absence
