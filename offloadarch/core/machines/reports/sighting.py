"""What one tool says about one GPU, and the protocol of the readers of a vendor's tools."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

from offloadarch.core import plugins
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.vendor import VendorName, Version
from offloadarch.support.notes import Note

PCI_ADDRESS = r"(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"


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


class ReportReader(Protocol):
    """Finds what one vendor's tools say in pasted text."""

    # The tools whose output it reads, and the command that says best which GPUs a machine has.
    tools: tuple[str, ...]
    best_command: str
    # Words that its tools print on one system only, each with that system.
    systems: Mapping[str, str] = {}
    # A sentence on why a tool may print another target than the GPU's name implies.
    why_another_target: str = ""

    def sightings(self, text: Pasted) -> Iterable[Sighting]: ...

    def releases(self, text: Pasted) -> set[Version]:
        """Return the releases of the vendor's runtime that the text names."""

    def remarks(self, source: str, tools: Collection[str]) -> list[Note]:
        """Return what a user should know if only these tools list the vendor's GPUs."""
        return []


def readers() -> Mapping[VendorName, ReportReader]:
    return plugins.vendor_parts("reports")


def slot_of(address: str | None) -> str:
    """Return "03:00" for a PCI address such as 0000:03:00.0, and nothing for any other text."""
    found = re.search(r"([0-9a-f]{2}:[0-9a-f]{2})\.[0-7]", (address or "").lower())
    return found[1] if found else ""


def device_id_of(number: str | None) -> str:
    """Return "744c" for "0x744C", and nothing for any other text."""
    found = re.fullmatch(r"0x([0-9a-f]{4})", (number or "").strip().lower())
    return found[1] if found else ""
