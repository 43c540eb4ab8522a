"""Says which processor a GPU in a tool's output is. A target ID counts most, then a PCI ID, and then the name."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.catalog import products
from offloadarch.core.machines import pci
from offloadarch.core.machines.model import Device
from offloadarch.core.machines.reports import lspci
from offloadarch.core.machines.reports.sighting import Sighting, device_id_of, readers
from offloadarch.core.target_id import TargetId, in_mode, read_target
from offloadarch.core.vendor import VendorName, naming, vendor_of
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted

CUT = "..."


class Identification(NamedTuple):
    # None if the evidence fits no processor, or several. Its product is the catalog's name, never the pasted text.
    device: Device | None
    # The processors that its PCI ID or its name may mean, whatever target ID the tool printed.
    candidates: frozenset[str]
    notes: tuple[Note, ...] = ()


def identify(gpu: Sighting) -> Identification:
    by_name = _by_name(gpu.name, gpu.vendor)
    device_id = gpu.device_id or device_id_of(gpu.name)
    card = pci.card(gpu.vendor, int(device_id, 16)) if gpu.vendor and device_id else None
    candidates = frozenset([card.processor] if card else by_name)

    target, notes = _stated_target(gpu)
    if target is None and len(candidates) != 1:
        return Identification(None, candidates)
    target = target or TargetId(processor=min(candidates))
    if by_name and target.processor not in by_name:
        notes.append(_conflict(gpu, target, quoted(gpu.name), by_name))
    elif card and card.processor != target.processor:
        notes.append(_conflict(gpu, target, f"the GPU with PCI ID {device_id}", {card.processor: None}))

    product = by_name.get(target.processor) or (card.product if card and card.processor == target.processor else None)
    return Identification(Device(target, product), candidates, tuple(notes))


def _stated_target(gpu: Sighting) -> tuple[TargetId | None, list[Note]]:
    """Return the target ID that the tool printed, corrected as `detect` corrects the kernel's."""
    target = read_target(gpu.target) if gpu.target else None
    if target is None:
        return None, []
    printed, notes = target.processor, []
    name = naming(printed).corrected(printed)
    if name != printed:
        reason = f"{gpu.tool} reports {printed} for a GPU that is {name}; a newer kernel agrees."
        notes.append(Note("detection", name, reason))
    if name not in catalog.entries():
        reason = f"{gpu.tool} reports {name}, which the catalog lacks, so only its name is known."
        return TargetId(processor=name), [Note("unknown-target", name, reason)]
    return in_mode(name, target.features), notes


def _conflict(gpu: Sighting, target: TargetId, subject: str, expected: Mapping[str, object]) -> Note:
    reason = f"{subject} is {' or '.join(sorted(expected))}, but counts as {target}"
    if not gpu.target:
        return Note("conflict", str(target), f"{reason}, by its PCI ID.")
    cause = readers()[target.vendor].why_another_target if target.vendor in readers() else ""
    return Note("conflict", str(target), f"{reason}, which is the ID that {gpu.tool} prints. {cause}".rstrip())


def _by_name(name: str, vendor: VendorName | None) -> Mapping[str, str | None]:
    """Return the vendor's processors that a name may mean, each with the product if the name is enough to tell."""
    found: Mapping[str, str | None]
    if name.startswith(CUT):
        found = products.named(name.partition(" ")[2])
    elif name.endswith(CUT):
        start = name.removesuffix(CUT)
        found = dict.fromkeys(products.starting_with(start)) or _by_description(start)
    else:
        found = products.named(name) or _by_description(name)
    return {processor: title for processor, title in found.items() if vendor in (None, vendor_of(processor))}


def _by_description(name: str) -> Mapping[str, None]:
    """Read a name from the table of PCI IDs, such as "Navi 31 [Radeon RX 7900 XTX]", which other tools print too."""
    chip, _, names = name.partition(" [")
    return dict.fromkeys(lspci.by_description(chip, re.sub(r"\].*", "", names)))
