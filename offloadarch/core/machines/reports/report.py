"""Turns a bug report or a log into the machine that it describes."""

from collections.abc import Collection, Sequence

from offloadarch.core.catalog import products
from offloadarch.core.catalog.model import Version, dotted
from offloadarch.core.machines.model import Device, Machine
from offloadarch.core.machines.reports import collect_env, lspci, merging, setting
from offloadarch.core.machines.reports.merging import Kind
from offloadarch.core.machines.reports.sighting import Sighting
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.runtime import Runtime
from offloadarch.core.vendor import vendors
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.reports import amd_smi, hipinfo, rocm_smi, rocminfo
from offloadarch.vendors.nvidia.reports import nvidia_smi

TOOLS = "rocminfo, amd-smi, rocm-smi, hipInfo, lspci, nvidia-smi or PyTorch's collect_env"
_READERS = (rocminfo, amd_smi, rocm_smi, hipinfo, nvidia_smi, collect_env, lspci)


class Report:
    """Pasted text, and the GPUs that the tools in it list."""

    def __init__(self, text: str) -> None:
        self._text = Pasted(text)
        self.sightings: list[Sighting] = [gpu for reader in _READERS for gpu in reader.sightings(self._text)]

    def machine(self, source: str) -> Machine:
        """Return the machine, with a note on what was found. Raises OffloadArchError if a GPU can't be identified."""
        kinds = merging.identified(self.sightings)
        devices = _devices(kinds)
        present = {device.target_id.vendor for device in devices}
        drivers = nvidia_smi.cuda_drivers(self._text) if "nvidia" in present else set()
        hips = setting.hip_releases(self._text) if "amd" in present else set()
        machine = Machine(
            devices,
            cpu=_only(setting.cpus(self._text) or _cpus_of(devices)),
            system=_only(setting.systems(self._text)),
        )
        machine = machine.with_runtime("nvidia", Runtime(min(drivers, default=None)))
        machine = machine.with_runtime("amd", Runtime(min(hips, default=None)))
        notes = [
            _summary(source, kinds, machine),
            *(note._replace(reason=f"in {source}: {note.reason}") for kind in kinds for note in kind.identity.notes),
            *_on_several(source, "drivers, for CUDA", drivers),
            *_on_several(source, "HIP releases,", hips),
            *_on_first_gpu_only(source, kinds),
        ]
        return machine._replace(notes=tuple(dict.fromkeys(notes)))


def _devices(kinds: Sequence[Kind]) -> tuple[Device, ...]:
    """Return each different GPU once, as the tool that says the most about it describes it."""
    found = [kind.identity.device for kind in kinds if kind.identity.device]
    devices: list[Device] = []
    for device in found:
        same_processor = [other for other in found if other.processor == device.processor]
        with_modes = [other.target_id for other in same_processor if other.target_id.features]
        names = [other.product for other in same_processor if other.product]
        target = device.target_id if device.target_id.features or not with_modes else with_modes[0]
        devices.append(Device(target, device.product or next(iter(names), None)))
    return tuple(dict.fromkeys(devices))


def _cpus_of(devices: Sequence[Device]) -> set[str]:
    """Return the CPUs that always come with these GPUs, as Arm's does with a GH200."""
    return {cpu for device in devices if (cpu := products.cpu_of(device.product or device.processor))}


def _only(values: Collection[str]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None


def _summary(source: str, kinds: Sequence[Kind], machine: Machine) -> Note:
    products_by_target = {device.target_id: device.product for device in reversed(machine.devices)}
    gpus = [f"{target} ({name})" if name else str(target) for target, name in sorted(products_by_target.items())]
    tools = " and ".join(dict.fromkeys(kind.gpu.tool for kind in kinds))
    software = [f"{vendors()[name].runtime_title} {dotted(each.release or ())}" for name, each in machine.runtimes]
    with_software = f", with {' and '.join(software)}" if software else ""
    return Note("detection", source, f"{source} has the output of {tools}: {listed(gpus)}{with_software}.")


def _on_several(source: str, what: str, found: Collection[Version]) -> list[Note]:
    if len(found) < 2:
        return []
    reason = f"{source} names several {what} {' and '.join(map(dotted, sorted(found)))}, and the oldest counts."
    return [Note("conflict", source, reason, "Give each machine a file of its own.")]


def _on_first_gpu_only(source: str, kinds: Sequence[Kind]) -> list[Note]:
    if {kind.gpu.listing for kind in kinds if kind.gpu.vendor == "amd"} != {collect_env.LISTING}:
        return []
    reason = f"in {source}: collect_env names only the first AMD GPU."
    return [Note("detection", source, reason, "If there may be others, add the output of `rocminfo`.")]
