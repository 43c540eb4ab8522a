"""What can be learned only on the machine itself: the GPUs behind an override, their indexes, and who may open them."""

import os
from collections.abc import Mapping, Sequence

from offloadarch.commands.doctor.machine import Gpu
from offloadarch.core.machines import sysfs
from offloadarch.core.machines.model import Device
from offloadarch.core.target_id import TargetId
from offloadarch.support.notes import Note
from offloadarch.vendors.amd import detection
from offloadarch.vendors.amd.detection.overrides import OVERRIDE

_HIDING_VARIABLES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")


def root(environment: Mapping[str, str]) -> str:
    return environment.get("OFFLOADARCH_SYSROOT") or "/"


def gpus(target: TargetId, devices: Sequence[Device], environment: Mapping[str, str]) -> list[Gpu]:
    """Return the kinds of GPU among `devices` that the runtime takes for `target`. An override can make it several."""
    own = [device for device in devices if device.target_id == target]
    if not own:
        return [Gpu(target)]
    if target.vendor == "amd":
        return _amd_gpus(target, own, environment) or [Gpu(target, own[0].product)]
    handles = tuple(device.uuid or str(devices.index(device)) for device in own)
    return [Gpu(target, own[0].product, handles=handles)]


def _amd_gpus(target: TargetId, own: Sequence[Device], environment: Mapping[str, str]) -> list[Gpu]:
    without_override = _amd_devices(environment, without=(*_HIDING_VARIABLES, OVERRIDE))
    real_targets = {_identity(device): device.target_id for device in without_override}
    obstacles = _lack_of_access(root(environment))
    by_real_target: dict[TargetId | None, Gpu] = {}
    for index, device in enumerate(_amd_devices(environment, without=_HIDING_VARIABLES)):
        if device in own:
            actual = real_targets.get(_identity(device), target)
            real = actual if actual.processor != target.processor else None
            gpu = by_real_target.get(real) or Gpu(target, device.product, real, obstacles=obstacles)
            by_real_target[real] = gpu._replace(handles=(*gpu.handles, str(index)))
    return list(by_real_target.values())


def _amd_devices(environment: Mapping[str, str], without: tuple[str, ...]) -> tuple[Device, ...]:
    rest = {name: value for name, value in environment.items() if not name.startswith(without)}
    return detection.find(environment.get("OFFLOADARCH_SYSROOT") or None, rest, physical=False).devices


def _identity(device: Device) -> tuple[object, ...]:
    return device.pci_address, device.uuid, device.product, device.compute_units


def _lack_of_access(sysroot: str) -> tuple[Note, ...]:
    devices = os.path.join(sysroot, "dev")
    is_wsl = os.path.exists(os.path.join(devices, "dxg"))
    if os.name != "posix" or is_wsl or not os.path.isdir(devices):
        return ()
    kfd = os.path.join(devices, "kfd")
    if not os.path.exists(kfd):
        fix = "Load the amdgpu driver; give a container --device=/dev/kfd --device=/dev/dri."
        return (Note("bad-environment", "/dev/kfd", "there is no /dev/kfd, so HIP finds no GPU.", fix),)
    dri = os.path.join(devices, "dri")
    render_nodes = [os.path.join(dri, name) for name in sysfs.names(dri) if name.startswith("renderD")]
    for name, paths in (("/dev/kfd", [kfd]), ("/dev/dri/renderD*", render_nodes)):
        if paths and not any(os.access(path, os.R_OK | os.W_OK) for path in paths):
            fix = "Join its group (sudo usermod -aG render,video $USER), and log in again."
            return (Note("bad-environment", name, f"you have no permission on {name}, so HIP finds no GPU.", fix),)
    return ()
