"""The records that describe a machine and its GPUs."""

from collections.abc import Iterable
from typing import NamedTuple

from offloadarch.core.catalog.model import Version
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId, facts
from offloadarch.support.notes import Note, texts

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
    # The newest CUDA version that NVIDIA's driver supports, such as (12, 2).
    cuda_driver: Version | None = None
    # The HIP release that is installed, such as (6, 4).
    hip: Version | None = None
    # One of CPUS.
    cpu: str | None = None
    # One of SYSTEMS.
    system: str | None = None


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


class _DetectionFields(NamedTuple):
    devices: tuple[Device, ...] = ()
    notes: tuple[str, ...] = ()


class Detection(_DetectionFields):
    """The result of `offloadarch.detect()`. It is true if there is a GPU; otherwise, `notes` says why there is none.

    Callers may write `devices, notes = detect()`, so the other attributes are not fields of the tuple.
    """

    # The notes as records.
    details: tuple[Note, ...] = ()
    # NVIDIA's driver, with the environment variables that change what it loads.
    driver = Runtime()
    machine = Machine()

    @classmethod
    def of(cls, machine: Machine, driver: Runtime) -> "Detection":
        detection = cls(machine.devices, texts(machine.notes))
        detection.details = machine.notes
        detection.driver = driver
        detection.machine = machine
        return detection

    def __bool__(self) -> bool:
        return bool(self.devices)


class Findings(NamedTuple):
    """What the search for one vendor's GPUs found."""

    devices: tuple[Device, ...] = ()
    notes: tuple[Note, ...] = ()
    # Why this vendor has no GPU here. It is shown only if the other vendor has none either.
    absence: str | None = None
    # NVIDIA's driver.
    driver: Runtime = Runtime()


class Node(NamedTuple):
    """An AMD GPU as the kernel describes it."""

    # None if the GPU could not be identified. It still takes up an index in ROCR_VISIBLE_DEVICES.
    processor: str | None
    # The runtime's number for the node. It counts CPU nodes too, and skips the nodes that a container hides.
    number: int | None = None
    device_id: int = 0
    # The bits of the kernel's `capability` property.
    capability: int | None = None
    compute_units: int | None = None
    pci_address: str | None = None
    uuid: str | None = None
    is_partition: bool = False


class Survey(NamedTuple):
    """The AMD GPUs that the kernel lists, before the runtime's environment variables are applied."""

    nodes: list[Node]
    notes: list[Note]
    # What to say if there are no nodes.
    absence: str
