"""Finds GPUs on the PCI bus, which works even where no compute driver is loaded."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.machines import sysfs
from offloadarch.core.machines.model import Node, Survey
from offloadarch.support.notes import Note

AMD = 0x1002
NVIDIA = 0x10DE
BUS = "sys/bus/pci/devices"
# The PCI classes of display controllers and of accelerators, such as the MI300X.
_GPU_CLASSES = (0x03, 0x12)
_ADDRESS = r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"


class Card(NamedTuple):
    processor: str
    product: str | None


@catalog.derived
def devices() -> Mapping[int, Card]:
    """Return AMD's cards by their PCI device IDs."""
    cards = {}
    for processor, products in catalog.having("pci").items():
        for product, device_ids in products.items():
            for device_id in device_ids.split():
                cards[int(device_id, 16)] = Card(processor, product)
    return cards


def card(pci_id: str) -> Card | None:
    """Return the card that has an ID such as "1002:744c", which is the vendor's number and the device's."""
    vendor, _, device = pci_id.lower().partition(":")
    if vendor == f"{AMD:04x}":
        return devices().get(int(device, 16))
    if vendor == f"{NVIDIA:04x}":
        return _nvidia_cards().get(device)
    return None


@cache
def _nvidia_cards() -> Mapping[str, Card]:
    device_ids = catalog.load("nvidia_pci")["devices"]
    return {device: Card(processor, None) for processor, devices in device_ids.items() for device in devices.split()}


def unidentified(subject: str, evidence: str) -> Note:
    reason = f"left out {subject}: it is unidentified ({evidence})."
    return Note("unidentified", subject, reason, "Name its processor yourself.")


def gpu_folders(root: str) -> list[str]:
    """Return the sysfs folder of every GPU on the bus, whoever made it."""
    folders = []
    for address in sysfs.names(root, BUS):
        class_code = sysfs.number(root, BUS, address, "class")
        if class_code is not None and class_code >> 16 in _GPU_CLASSES:
            folders.append(os.path.join(root, BUS, address))
    return folders


def survey(root: str) -> Survey:
    """Return the AMD GPUs, identified by the version of their graphics block, or else by their PCI ID."""
    nodes, notes = [], []
    for folder in _device_folders(root):
        block = _graphics_block(folder)
        if not block and sysfs.number(folder, "vendor") != AMD:
            continue
        device_id = sysfs.number(folder, "device") or 0
        processor = _identify(block, device_id)
        if not processor:
            notes.append(unidentified(folder, f"GC {block or 'unknown'}, PCI ID {AMD:04x}:{device_id:04x}"))
        name = os.path.basename(folder)
        nodes.append(Node(processor, device_id=device_id, pci_address=name if re.fullmatch(_ADDRESS, name) else None))
    if nodes:
        reason = "there is no KFD topology, so the GPUs come from sysfs; running on them needs the amdgpu driver."
        notes.append(Note("detection", "KFD", reason))
    return Survey(nodes, notes, f"there is no KFD topology and no AMD GPU under {os.path.join(root, 'sys')}.")


def _device_folders(root: str) -> list[str]:
    """Return the folders of the GPUs on the bus and of those with a display driver, each once, by address."""
    drm = os.path.join(root, "sys/class/drm")
    cards = [name for name in sysfs.names(drm) if re.fullmatch(r"card[0-9]+", name)]
    links = [*(os.path.join(drm, card, "device") for card in cards), *gpu_folders(root)]
    folders = {os.path.realpath(link) for link in links}
    return sorted(folders, key=lambda folder: (os.path.basename(folder), folder))


def _graphics_block(folder: str) -> str | None:
    """Return the version of a GPU's graphics and compute (GC) block, such as "9.4.2"."""
    parts = [sysfs.number(folder, "ip_discovery/die/0/GC/0", part) for part in ("major", "minor", "revision")]
    return None if None in parts else ".".join(map(str, parts))


def _identify(block: str | None, device_id: int) -> str | None:
    # A block's version only looks like a processor's name: 9.4.2 is gfx90a, not gfx942.
    for processor in catalog.processors().values():
        if block in processor.gc:
            return processor.name
    known = devices().get(device_id)
    return known.processor if known else None
