"""Finds the GPUs in the output of rocm-smi: its tables, and its labelled values as text, JSON or CSV."""

import re
from collections.abc import Iterator, Mapping

from offloadarch.core.machines import pci
from offloadarch.core.machines.reports import tables
from offloadarch.core.machines.reports.sighting import Sighting, device_id_of, slot_of
from offloadarch.core.machines.reports.text import NAME, Pasted
from offloadarch.vendors.amd.reports.rocminfo import GFX_ID

_LABELS = ("card series", "device name", "card model", "device id", "gpu id", "gfx version", "pci bus")
_LABEL = "|".join(_LABELS)
# GPU[0]  : Card Series:  AMD Instinct MI210
_LINE = rf"([0-9]{{1,3}})\] *: ({_LABEL}): *({NAME})"
# "card0": {"Card Series": "AMD Instinct MI210", ...}
_JSON_CARD = r"""([0-9]{1,3})["']: *\{([^{}]*)"""
_JSON_VALUE = rf"""["']({_LABEL})["']: *["']([^"'\n]{{0,120}})"""

# The first table has had three forms: with device IDs, with names on a second line, and with neither.
_ROW_WITH_ID = r"([0-9a-f]{4}), +([0-9]{1,6}) +(?:[0-9.]+\?*c|n/a) "
_ROW_WITH_NAME = r"[0-9a-f]{1,4} : 0x[0-9a-f]{2}\][^\n]{0,200}\n[\s>]*([^\n]{1,20})"
_NAME_WIDTH = 20
_TABLE_WITHOUT_NAMES = r"[^\n]{0,200}((?:\n[\s>]*[0-9]{1,3} +(?:[0-9.]+c|n/a) [^\n]{0,200})+)"
# --showhw has a device ID, a GUID and a target.
_HARDWARE_ROW = r"([0-9a-f]{4}) +([0-9]{1,6}) +(gfx[0-9a-f]+) "


def sightings(text: Pasted) -> Iterator[Sighting]:
    cards = [*_labelled_lines(text), *_json_cards(text)]
    cards += tables.rows(text, "device", ["device", *_LABELS]) if "card0," in text.lower else []
    for card in cards:
        if card.keys() & _LABELS:
            yield _card(card)
    yield from _table_rows(text)


def corrected_target(printed: str) -> str:
    """Return the target for a "GFX Version". Some releases print gfx90a as gfx9010, and gfx1101 as gfx11001."""
    printed = printed.lower()
    padded = re.fullmatch(r"gfx(9|1[0-9])0(0[0-9]|1[0-5])", printed)
    if padded:
        return f"gfx{padded[1]}0{int(padded[2]):x}"
    return printed if re.fullmatch(GFX_ID, printed) else ""


def _labelled_lines(text: Pasted) -> list[dict[str, str]]:
    """Return each GPU's values, which may be spread over several sections. A value that changes is a new GPU's."""
    cards: list[dict[str, str]] = []
    latest: dict[str, dict[str, str]] = {}
    for line in text.find("gpu[", _LINE):
        index, label, value = line[1], line[2], text.typed(line, 3)
        if index not in latest or latest[index].get(label, value) != value:
            latest[index] = {"device": index}
            cards.append(latest[index])
        latest[index][label] = value
    return cards


def _json_cards(text: Pasted) -> Iterator[dict[str, str]]:
    for quote in "\"'":
        for card in text.distinct(f"{quote}card", _JSON_CARD):
            values = re.compile(_JSON_VALUE).finditer(text.lower, *card.span(2))
            yield {"device": card[1], **{value[1]: text.typed(value, 2) for value in values}}


def _card(values: Mapping[str, str]) -> Sighting:
    model = values.get("card model", "")
    names = [values.get("card series", ""), values.get("device name", ""), "" if model[:2].lower() == "0x" else model]
    name = next((name for name in names if name.lower() not in ("", "n/a")), "")
    device_id = device_id_of(values.get("device id") or values.get("gpu id"))
    # Older releases print the board maker's own ID as the model, and no device ID is the same as any that we know.
    if not device_id and pci.card("amd", int(device_id_of(model) or "0", 16)):
        device_id = device_id_of(model)
    target = corrected_target(values.get("gfx version", ""))
    number = values["device"].lower().removeprefix("card")
    return Sighting("rocm-smi -a", "amd", name, target, device_id, slot_of(values.get("pci bus")), number)


def _table_rows(text: Pasted) -> Iterator[Sighting]:
    for row in text.distinct(" 0x", _ROW_WITH_ID):
        yield Sighting("rocm-smi", "amd", device_id=row[1], number=row[2])
    for row in text.distinct(" 0x", _HARDWARE_ROW):
        yield Sighting("rocm-smi --showhw", "amd", target=corrected_target(row[3]), device_id=row[1], number=row[2])
    for row in text.distinct(" [0x", _ROW_WITH_NAME):
        is_cut = len(row[1].rstrip()) == _NAME_WIDTH
        yield Sighting("rocm-smi", "amd", text.typed(row) + ("..." if is_cut else ""))
    for table in text.find(" avgpwr ", _TABLE_WITHOUT_NAMES):
        for index in re.findall(r"\n[ >]*([0-9]+) ", table[1]):
            yield Sighting("rocm-smi", "amd", number=index)
