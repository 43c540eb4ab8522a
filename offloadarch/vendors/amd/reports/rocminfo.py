"""Finds the GPUs in the output of rocminfo, whole or as `grep` leaves it."""

import re
from collections.abc import Iterator

from offloadarch.core.machines.reports.sighting import Sighting
from offloadarch.core.machines.reports.text import NAME, Pasted

# A processor with its modes, as in gfx90a:sramecc+:xnack-. A generic target does not match.
GFX_ID = r"gfx[1-9][0-9]{1,3}[0-9a-f](?:-strict)?(?![\w-])(?::(?:sramecc|xnack)[+-]){0,2}"
_ISA = "amdgcn-amd-amdhsa--"
# The label must be just "Name", and not the end of gcnArchName or of the "ISA Name" in a compiler's log.
_AFTER_NAME = r"(?<![\w.]name:)(?<!isa name:)(?<!- name:) +"
_FIELDS = {
    "target": ("name:", rf"{_AFTER_NAME}({GFX_ID})"),
    "name": ("marketing name:", rf" *({NAME})"),
    "chip": ("chip id:", r" +([0-9]{1,5})\("),
    "bdf": ("bdfid:", r" +([0-9]{1,5})\b"),
    "isa": ("name:", rf"{_AFTER_NAME}{_ISA}({GFX_ID})"),
}
# rocminfo lists CPUs and NPUs too, and a CPU's name may mention its graphics.
_GPU_NAME = r"(?i)(?:amd )?(?:radeon|instinct|firepro|custom gpu)|.*\["


def sightings(text: Pasted) -> Iterator[Sighting]:
    for number, agent in enumerate(text.records(_FIELDS)):
        name = re.split(r"(?i) ?(?:vendor )?name:", agent.get("name", ""))[0]
        target, isa = agent.get("target", "").lower(), agent.get("isa", "").lower()
        if not target and not re.match(_GPU_NAME, name):
            name, agent = "", {}
        if target and isa and isa.partition(":")[0] != target:
            # Lines were left out, and these two are of different GPUs.
            yield Sighting("rocminfo", "amd", target=isa, number=f"after {number}")
            isa = ""
        if not (name or target or isa):
            continue
        device_id = f"{int(agent['chip']):04x}" if "chip" in agent else ""
        slot = _slot(int(agent["bdf"])) if "bdf" in agent else ""
        yield Sighting("rocminfo", "amd", name, isa or target, device_id, slot, "" if slot else str(number))


def _slot(bdf: int) -> str:
    """Split the number that holds a bus in its high byte, and then a device in five bits."""
    return f"{bdf >> 8:02x}:{bdf >> 3 & 0x1F:02x}"
