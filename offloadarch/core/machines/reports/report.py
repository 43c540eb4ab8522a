"""Turns a bug report or a log into the machine that it describes."""

from collections.abc import Collection, Sequence

from offloadarch.core.catalog import products
from offloadarch.core.catalog.model import dotted
from offloadarch.core.machines.model import Device, Machine
from offloadarch.core.machines.reports import collect_env, lspci, merging
from offloadarch.core.machines.reports.merging import GpuKind
from offloadarch.core.machines.reports.sighting import readers
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.runtime import Runtime
from offloadarch.core.vendor import VendorName, Version, vendors
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed


def tools() -> str:
    """Return the tools whose output is read, for messages."""
    return f"{listed(tool for reader in readers().values() for tool in reader.tools)}, lspci or PyTorch's collect_env"


def machine_in(pasted: str, source: str) -> Machine | None:
    """Return the machine that a text describes, with a note on what was found, or None if it lists no GPU.

    Raises OffloadArchError if a GPU can't be identified.
    """
    text = Pasted(pasted)
    sightings = [gpu for reader in readers().values() for gpu in reader.sightings(text)]
    kinds = merging.identified([*sightings, *collect_env.sightings(text), *lspci.sightings(text)])
    if not kinds:
        return None
    devices = _devices(kinds)
    systems = {system for reader in readers().values() for sign, system in reader.systems.items() if sign in text.lower}
    cpus = collect_env.cpus(text) or _cpus_of(devices)
    machine = Machine(devices, cpu=_only(cpus), system=_only(systems | collect_env.systems(text)))
    notes = [note._replace(reason=f"in {source}: {note.reason}") for kind in kinds for note in kind.identity.notes]
    for vendor, reader in readers().items():
        if machine.has(vendor):
            releases = reader.releases(text)
            machine = machine.with_runtime(vendor, Runtime(min(releases, default=None)))
            notes += _on_several(source, vendor, releases)
            notes += reader.remarks(source, {kind.gpu.tool for kind in kinds if kind.gpu.vendor == vendor})
    return machine._replace(notes=tuple(dict.fromkeys([_summary(source, kinds, machine), *notes])))


def _devices(kinds: Sequence[GpuKind]) -> tuple[Device, ...]:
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


def _summary(source: str, kinds: Sequence[GpuKind], machine: Machine) -> Note:
    products_by_target = {device.target_id: device.product for device in reversed(machine.devices)}
    gpus = [f"{target} ({name})" if name else str(target) for target, name in sorted(products_by_target.items())]
    tools = " and ".join(dict.fromkeys(kind.gpu.tool for kind in kinds))
    software = [f"{vendors()[name].runtime_title} {dotted(each.release or ())}" for name, each in machine.runtimes]
    with_software = f", with {' and '.join(software)}" if software else ""
    return Note("detection", source, f"{source} has the output of {tools}: {listed(gpus)}{with_software}.")


def _on_several(source: str, vendor: VendorName, releases: Collection[Version]) -> list[Note]:
    if len(releases) < 2:
        return []
    runtimes = " and ".join(f"{vendors()[vendor].runtime_title} {dotted(release)}" for release in sorted(releases))
    reason = f"{source} names several runtimes, {runtimes}, and the oldest counts."
    return [Note("conflict", source, reason, "Give each machine a file of its own.")]
