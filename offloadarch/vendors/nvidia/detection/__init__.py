"""Finds NVIDIA GPUs by asking the driver. It is loaded in a child process, where a hang or a crash does no harm."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from offloadarch.core.machines import pci, sysfs
from offloadarch.core.machines.model import Detector, Device, Findings
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed, quoted
from offloadarch.vendors.nvidia.vendor import Nvidia

# Without the persistence daemon, the driver takes seconds to wake each GPU.
TIMEOUT_SECONDS = 30
_VISIBLE = "CUDA_VISIBLE_DEVICES"
# The files that the desktop driver, WSL and Jetson's driver make.
_DRIVER_FILES = ("/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvmap", "/dev/nvgpu")


def find(sysroot: str | None, environment: Mapping[str, str], physical: bool) -> Findings:
    if sysroot is not None:
        return _in_capture(sysroot)
    if not _may_be_here(environment):
        return Findings(absence="there is no NVIDIA device.")
    if physical:
        environment = {name: value for name, value in environment.items() if name != _VISIBLE}

    answer = _ask_driver(environment)
    if answer is None:
        return Findings(absence="there is no NVIDIA driver.")
    if "error" in answer:
        reason = f"the NVIDIA driver does not work, so no NVIDIA GPU is listed: {answer['error']}."
        return Findings(notes=(Note("detection", "the NVIDIA driver", reason),))

    devices = tuple(_device(gpu, index) for index, gpu in enumerate(answer["gpus"]))
    driver = _runtime(answer["version"], environment)
    if _VISIBLE in environment:
        reason = f"with {_VISIBLE}={quoted(environment[_VISIBLE])}, the NVIDIA driver shows {len(devices)} of its GPUs."
        return Findings(devices, (Note("hidden", _VISIBLE, reason),), runtime=driver)
    return Findings(devices, absence=None if devices else "the NVIDIA driver has no GPU.", runtime=driver)


def _in_capture(root: str) -> Findings:
    """Return a note if a captured system root has NVIDIA GPUs, which can't be identified without their driver."""
    on_bus = [folder for folder in pci.gpu_folders(root) if sysfs.number(folder, "vendor") == Nvidia.pci_id]
    addresses = {os.path.basename(folder) for folder in on_bus}
    addresses.update(sysfs.names(root, "proc/driver/nvidia/gpus"))
    if not addresses:
        return Findings()
    subject = f"the NVIDIA GPU at {listed(sorted(addresses))}"
    reason = f"left out {subject}: only NVIDIA's driver can identify it, and no driver is loaded for a system root."
    fix = "Run `offloadarch detect --format json` on that machine, or name the GPU."
    return Findings(notes=(Note("unidentified", subject, reason, fix),))


def _may_be_here(environment: Mapping[str, str]) -> bool:
    """Return whether it is worth starting the child, which takes longer than all the rest of a detection."""
    if sys.platform != "linux" or any(os.path.exists(path) for path in _DRIVER_FILES):
        return True
    # A libcuda of the user's own may reach remote GPUs.
    folders = environment.get("LD_LIBRARY_PATH", "").split(":")
    if "LD_PRELOAD" in environment or any(os.path.exists(os.path.join(folder, "libcuda.so.1")) for folder in folders):
        return True
    # If there is a card, libcuda loads the kernel module itself.
    return any(sysfs.number("/", pci.BUS, address, "vendor") == Nvidia.pci_id for address in sysfs.names("/", pci.BUS))


def _ask_driver(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """Run libcuda.py, and return its answer. That file describes the answer's form."""
    import json

    from offloadarch.support.process import Job, run_one

    script = os.path.join(os.path.dirname(__file__), "libcuda.py")
    try:
        outcome = run_one(Job([sys.executable, "-I", "-S", script], environment=environment), TIMEOUT_SECONDS)
    except OSError as error:
        return {"error": str(error)}
    # The driver may have printed lines of its own before the answer.
    last_line = outcome.output.rstrip().rpartition("\n")[2]
    try:
        answer: dict[str, Any] | None = json.loads(last_line)
    except ValueError:
        return {"error": f"it crashed with status {outcome.status}"}
    return answer


def _device(gpu: dict[str, Any], index: int) -> Device:
    target = TargetId(processor=gpu["processor"])
    handle = gpu["uuid"] or str(index)
    return Device(target, gpu["product"], gpu["compute_units"], gpu["pci_address"], gpu["uuid"], handle=handle)


def _runtime(version: int, environment: Mapping[str, str]) -> Runtime:
    """Return the driver as the load rule needs it. `version` is the driver's number, such as 12020 for CUDA 12.2."""
    from offloadarch.vendors.nvidia.load_rule import NvidiaLoadRule

    switches = frozenset(name for name in NvidiaLoadRule.switches if environment.get(name) == "1")
    return Runtime((version // 1000, version % 1000 // 10) if version else None, switches)


PART: Detector = find
