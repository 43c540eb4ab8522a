"""Reads lspci's lines, such as "03:00.0 VGA compatible controller: NVIDIA Corporation AD102 [GeForce RTX 4090]"."""

import re
from collections.abc import Iterator

from offloadarch.core import catalog
from offloadarch.core.catalog import products
from offloadarch.core.machines import pci
from offloadarch.core.machines.reports.sighting import Sighting, slot_of
from offloadarch.core.machines.reports.text import Pasted

# A whole line or a whole item of a selection. People often paste only the end of it, so most parts are optional.
LINE = r"""(?ix)
    (?<![^;\n]) [ \t]*
    (?: (?:[0-9a-f]{4}:)? [0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [ ] [^:;\n]{1,50} :[ ] )?
    (?: Advanced[ ]Micro[ ]Devices,[ ]Inc\.[ ]\[AMD(?:/ATI)?\][ ] | NVIDIA[ ]Corporation[ ] )?
    (?P<chip> \w[\w /.-]{0,40}? )
    (?: [ ]\[ (?![0-9a-f]{4}:) (?P<names> [^\]\n]{1,120} ) \] )?
    (?: [ ]\[ (?P<pci_id> (?:1002|10de):[0-9a-f]{4} ) \] )?
    (?: [ ]\(rev[ ][0-9a-f]{2}\) )?
    [ \t\r]* (?![^;\n])
"""

# In a report, a GPU is told from its card's audio and USB functions by its class.
_CLASSES = ("vga compatible controller", "3d controller", "display controller", "processing accelerators")
_VENDOR = r"(nvidia corporation|advanced micro devices(?:,? inc\.)?(?: \[amd(?:/ati)?\])?|ati technologies inc)"
_AFTER_CLASS = (
    rf"""(?: \[[0-9a-f]{{4}}\])?(?::|") +"?(?:{_VENDOR}"? +"?|(?=device \[?(?:1002|10de):))([^\n"`|<]{{1,200}})"""
)
# lspci -n prints only numbers.
_NUMBERS = r"(?:(?<= 030[02]: ....:)|(?<= 0380: ....:)|(?<= 1200: ....:))([0-9a-f]{4})\b"


def sightings(text: Pasted) -> Iterator[Sighting]:
    for device_class in _CLASSES:
        for line in text.find(device_class, _AFTER_CLASS):
            is_nvidia = "nvidia" in (line[1] or "") or "10de:" in line[2]
            name = re.split(r"(?i) \(rev | \(prog-if | \[(?:1002|10de):", text.typed(line, 2))[0]
            number = re.search(r"(?:(?:1002|10de):|^device )([0-9a-f]{4})\b", line[2])
            yield Sighting(
                "lspci", "nvidia" if is_nvidia else "amd", name, "", number[1] if number else "", _slot(line)
            )
    for line in text.find("1002:", _NUMBERS):
        yield Sighting("lspci", "amd", device_id=line[1], slot=_slot(line))
    for line in text.find("10de:", _NUMBERS):
        yield Sighting("lspci", "nvidia", device_id=line[1], slot=_slot(line))


def _slot(line: re.Match[str]) -> str:
    """Return the slot in the address that stands just before a match."""
    return slot_of(line.string[max(line.start() - 16, 0) : line.start()])


def processors(chip: str, names: str | None, pci_id: str | None) -> set[str]:
    """Return the processors that a line may mean, from its best evidence. A GPU that is not known has none.

    `chip` is a code name such as "Navi 31", and `names` lists products, such as "Radeon RX 7900 XT/7900 XTX".
    """
    card = pci.card(pci_id or "")
    return {card.processor} if card else by_description(chip, names)


def product(names: str | None, pci_id: str | None) -> str | None:
    """Return the best name that a line has for its product."""
    card = pci.card(pci_id or "")
    return card.product if card and card.product else names


def by_description(chip: str, names: str | None) -> set[str]:
    exact = _by_code_name(chip)
    if exact:
        return exact
    # AMD's code names may end in a variant, as "Navi 21 XL" does.
    by_chip = set(products.named(re.sub(r"(?i)(?<=[0-9]) [a-z]+(/.*)?$", "", chip)))
    if len(by_chip) == 1 or not names:
        return by_chip
    return set(products.named(names)) or by_chip


def _by_code_name(chip: str) -> set[str]:
    known = catalog.processors().values()
    of_amd = {each.name for each in known if chip.lower() in map(str.lower, each.pci)}
    # NVIDIA's code names may end in letters for the market, as AD103M and GA102GL do.
    return of_amd or {each.name for each in known if each.chips and re.fullmatch(f"{each.chips}[A-Z]*", chip.upper())}
