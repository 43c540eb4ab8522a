"""The records that describe a machine and its GPUs."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import VendorName
from offloadarch.support.notes import Note

CPUS = ("x86_64", "aarch64")
SYSTEMS = ("linux", "windows")
_CPU_SPELLINGS = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


def read_cpu(name: str) -> str | None:
    """Return the member of CPUS that a system's name for its CPU means, such as x86_64 for Windows' AMD64."""
    return _CPU_SPELLINGS.get(name.strip().lower())


class Device(NamedTuple):
    """One GPU, or one partition of it, as the runtime will see it."""

    target_id: TargetId
    product: str | None = None
    compute_units: int | None = None
    pci_address: str | None = None
    uuid: str | None = None
    is_partition: bool = False
    # What it really is, if an override makes it pass for `target_id`.
    real: TargetId | None = None
    # How the variable that hides GPUs from its runtime refers to it. Only detection knows that.
    handle: str = ""
    # Why the runtime would not list it at all.
    obstacles: tuple[Note, ...] = ()

    @property
    def processor(self) -> str:
        return self.target_id.processor

    @property
    def architecture(self) -> str | None:
        return facts(self.target_id).architecture

    @property
    def kind(self) -> str | None:
        return facts(self.target_id).kind or None


class Machine(NamedTuple):
    """A computer's GPUs, and what else decides whether a program runs on them. None means "not known"."""

    devices: tuple[Device, ...] = ()
    # What a user should know about how the GPUs were found. If there is no GPU, these say why.
    notes: tuple[Note, ...] = ()
    # Each vendor's runtime, where something is known about it. These are pairs, so that a machine can be a key.
    runtimes: tuple[tuple[VendorName, Runtime], ...] = ()
    # One of CPUS.
    cpu: str | None = None
    # One of SYSTEMS.
    system: str | None = None
    # How the user named it, such as "h100" or "@node.json".
    name: str = ""
    # Whether it is the machine that offloadarch runs on.
    is_here: bool = False

    def has(self, vendor: VendorName | None) -> bool:
        return any(device.target_id.vendor == vendor for device in self.devices)

    def runtime(self, vendor: VendorName) -> Runtime:
        return dict(self.runtimes).get(vendor, Runtime())

    def with_runtime(self, vendor: VendorName, runtime: Runtime) -> "Machine":
        runtimes = {**dict(self.runtimes), vendor: runtime}
        return self._replace(runtimes=tuple(sorted(pair for pair in runtimes.items() if pair[1] != Runtime())))


class Gpus(NamedTuple):
    """The GPUs that `native` or an `@FILE` stands for in a selection. One file may describe several machines."""

    ids: tuple[TargetId, ...]
    notes: tuple[Note, ...] = ()
    # The processor and the product's name of each GPU.
    products: tuple[tuple[str, str], ...] = ()
    machines: tuple[Machine, ...] = ()

    @classmethod
    def of(cls, machines: Iterable[Machine]) -> "Gpus":
        machines = tuple(machines)
        devices = [device for machine in machines for device in machine.devices]
        return cls(
            ids=tuple(device.target_id for device in devices),
            notes=tuple(dict.fromkeys(note for machine in machines for note in machine.notes)),
            products=tuple((device.processor, device.product or "") for device in devices),
            machines=machines,
        )


class Findings(NamedTuple):
    """What the search for one vendor's GPUs found."""

    devices: tuple[Device, ...] = ()
    notes: tuple[Note, ...] = ()
    # Why this vendor has no GPU here. It is shown only if no other vendor has one either.
    absence: str | None = None
    runtime: Runtime = Runtime()


# Given a system root, the environment and `physical`, it returns one vendor's GPUs as its runtime would see them. With
# a root, only that tree is read: no driver is loaded and no tool is run. With `physical`, the variables that hide or
# rename GPUs are ignored.
Detector = Callable[[str | None, Mapping[str, str], bool], Findings]
