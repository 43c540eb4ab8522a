"""Finds the GPUs in the output of nvidia-smi: its table, `-L`, `-q` as text or XML, and `--query-gpu` as CSV."""

import re
from collections.abc import Iterator, Mapping

from offloadarch.core.machines.reports import tables
from offloadarch.core.machines.reports.sighting import PCI_ADDRESS, ReportReader, Sighting, slot_of
from offloadarch.core.machines.reports.text import NAME, Pasted
from offloadarch.core.vendor import Version
from offloadarch.vendors.nvidia import vendor
from offloadarch.vendors.nvidia.branding import NvidiaBranding

# |   0  NVIDIA GeForce RTX 4070        Off |   00000000:2D:00.0  On |
_ROW = (
    r" {0,9}([0-9]{1,3}) {1,9}([^|\n ][^|\n]{1,60}?) {1,60}(?:on|off|wddm|tcc|mcdm|n/a|err!) {0,9}\|"
    r"([^|\n]{0,40}) (?:on|off|n/a|err!) {0,9}\|"
)
# GPU 0: NVIDIA H100 (UUID: GPU-...)
_LISTED = r"([0-9]{1,3}): ([^\n(]{1,80}(?:\([^\n()]{1,20}\) )?)\(uuid: "
# A GPU that has fallen off the bus is missing from every list.
_LOST = rf" ?(?:[0-9]+: )?({PCI_ADDRESS})"

_QUERY = {
    "address": ("gpu ", rf"({PCI_ADDRESS})\s"),
    "name": ("product name", rf" *: ({NAME})"),
    "device_id": ("device id", r" *: 0x([0-9a-f]{4})10de"),
}
_XML = {
    "address": ('<gpu id="', rf"({PCI_ADDRESS})"),
    "name": ("<product_name>", f"({NAME})"),
    "device_id": ("<pci_device_id>", r"([0-9a-f]{4})10de"),
}

_BRANDS = ("nvidia", *NvidiaBranding.first_words)
_COLUMNS = ("name", "gpu_name", "compute_cap", "index", "pci.bus_id", "pci.device_id", "driver_version")
# Old drivers print no brand before a name such as A100, and a GPU that is not yet released has no name.
_NAME_IN_A_CELL = rf"(?i)(?:{'|'.join(_BRANDS)})\b|[ahlp][0-9]{{1,3}}\b|graphics device|\["
_DRIVER = r"[0-9]{3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?"
# Without its header, a row is told from other text by a name and then a driver, a quantity, a UUID or an address.
_CELLS_AFTER_NAME = (
    rf"(?:, [\w./\[\]]{{1,12}}){{0,9}}?, "
    rf"(?:({_DRIVER})|[0-9.]+ (?:mib|%|w)|gpu-[0-9a-f-]{{36}}|{PCI_ADDRESS}) *(?=[,\n`])"
    rf"(?:[^\n]{{0,200}}, ({_DRIVER}) *(?=[,\n`]))?"
)

# The driver's number, and the CUDA version if it follows. Elsewhere, "CUDA Version" may be a toolkit's.
_VERSIONS = rf" *: ({_DRIVER})\b(?:[\s>|]+cuda (?:umd )?version *: ([0-9]{{1,2}}\.[0-9]))?"
_VERSIONS_IN_XML = rf"({_DRIVER})</driver_version>(?:\s*<cuda_version>([0-9]{{1,2}}\.[0-9]))?"


class NvidiaReportReader(ReportReader):
    tools = ("nvidia-smi",)
    best_command = "nvidia-smi --query-gpu=name,compute_cap --format=csv"
    systems: Mapping[str, str] = {"persistence-m": "linux", "tcc/wddm": "windows", "driver-model": "windows"}

    def sightings(self, text: Pasted) -> Iterator[Sighting]:
        for row in text.distinct("|", _ROW):
            yield Sighting("nvidia-smi", "nvidia", text.typed(row, 2), slot=slot_of(row[3]), number=row[1])
        if "(uuid: " in text.lower:
            for line in text.distinct("gpu ", _LISTED):
                yield Sighting("nvidia-smi -L", "nvidia", text.typed(line, 2), number=line[1])
        for lost in text.distinct("unable to determine the device handle for gpu", _LOST):
            yield Sighting("nvidia-smi", "nvidia", slot=slot_of(lost[1]))
        for fields in (_QUERY, _XML):
            if fields["name"][0] in text.lower:
                yield from _queried(text.records(fields))
        yield from map(_csv_gpu, text.once(_csv_rows))

    def releases(self, text: Pasted) -> set[Version]:
        """Return the CUDA version of each driver that the text names. PyTorch's report uses the same words."""
        stated = [
            *text.distinct("driver version", _VERSIONS),
            *text.distinct("kmd version", _VERSIONS),
            *text.distinct("<driver_version>", _VERSIONS_IN_XML),
        ]
        with_cuda = {match[1] for match in stated if match[2]}
        numbers = {match[1] for match in stated} | {row.get("driver_version", "") for row in text.once(_csv_rows)}
        printed = {match[2] for match in stated if match[2]} | (numbers - with_cuda)
        return {version for version in map(vendor.PART.read_release, printed) if version}


def _queried(gpus: list[dict[str, str]]) -> Iterator[Sighting]:
    for gpu in gpus:
        name, device_id = gpu.get("name", ""), gpu.get("device_id", "").lower()
        # Other tools print a product name too, such as the computer's.
        if device_id or (name and "address" in gpu) or re.match(_NAME_IN_A_CELL, name):
            yield Sighting("nvidia-smi -q", "nvidia", name, device_id=device_id, slot=slot_of(gpu.get("address")))


def _csv_rows(text: Pasted) -> list[dict[str, str]]:
    rows = [*tables.rows(text, "name", _COLUMNS)]
    rows += [row for row in tables.rows(text, "compute_cap", _COLUMNS) if not _name(row)]
    gpus = [row for row in rows if _target(row) or re.match(_NAME_IN_A_CELL, _name(row))]
    return gpus or list(_rows_without_header(text))


def _rows_without_header(text: Pasted) -> Iterator[dict[str, str]]:
    for brand in _BRANDS:
        starts_a_cell = rf"(?:(?<=\n{brand} )|(?<=[\n,> ] {brand} ))"
        for row in text.distinct(f"{brand} ", rf"{starts_a_cell}([^\n,]{{1,60}}){_CELLS_AFTER_NAME}"):
            yield {"name": text.typed(row, 0).partition(",")[0], "driver_version": row[2] or row[3] or ""}


def _csv_gpu(row: Mapping[str, str]) -> Sighting:
    device_id = re.fullmatch(r"0x([0-9a-f]{4})10de", row.get("pci.device_id", "").lower())
    return Sighting(
        "nvidia-smi --query-gpu",
        "nvidia",
        _name(row),
        _target(row),
        device_id[1] if device_id else "",
        slot_of(row.get("pci.bus_id")),
        row.get("index", ""),
    )


def _name(row: Mapping[str, str]) -> str:
    return row.get("name") or row.get("gpu_name", "")


def _target(row: Mapping[str, str]) -> str:
    capability = re.fullmatch(r"([1-9][0-9]?)\.([0-9])", row.get("compute_cap", ""))
    return f"sm_{capability[1]}{capability[2]}" if capability else ""


PART = NvidiaReportReader()
