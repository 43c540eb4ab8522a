"""Finds what pasted text says about the HIP release, the CPU and the operating system."""

from offloadarch.core.catalog.model import Version
from offloadarch.core.machines.model import read_cpu
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.vendor import vendors

_RELEASE = r" *: +([0-9]{1,2}\.[0-9]{1,2})\b"
# After this major version, ROCm and its HIP are numbered apart: ROCm 10.1 has HIP 7.16.
_LAST_ROCM_WITH_HIPS_NUMBER = 7
# Python's description of its platform, such as Linux-6.8.0-48-generic-x86_64-with-glibc2.35.
_PLATFORM = r" *: (linux|windows)-(?:[^ \n]{0,100}?-(x86_64|aarch64)\b)?"
# Words that a tool prints on one system only.
_SIGNS = {"persistence-m": "linux", "rock module": "linux", "tcc/wddm": "windows", "driver-model": "windows"}


def hip_releases(text: Pasted) -> set[Version]:
    """Return the releases that PyTorch's report and amd-smi's table name."""
    of_pytorch = {vendors()["amd"].read_release(match[1]) for match in text.distinct("hip runtime version", _RELEASE)}
    of_amd_smi = {
        vendors()["amd"].read_release(match[1]) for match in text.distinct("rocm version", _RELEASE + r"[0-9. ]*\|")
    }
    same_as_hip = {release for release in of_amd_smi if release and release[0] <= _LAST_ROCM_WITH_HIPS_NUMBER}
    return {release for release in of_pytorch if release} | same_as_hip


def systems(text: Pasted) -> set[str]:
    stated = {match[1] for match in text.distinct("python platform", _PLATFORM)}
    return stated | {system for sign, system in _SIGNS.items() if sign in text.lower}


def cpus(text: Pasted) -> set[str]:
    return {cpu for match in text.distinct("python platform", _PLATFORM) if (cpu := read_cpu(match[2] or ""))}
