"""What a machine has besides its GPUs: a driver, a HIP release, a CPU and a system."""

import json
import platform

import pytest

from helpers import gpu, topology, write
from offloadarch import OffloadArchError
from offloadarch.core.machines import local, saved
from offloadarch.core.runtime import Runtime
from offloadarch.support.notes import as_keyword
from offloadarch.vendors.amd.detection import installed_rocm
from offloadarch.vendors.nvidia import vendor as nvidia


@pytest.mark.parametrize(
    ("text", "cuda"),
    [
        ("535.104.05", (12, 2)),
        ("12.2", (12, 2)),
        (" 12.2.2 ", (12, 2)),
        ("13", (13, 0)),
        ("R580", (13, 0)),
        ("525", (12, 0)),
        ("524.99", (11, 8)),
        ("537.13", (12, 2)),  # Windows' drivers run a little ahead of their branch.
        ("566.36", (12, 7)),
        ("999.1", (13, 5)),
        ("100.1", None),
        ("12,2", None),
        ("latest", None),
        ("", None),
    ],
)
def test_either_number_of_nvidia_smi(text, cuda):
    assert nvidia.PART.read_release(text) == cuda


def test_the_oldest_driver_for_a_cuda_version():
    assert nvidia.oldest_driver((12, 4, 1)) == 550
    assert nvidia.oldest_driver((99, 0)) is None


@pytest.mark.parametrize(
    ("names", "release"),
    [
        (["libamdhip64.so", "libamdhip64.so.6", "libamdhip64.so.6.4.60403"], (6, 4)),
        (["libamdhip64.so.6.4.60403", "libamdhip64.so.7.1.0"], None),
        (["libamdhip64.so.6.debug.1"], None),
    ],
)
def test_the_hip_release_in_file_names(names, release):
    assert installed_rocm.release_among(names) == release


def test_a_machine_comes_back_from_its_saved_file(tmp_path):
    root = topology(tmp_path, gpu(110000))
    write(root, {"opt/rocm/lib/libamdhip64.so.6.4.60403": "", "proc/sys/kernel/arch": "aarch64\n"})
    text = saved.render(local.detect(str(root), {}, physical=False), as_keyword)
    document = json.loads(text)
    assert [document[key] for key in ("cuda_driver", "hip", "cpu", "system")] == [None, "6.4", "aarch64", "linux"]
    (machine,) = saved.parse(text, "node.json").machines
    assert (dict(machine.runtimes), machine.cpu, machine.system) == ({"amd": Runtime((6, 4))}, "aarch64", "linux")


def test_this_machine_has_a_cpu_and_a_system():
    machine = local.detect(None, {}, physical=False)
    assert (machine.cpu, machine.system) == (platform.machine(), "linux")


def saved_text(**fields):
    return json.dumps({"schema": 1, "devices": [{"target_id": "sm_86"}], **fields})


def test_each_document_is_a_machine_and_old_ones_state_nothing():
    new = saved_text(cuda_driver="545.23.06", cpu="AMD64", system="Windows")
    first, second = saved.parse(new + saved_text(), "fleet.json").machines
    assert (first.runtime("nvidia").release, first.cpu, first.system) == ((12, 3), "x86_64", "windows")
    assert (second.runtimes, second.cpu, second.system) == ((), None, None)


@pytest.mark.parametrize("key", ["cuda_driver", "hip", "cpu", "system"])
def test_a_value_that_is_not_understood_is_an_error(key):
    with pytest.raises(OffloadArchError, match=f'"new" as its {key}'):
        saved.parse(saved_text(**{key: "new"}), "node.json")


def test_a_capture_with_an_nvidia_gpu_says_so(tmp_path):
    card = "sys/bus/pci/devices/0000:01:00"
    files = {f"{card}.0/vendor": "0x10de", f"{card}.0/class": "0x030000"}
    audio = {f"{card}.1/vendor": "0x10de", f"{card}.1/class": "0x040300"}
    detection = local.detect(str(write(tmp_path, files | audio)), {}, physical=False)
    (note,) = [note for note in detection.notes if note.code == "unidentified"]
    assert not detection.devices and note.subject == "the NVIDIA GPU at 0000:01:00.0"
