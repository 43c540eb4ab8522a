"""How the two vendors spell and order their targets' names, apart from features such as `:xnack+`."""

import re
from typing import NamedTuple

from offloadarch.core.catalog.model import GENERIC_NAME, GFX_NAME, SPIRV, vendor_of

# sm_90a, sm90, compute_90, 90-real, 90-virtual and 9.0 are all in use.
_NVIDIA_NAME = r"(?P<prefix>sm_?|compute_)?([1-9][0-9]?)\.?([0-9])(?P<suffix>[af]?)(?P<form>-real|-virtual)?"


class Name(NamedTuple):
    """A target's name in parts. Only NVIDIA's have a suffix, or can be PTX."""

    processor: str
    suffix: str = ""
    ptx: bool = False

    def __str__(self) -> str:
        stem = self.processor.replace("sm_", "compute_") if self.ptx else self.processor
        return stem + self.suffix


def read_name(text: str) -> Name | None:
    """Return the name that lower-case text spells, whether or not the catalog knows it, or None if it spells none."""
    if text == SPIRV or re.fullmatch(GFX_NAME, text) or re.fullmatch(GENERIC_NAME, text):
        return Name(text)
    match = re.fullmatch(_NVIDIA_NAME, text)
    if not match:
        return None
    is_ptx = match["prefix"] == "compute_" or match["form"] == "-virtual"
    return Name(f"sm_{match[2]}{match[3]}", match["suffix"], is_ptx)


def section(processor: str) -> int:
    """Return where a processor stands in a list: AMD's chips, their generics, SPIR-V, and then NVIDIA's."""
    if vendor_of(processor) == "nvidia":
        return 3
    if processor == SPIRV:
        return 2
    return 1 if processor.endswith("-generic") else 0
