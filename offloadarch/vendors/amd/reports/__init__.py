"""Reads the output of AMD's tools."""

from collections.abc import Collection, Iterable, Mapping

from offloadarch.core.machines.reports.sighting import ReportReader, Sighting
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note
from offloadarch.vendors.amd import vendor
from offloadarch.vendors.amd.reports import amd_smi, hipinfo, rocm_smi, rocminfo

_RELEASE = r" *: +([0-9]{1,2}\.[0-9]{1,2})\b"
# After this major version, ROCm and its HIP are numbered apart: ROCm 10.1 has HIP 7.16.
_LAST_ROCM_WITH_HIPS_NUMBER = 7


class AmdReportReader(ReportReader):
    tools = ("rocminfo", "amd-smi", "rocm-smi", "hipInfo")
    best_command = "rocminfo"
    systems: Mapping[str, str] = {"rock module": "linux"}
    why_another_target = "HSA_OVERRIDE_GFX_VERSION may have been set."

    def sightings(self, text: Pasted) -> Iterable[Sighting]:
        return (gpu for tool in (rocminfo, amd_smi, rocm_smi, hipinfo) for gpu in tool.sightings(text))

    def releases(self, text: Pasted) -> set[Version]:
        """PyTorch's report names HIP's release, and amd-smi's table names ROCm's."""
        hips = [match[1] for match in text.distinct("hip runtime version", _RELEASE)]
        rocms = [match[1] for match in text.distinct("rocm version", _RELEASE + r"[0-9. ]*\|")]
        hips += [rocm for rocm in rocms if int(rocm.partition(".")[0]) <= _LAST_ROCM_WITH_HIPS_NUMBER]
        return set(filter(None, map(vendor.PART.read_release, hips)))

    def remarks(self, source: str, tools: Collection[str]) -> list[Note]:
        if set(tools) != {"collect_env"}:
            return []
        reason = f"in {source}: collect_env names only the first AMD GPU."
        return [Note("detection", source, reason, "If there may be others, add the output of `rocminfo`.")]


PART = AmdReportReader()
