"""Reads the KFD topology: the list of CPUs and GPUs that AMD's compute driver publishes in sysfs."""

import os
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.machines import pci, sysfs
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.amd.vendor import PART as AMD
from offloadarch.vendors.amd.vendor import gfx_name, kfd_version

_FOLDERS = ("sys/class/kfd/kfd/topology/nodes", "sys/devices/virtual/kfd/kfd/topology/nodes")
# Up to this major version, the runtime trusts its table of PCI IDs over the kernel.
_LAST_MAJOR_BY_PCI_ID = 10
# A location is a PCI address: eight bits for the bus, five for the device, and three for the function.
_FUNCTION_BITS = 0b111
# A property has at most 64 bits.
_MAX_DIGITS = 20


class KfdNode(NamedTuple):
    """An AMD GPU as the kernel describes it, or as an override makes the runtime see it."""

    # None if the runtime has no name for the GPU. It still takes up an index in ROCR_VISIBLE_DEVICES.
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
    # What it really is, if an override has changed `processor`, and the notes on that.
    real: str | None = None
    notes: tuple[Note, ...] = ()


class Topology(NamedTuple):
    """The AMD GPUs that the kernel lists, before the runtime's environment variables are applied."""

    nodes: list[KfdNode]
    notes: list[Note]
    # What to say if there are no nodes.
    absence: str


class _Properties:
    """The lines of a node's `properties` file that matter here, such as "simd_count 152", under the kernel's names."""

    # It is 0 for a CPU.
    simd_count: int | None = None
    simd_per_cu: int = 0
    gfx_target_version: int = 0
    vendor_id: int = AMD.pci_id
    device_id: int = 0
    domain: int = 0
    location_id: int = 0
    drm_render_minor: int = 0
    capability: int | None = None
    unique_id: int = 0

    def __init__(self, text: str) -> None:
        word_after = dict(pairwise(text.split()))
        for key in _Properties.__annotations__:
            word = word_after.get(key, "")
            if word.isdecimal() and len(word) <= _MAX_DIGITS:  # Any other value counts as missing.
                setattr(self, key, int(word))
        # The PCI function. A partition has its index here instead.
        self.function = self.location_id & _FUNCTION_BITS
        # A key that all the partitions of one card share.
        self.slot = self.domain, self.location_id - self.function, self.device_id

    def pci_address(self, function: int) -> str:
        bus, device = self.location_id >> 8, (self.location_id >> 3) & 0x1F
        return f"{self.domain:04x}:{bus:02x}:{device:02x}.{function}"

    def is_on_the_bus(self, root: str) -> bool:
        return os.path.exists(os.path.join(root, pci.BUS, self.pci_address(self.function)))


def topology(root: str, physical: bool) -> Topology | None:
    """Return the GPUs in the topology, in the runtime's order. Return None if there is no topology."""
    folders = [os.path.join(root, folder) for folder in _FOLDERS]
    folder = next(filter(os.path.isdir, folders), None)
    if folder is None:
        return None

    listing, unreadable = _read_nodes(folder)
    notes: list[Note] = []
    if not physical:
        listing, notes = _with_render_device(listing, root)
    notes += unreadable

    # Whole GPUs can share a slot too, but then each function is a real PCI device.
    split_slots = set()
    for properties in listing.values():
        if properties.function and properties.slot not in split_slots and not properties.is_on_the_bus(root):
            split_slots.add(properties.slot)

    nodes = []
    for number, (name, properties) in enumerate(listing.items()):
        if not properties.simd_count:
            continue
        processor, remarks = _identify(name, properties)
        notes += remarks
        is_partition = properties.slot in split_slots and _may_be_split(processor)
        nodes.append(_node(number, processor, properties, is_partition))
    return Topology(nodes, notes, f"{folder} lists no usable GPU.")


def _read_nodes(folder: str) -> tuple[dict[str, _Properties], list[Note]]:
    """Return the properties of each node by its name, and notes about the nodes that can't be read."""
    listing = {}
    names_by_cause = defaultdict(list)
    for name in sorted(filter(str.isdecimal, sysfs.names(folder)), key=int):
        try:
            properties = _Properties(sysfs.read(f"{folder}/{name}/properties"))
        except OSError as error:
            names_by_cause[str(error.strerror)].append(name)
            continue
        if properties.simd_count is None:
            names_by_cause["no simd_count"].append(name)
        else:
            listing[name] = properties

    notes = []
    for cause, names in names_by_cause.items():
        subject = f"KFD node {listed(names)}"
        reason = f"can't read {subject} ({cause}); a container hides GPUs that it was not given."
        notes.append(Note("hidden", subject, reason))
    return listing, notes


def _with_render_device(listing: dict[str, _Properties], root: str) -> tuple[dict[str, _Properties], list[Note]]:
    """Leave out the GPUs whose device file is missing, as it is in a container that was given other GPUs."""
    if not os.path.isdir(os.path.join(root, "dev/dri")):
        return listing, []
    usable, notes = {}, []
    for name, properties in listing.items():
        device_file = f"dev/dri/renderD{properties.drm_render_minor}"
        if properties.drm_render_minor and not os.path.exists(os.path.join(root, device_file)):
            reason = f"left out KFD node {name}: /{device_file} is missing, so the runtime skips it."
            notes.append(Note("hidden", f"KFD node {name}", reason))
        else:
            usable[name] = properties
    return usable, notes


def _identify(name: str, properties: _Properties) -> tuple[str | None, list[Note]]:
    """Return a node's processor, with a note if it is unknown or not the one that the kernel reports."""
    version = properties.gfx_target_version
    reported = gfx_name(*kfd_version(version))
    corrected = _by_pci_id(properties) or (reported and AMD.corrected(reported))
    if corrected and reported and corrected != reported:
        reason = f"the kernel reports {reported} for a GPU that is {corrected}; a newer kernel agrees."
        return corrected, [Note("detection", corrected, reason)]
    if not corrected and not reported:
        evidence = f"gfx_target_version {version}, PCI ID {properties.vendor_id:04x}:{properties.device_id:04x}"
        return None, [unidentified(f"KFD node {name}", evidence)]
    return corrected or reported, []


def _by_pci_id(properties: _Properties) -> str | None:
    major, _, _ = kfd_version(properties.gfx_target_version)
    if properties.vendor_id != AMD.pci_id or major > _LAST_MAJOR_BY_PCI_ID:
        return None
    card = pci.card("amd", properties.device_id)
    return card.processor if card else None


def unidentified(subject: str, evidence: str) -> Note:
    reason = f"left out {subject}: it is unidentified ({evidence})."
    return Note("unidentified", subject, reason, "Name its processor yourself.")


def _may_be_split(processor: str | None) -> bool:
    return processor not in catalog.entries() or amd_facts(processor or "").partitions


def _node(number: int, processor: str | None, properties: _Properties, is_partition: bool) -> KfdNode:
    address = properties.pci_address(0 if is_partition else properties.function)
    simd_count = properties.simd_count or 0
    return KfdNode(
        processor,
        number,
        properties.device_id,
        properties.capability,
        compute_units=simd_count // properties.simd_per_cu if properties.simd_per_cu else None,
        pci_address=address if properties.location_id else None,
        uuid=f"GPU-{properties.unique_id:016x}" if properties.unique_id else None,
        is_partition=is_partition,
    )
