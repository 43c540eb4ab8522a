"""Finds AMD's GPUs on the PCI bus, which works even where no compute driver is loaded."""

import os
import re

from offloadarch.core import catalog
from offloadarch.core.machines import pci, sysfs
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.detection.kfd import KfdNode, Topology, unidentified
from offloadarch.vendors.amd.vendor import Amd

_ADDRESS = r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"


def topology(root: str) -> Topology:
    """Return the AMD GPUs, identified by the version of their graphics block, or else by their PCI ID."""
    nodes, notes = [], []
    for folder in _device_folders(root):
        block = _graphics_block(folder)
        if not block and sysfs.number(folder, "vendor") != Amd.pci_id:
            continue
        device_id = sysfs.number(folder, "device") or 0
        processor = _identify(block, device_id)
        if not processor:
            notes.append(unidentified(folder, f"GC {block or 'unknown'}, PCI ID {Amd.pci_id:04x}:{device_id:04x}"))
        name = os.path.basename(folder)
        nodes.append(
            KfdNode(processor, device_id=device_id, pci_address=name if re.fullmatch(_ADDRESS, name) else None)
        )
    if nodes:
        reason = "there is no KFD topology, so the GPUs come from sysfs; running on them needs the amdgpu driver."
        notes.append(Note("detection", "KFD", reason))
    return Topology(nodes, notes, f"there is no KFD topology and no AMD GPU under {os.path.join(root, 'sys')}.")


def _device_folders(root: str) -> list[str]:
    """Return the folders of the GPUs on the bus and of those with a display driver, each once, by address."""
    drm = os.path.join(root, "sys/class/drm")
    cards = [name for name in sysfs.names(drm) if re.fullmatch(r"card[0-9]+", name)]
    links = [*(os.path.join(drm, card, "device") for card in cards), *pci.gpu_folders(root)]
    folders = {os.path.realpath(link) for link in links}
    return sorted(folders, key=lambda folder: (os.path.basename(folder), folder))


def _graphics_block(folder: str) -> str | None:
    """Return the version of a GPU's graphics and compute (GC) block, such as "9.4.2"."""
    parts = [sysfs.number(folder, "ip_discovery/die/0/GC/0", part) for part in ("major", "minor", "revision")]
    return None if None in parts else ".".join(map(str, parts))


def _identify(block: str | None, device_id: int) -> str | None:
    # A block's version only looks like a processor's name: 9.4.2 is gfx90a, not gfx942.
    for processor, blocks in catalog.having("gc").items():
        if block in blocks:
            return processor
    known = pci.card("amd", device_id)
    return known.processor if known else None
