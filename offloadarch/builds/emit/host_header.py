"""The generated sections of <offloadarch/host.h>, which tells host code what a GPU will load.

The header has a table with a row for each target. A GPU's row lists the rows whose code fits it, as worked out here
by the load rule, so that the C code needs no copy of that rule. host.h.in describes a row's fields.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from offloadarch.core import catalog, loading
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.rules import rules
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId, facts, with_features
from offloadarch.core.vendor import features as all_features
from offloadarch.core.vendor import vendors
from offloadarch.vendors.amd import load_rule as amd

LISTS_FOLDER = "offloadarch-lists"

# The bits that say which runtimes take some code.
_NEWEST_RUNTIME = 1
_HIP_6_4 = 2


class _Fit(NamedTuple):
    """Code that fits a GPU."""

    row_number: int
    runtime_bits: int


def sections(targets: Sequence[TargetId] | None, flags: Iterable[str]) -> dict[str, str]:
    """Return the text for each marker of host.h.in."""
    rows = [form for processor in catalog.processors().values() for form in rules(processor).forms(processor)]
    row_numbers: dict[VendorName, dict[TargetId, int]] = {vendor: {} for vendor in vendors()}
    for number, row in enumerate(rows, 1):
        row_numbers[row.vendor][row] = number
    fits = [_fits(row, row_numbers[row.vendor]) for row in rows]
    capabilities = [
        f"  OFFLOADARCH_CAPABILITY_{name.upper()} = 1 << {bit}" for bit, name in enumerate(catalog.capabilities())
    ]
    return {
        "LIST": "" if targets is None else "#else\n" + definitions(targets, "OFFLOAD_ARCH", flags).rstrip(),
        "CAPABILITIES": ",\n".join(capabilities),
        "ROW_COUNT": str(len(rows)),
        "MOST_FITS": str(max(map(len, fits))),
        "ROWS": "\n".join(map(_row, rows, fits)),
    }


def definitions(targets: Iterable[TargetId], option: str, flags: Iterable[str]) -> str:
    """Return the #define lines that give host.h a list.

    `option` is the build option that offloadarch_explain() tells the user to set. `flags` are the AMD compiler's.
    """
    ids = [str(target) for target in targets]
    ids_with_nuls = " ".join(f'"{each}\\0"' for each in ids) or '""'
    lines = [
        f'#define OFFLOADARCH_TARGETS "{";".join(ids)}"',
        f"#define OFFLOADARCH_DETAIL_IDS {ids_with_nuls}",
        f'#define OFFLOADARCH_DETAIL_OPTION "{option}"',
    ]
    if _asks_for_wave64(flags):
        lines += ["#ifndef OFFLOADARCH_WAVE64", "#  define OFFLOADARCH_WAVE64 1", "#endif"]
    return "\n".join(lines) + "\n"


def list_name(text: str) -> str:
    """Return a file name that changes with the text. Two checksums stand in for hashlib, which is slower to import."""
    content = text.encode()
    return f"list_{zlib.crc32(content):08x}{zlib.adler32(content):08x}"


def _asks_for_wave64(flags: Iterable[str]) -> bool:
    """Return whether the last flag about the wave size, which is the one that clang obeys, asks for 64 lanes."""
    given = re.findall(r"-m(?:no-)?wavefrontsize64\b", " ".join(flags))
    return bool(given) and given[-1] == "-mwavefrontsize64"


def _fits(gpu: TargetId, row_numbers: Mapping[TargetId, int]) -> list[_Fit]:
    """Return the code that some runtime takes on this GPU, best first. A row that is no GPU has none."""
    if not facts(gpu).is_concrete or gpu.ptx or gpu.suffix:
        return []
    runtimes = {_NEWEST_RUNTIME: loading.NEWEST}
    if gpu.vendor == "amd" and facts(gpu).releases.toolkit.holds(amd.TAKES_THE_FIRST):
        runtimes[_HIP_6_4] = Runtime(amd.TAKES_THE_FIRST)
    vendor = loading.rule(gpu)
    fitting = [Entry(code) for code in row_numbers if code.loads_on(gpu)]
    fits = []
    for entry in vendor.by_preference(fitting):
        bits = sum(bit for bit, runtime in runtimes.items() if loading.choice([entry], gpu, runtime).candidates)
        if bits:
            fits.append(_Fit(row_numbers[entry.target], bits))
    return fits


def _row(target: TargetId, fits: list[_Fit]) -> str:
    """Return the initializer of an offloadarch_detail_row."""
    processor = facts(target)
    name = str(target)
    is_gfx = name.startswith("gfx")
    ids = "\\0".join(_ids_with_features(target))
    fits_as_bytes = "".join(f"\\{fit.row_number:o}\\{fit.runtime_bits:o}" for fit in fits)
    fields = [
        f"{_hash(name)}u",
        f'"{ids}"',
        f'"{fits_as_bytes}"',
        _capability_mask(processor.capabilities),
        _capability_mask(_at_wave64(processor.capabilities) if is_gfx else processor.capabilities),
        processor.wave or 0,
        processor.version[0] if is_gfx else 0,
        catalog.generation(processor, "cdna"),
        catalog.generation(processor, "rdna"),
        int(target.is_generic),
    ]
    return "      {" + ", ".join(map(str, fields)) + "},"


def _at_wave64(names: frozenset[str]) -> frozenset[str]:
    """Return what becomes of these capabilities under -mwavefrontsize64."""
    held = (capability for capability in catalog.capabilities().values() if capability.name in names)
    stated = (capability for capability in held if not capability.any_of and not capability.wave)
    return catalog.with_implied(tuple(capability.name for capability in stated if capability.needs_wave != 32), 64)


def _hash(name: str) -> int:
    """Return the hash that offloadarch_detail_read() computes. It is the same for upper and lower case."""
    value = 0
    for byte in name.encode():
        value = (value * 9 + (byte & 0x1F)) & 0xFFFF
    return value


def _ids_with_features(target: TargetId) -> list[str]:
    """Return the target's nine IDs, with each feature as any, on and off. An ID that it can't have is empty."""
    selectable = set(facts(target).selectable)
    ids = []
    for settings in product((None, True, False), repeat=len(all_features())):
        features = {feature: on for feature, on in zip(all_features(), settings, strict=True) if on is not None}
        if not features:
            ids.append(str(target))
        elif features.keys() <= selectable:
            ids.append(str(with_features(target, features)))
        else:
            ids.append("")
    return ids


def _capability_mask(capabilities: frozenset[str]) -> str:
    mask = sum(1 << bit for bit, name in enumerate(catalog.capabilities()) if name in capabilities)
    return f"{mask:#x}u"
