"""Finds the GPUs in the output of amd-smi: its table, `amd-smi list`, and `amd-smi static` as text, JSON or CSV."""

from collections.abc import Iterator, Mapping

from offloadarch.core.machines.reports import tables
from offloadarch.core.machines.reports.sighting import PCI_ADDRESS, Sighting, device_id_of, slot_of
from offloadarch.core.machines.reports.text import NAME, Pasted
from offloadarch.vendors.amd.reports.rocm_smi import corrected_target

# What stands between a key and its value, in the text and in the JSON.
_THEN = r"""["']?: *["']?"""
_FIELDS = {
    "market_name": ("market_name", rf"{_THEN}({NAME})"),
    "device_id": ("device_id", rf"(?<!\wdevice_id){_THEN}(0x[0-9a-f]{{4}})\b"),
    "target_graphics_version": ("target_graphics_version", rf"{_THEN}(gfx[0-9a-f]+)"),
    "bdf": ("bdf", rf"{_THEN}({PCI_ADDRESS})"),
}
# | 0000:05:00.0    AMD Instinct MI300X | 0 %      40 °C ...
_ROW = r"([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) +(?!(?:on|off|n/a) *\|)([^|\n]{1,60})\| +(?:n/a|[0-9]+ ?%)"
# The second half of the UUID's first part is the device ID.
_LISTED = rf"""{_THEN}({PCI_ADDRESS})[\s>|"',]+uuid{_THEN}(?:[0-9a-f]{{4}}([0-9a-f]{{4}})-0000-1000-)?"""


def sightings(text: Pasted) -> Iterator[Sighting]:
    if "market_name" in text.lower or "target_graphics_version" in text.lower:
        gpus = [*text.records(_FIELDS), *tables.rows(text, "market_name", [*_FIELDS, "gpu"])]
        for number, gpu in enumerate(gpus):
            if "market_name" in gpu or "target_graphics_version" in gpu:
                yield _static(gpu, number)
    for row in text.distinct("| ", _ROW):
        yield Sighting("amd-smi", "amd", text.typed(row, 2), slot=slot_of(row[1]))
    for listed in text.distinct("bdf", _LISTED):
        yield Sighting("amd-smi list", "amd", device_id=listed[2] or "", slot=slot_of(listed[1]))


def _static(gpu: Mapping[str, str], number: int) -> Sighting:
    slot = slot_of(gpu.get("bdf"))
    return Sighting(
        "amd-smi static",
        "amd",
        gpu.get("market_name", ""),
        corrected_target(gpu.get("target_graphics_version", "")),
        device_id_of(gpu.get("device_id")),
        slot,
        "" if slot else str(number),
    )
