"""What `doctor` knows of CUDA: its drivers, and what NVIDIA's container runtime does with an image."""

import re
from collections.abc import Callable, Mapping
from operator import eq, ge, gt, le, lt, ne

from offloadarch.core.advice import Advice, Trouble
from offloadarch.core.catalog.model import dotted
from offloadarch.core.machines.model import Device, Machine
from offloadarch.core.target_id import facts
from offloadarch.core.vendor import Version, vendors
from offloadarch.support.notes import Note
from offloadarch.vendors.nvidia.vendor import oldest_driver

# NVIDIA's container runtime adds this folder to the library path, if the driver in it is newer than the machine's.
_COMPAT_FOLDER = "/usr/local/cuda/compat"
_COMPAT_DRIVER = re.compile(r"libcuda\.so\.([0-9]{3}\.[0-9.]+)")
_GEFORCE = re.compile(r"geforce|gtx|titan|rtx.?[2-5]0[5-9]0", re.IGNORECASE)
_CONDITION = re.compile(r"(cuda|driver|arch)([<>!]?=|[<>])([0-9]{1,9}(?:\.[0-9]{1,9})*)", re.IGNORECASE)
_OPERATORS = {"=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


class CudaAdvice(Advice):
    build_title = runtime_word = "CUDA"
    compiles_at_load = "the driver compiles its PTX"
    repeats_caveats = False
    option, option_title = "driver", "a version of NVIDIA's driver"
    option_hint = "either number that nvidia-smi prints, such as 535.104.05 or 12.2"
    packages = r"(?:nvidia|cuda|triton|pytorch.triton)(?:\b|_)"
    libraries = "cu(?!rl|ps|rses)|nccl|nv"
    driver_files = r"libcuda\.|libnvidia-|nvcuda\.|nvml\."
    release_words = ("cuda", "cu")
    major_digits = 2
    visibility_variable = "CUDA_VISIBLE_DEVICES"

    def starting(self, device: Device, machine: Machine, environment: Mapping[str, str]) -> Trouble:
        """Check requirements such as "cuda>=12.4 brand=tesla,driver>=470": a space means "or", and a comma "and"."""
        release = machine.runtime("nvidia").release
        problems, doubts = [], []
        for variable, text in _requirements(environment).items():
            answers = [{_holds(each, device, release) for each in choice.split(",") if each} for choice in text.split()]
            asked = f"the image's {variable} asks for {text.split()[0]}"
            if all(False in each for each in answers):
                reason = f"NVIDIA's container runtime won't start it: {asked}."
                fix = "Update the NVIDIA driver, or use an image for an earlier CUDA."
                problems.append(Note("bad-environment", variable, reason, fix))
            elif release and not any(each <= {True} for each in answers):
                reason = f"{asked}, so with this driver it starts only on the kinds of GPU that it lists."
                doubts.append(Note("caveat", variable, reason))
        return Trouble(tuple(problems), tuple(doubts))

    def newer_driver(
        self, device: Device, machine: Machine, environment: Mapping[str, str], names_in: Callable[[str], list[str]]
    ) -> tuple[Version, str] | None:
        if _GEFORCE.search(device.product or machine.name):
            return None
        for folder in filter(None, [*environment.get("LD_LIBRARY_PATH", "").split(":"), _COMPAT_FOLDER]):
            for match in filter(None, map(_COMPAT_DRIVER.fullmatch, names_in(folder))):
                release = vendors()["nvidia"].read_release(match[1])
                if release:
                    condition = "NVIDIA supports that on data-centre GPUs, with some branches of the driver"
                    return release, f"the image's cuda-compat in {folder} would run it; {condition}"
        return None

    def update(self, needs: Version, release: Version | None, names: str) -> str:
        if not release or release >= needs:
            return ""
        branch = oldest_driver(needs)
        wanted = f"one for CUDA {dotted(needs)}" + (f" ({branch} or later)" if branch else "")
        return f"Update the NVIDIA driver to {wanted}, or use a build for CUDA {dotted(release)}."


def _requirements(environment: Mapping[str, str]) -> dict[str, str]:
    """Return what the container runtime checks before it starts an image, by the variable that asks for it."""
    if environment.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "t", "true"):
        return {}
    found = {name: text for name, text in environment.items() if re.match("NVIDIA_REQUIRE_(?!JETPACK)", name)}
    if environment.get("CUDA_VERSION") and not found.get("NVIDIA_REQUIRE_CUDA"):
        found["CUDA_VERSION"] = "cuda>=" + ".".join(environment["CUDA_VERSION"].split(".")[:2])
    return {name: text for name, text in found.items() if text.strip()}


def _holds(condition: str, device: Device, release: Version | None) -> bool | None:
    """Return whether a condition such as cuda>=12.4 holds, or None if that is not known, as for a GPU's brand."""
    match = _CONDITION.fullmatch(condition)
    if not match:
        return None
    subject, wanted = match[1].lower(), tuple(map(int, match[3].split(".")))
    branch = oldest_driver(release) if release else None
    versions = {"cuda": release, "arch": facts(device.target_id).version, "driver": (branch,) if branch else None}
    actual = versions[subject]
    # Of the driver's own number, only the branch is known.
    if not actual or (subject == "driver" and wanted[1:] and wanted[:1] == actual):
        return None
    return bool(_OPERATORS[match[2]]((*actual, 0, 0)[:3], (*wanted, 0, 0)[:3]))


PART = CudaAdvice()
