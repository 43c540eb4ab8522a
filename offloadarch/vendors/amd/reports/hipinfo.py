"""Finds the GPUs in the output of hipInfo, which is the usual tool on Windows."""

from collections.abc import Iterator

from offloadarch.core.catalog.products import vendor_by_name
from offloadarch.core.machines.reports.sighting import Sighting
from offloadarch.core.machines.reports.text import NAME, Pasted
from offloadarch.vendors.amd.reports.rocminfo import GFX_ID

_FIELDS = {
    "name": ("device#", rf" +[0-9]+\s[^a-z]{{0,80}}name: +({NAME})"),
    "bus": ("pcibusid:", r" +([0-9]{1,3})\b"),
    "device": ("pcideviceid:", r" +([0-9]{1,2})\b"),
    "target": ("gcnarchname:", rf" +({GFX_ID})"),
}


def sightings(text: Pasted) -> Iterator[Sighting]:
    for number, gpu in enumerate(text.records(_FIELDS)):
        name, target = gpu.get("name", ""), gpu.get("target", "").lower()
        if not name and not target:
            continue
        # HIP also runs on top of CUDA.
        vendor = "amd" if target else vendor_by_name(name) or "amd"
        slot = f"{int(gpu['bus']):02x}:{int(gpu.get('device', 0)):02x}" if "bus" in gpu else ""
        yield Sighting("hipInfo", vendor, name, target, slot=slot, number="" if slot else str(number))
