"""The keys of processors.json that only AMD's entries have. docs/contributing.md explains them."""

from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Window


class AmdFacts(NamedTuple):
    rocr: Window | None
    generic_rocm: Window | None
    partitions: bool
    subarch: str | None
    mach: int | None
    retry: str | None


@catalog.derived
def amd_facts(processor: str) -> AmdFacts:
    entry = catalog.entries().get(processor, {})
    return AmdFacts(
        rocr=catalog.window(*entry["rocr"]) if "rocr" in entry else None,
        generic_rocm=catalog.window(*entry["generic_rocm"]) if "generic_rocm" in entry else None,
        partitions=entry.get("partitions", False),
        subarch=entry.get("subarch"),
        mach=int(entry["mach"], 16) if "mach" in entry else None,
        retry=entry.get("retry"),
    )
