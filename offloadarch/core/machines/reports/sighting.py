"""The record of what one tool says about one GPU, and the patterns that several tools share."""

import re
from typing import NamedTuple

from offloadarch.core.catalog.model import VendorName

# An AMD processor with its modes, as in gfx90a:sramecc+:xnack-. A generic target does not match.
GFX_ID = r"gfx[1-9][0-9]{1,3}[0-9a-f](?:-strict)?(?![\w-])(?::(?:sramecc|xnack)[+-]){0,2}"
PCI_ADDRESS = r"(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"
# The words with which a GPU's name begins.
NVIDIA_BRANDS = ("nvidia", "tesla", "quadro", "geforce", "titan", "grid")
_AMD_BRANDS = ("amd", "radeon", "instinct", "firepro")


class Sighting(NamedTuple):
    """One GPU in one tool's output. Whatever the tool does not print is empty."""

    # The tool, with the option that makes it print in this form, such as "nvidia-smi -L".
    listing: str
    # None if only the name tells, as in a report that a person filled in.
    vendor: VendorName | None
    # The name as it was printed. Where the tool cut it short, it begins or ends with "...".
    name: str = ""
    # A target ID, such as gfx90a:xnack- or sm_86.
    target: str = ""
    # The PCI device ID as four hex digits, without the vendor's.
    device_id: str = ""
    # The PCI bus and device, such as "03:00". Not every tool prints the domain and the function.
    slot: str = ""
    # Anything else that tells it from the other GPUs of the same listing, such as its index.
    number: str = ""

    @property
    def tool(self) -> str:
        return self.listing.partition(" ")[0]


def slot_of(address: str | None) -> str:
    """Return "03:00" for a PCI address such as 0000:03:00.0, and nothing for any other text."""
    found = re.search(r"([0-9a-f]{2}:[0-9a-f]{2})\.[0-7]", (address or "").lower())
    return found[1] if found else ""


def device_id_of(number: str | None) -> str:
    """Return "744c" for "0x744C", and nothing for any other text."""
    found = re.fullmatch(r"0x([0-9a-f]{4})", (number or "").strip().lower())
    return found[1] if found else ""


def vendor_by_name(name: str) -> VendorName | None:
    """Return the vendor whose brand a GPU's name begins with, if it begins with one."""
    first_word = re.split(r"\W", name.lower())[0]
    if first_word in NVIDIA_BRANDS:
        return "nvidia"
    return "amd" if first_word in _AMD_BRANDS else None
