"""Applies the environment variables that hide AMD GPUs from a program.

AMD's runtime has two layers, and each reads its own variable by its own rules. ROCr, the lower one, filters first.
HIP then numbers and filters the GPUs that ROCr has left.
"""

import re
from collections.abc import Mapping, Sequence

from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted
from offloadarch.vendors.amd.detection.kfd import KfdNode

_ROCR_VARIABLE = "ROCR_VISIBLE_DEVICES"
# HIP reads only the first of these that is set.
_HIP_VARIABLES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
_UUID_PREFIX = "GPU-"
# The forms of a number that C's strtol takes, in upper case, by their base.
_C_INTEGERS = {16: r"\+?0X[0-9A-F]{1,16}", 8: r"\+?0[0-7]{0,20}", 10: r"\+?[1-9][0-9]{0,18}"}


def hip_variable(environment: Mapping[str, str]) -> str | None:
    """Return the name of the variable that HIP obeys, if one is set."""
    return next((name for name in _HIP_VARIABLES if name in environment), None)


def through_rocr(gpus: list[KfdNode], environment: Mapping[str, str]) -> tuple[list[KfdNode], list[Note]]:
    """Return the GPUs that ROCr shows, in its order, and a note if it hides any."""
    if _ROCR_VARIABLE not in environment:
        return gpus, []
    value = environment[_ROCR_VARIABLE]
    return _keep(gpus, _rocr_indices(value, _uuids(gpus)), _ROCR_VARIABLE, value)


def through_hip(gpus: list[KfdNode], variable: str, value: str) -> tuple[list[KfdNode], list[Note]]:
    """Return the GPUs that HIP shows when its variable has this value, in its order, and a note if it hides any."""
    return _keep(gpus, _hip_indices(value, _uuids(gpus)), variable, value)


def _uuids(gpus: list[KfdNode]) -> list[str]:
    return [gpu.uuid or "" for gpu in gpus]


def _keep(gpus: list[KfdNode], indices: list[int], variable: str, value: str) -> tuple[list[KfdNode], list[Note]]:
    visible = [gpus[index] for index in indices]
    if len(visible) == len(gpus):
        return visible, []
    reason = f"{variable}={quoted(value)} hides {len(gpus) - len(visible)} of {len(gpus)} AMD GPUs."
    return visible, [Note("hidden", variable, reason)]


def _rocr_indices(value: str, uuids: Sequence[str]) -> list[int]:
    """Read a list as ROCr does: it stops at a bad or repeated item, and an empty item hides every GPU."""
    chosen: list[int] = []
    for written in value.removesuffix(",").split(","):
        item = written.strip().upper()
        if not item and len(chosen) < len(uuids):
            return []
        index = _rocr_index(item, uuids)
        if index is None or index >= len(uuids) or index in chosen:
            break
        chosen.append(index)
    return chosen


def _rocr_index(item: str, uuids: Sequence[str]) -> int | None:
    """Return the index that a number or the start of exactly one UUID stands for."""
    if item.startswith(_UUID_PREFIX) and item != _UUID_PREFIX:
        matches = [index for index, uuid in enumerate(uuids) if uuid.upper().startswith(item)]
        return matches[0] if len(matches) == 1 else None
    for base, pattern in _C_INTEGERS.items():
        if re.fullmatch(pattern, item):
            return int(item, base)
    return None


def _hip_indices(value: str, uuids: Sequence[str]) -> list[int]:
    """Read a list as HIP does: it stops at a bad item, skips a repeated one, and takes the first UUID that fits."""
    numbers = {str(index): index for index in range(len(uuids))}
    chosen = []
    for item in value.split(","):
        if _UUID_PREFIX in item:
            index = next((index for index, uuid in enumerate(uuids) if item in uuid), None)
        else:
            index = numbers.get(item)
        if index is None:
            break
        chosen.append(index)
    return list(dict.fromkeys(chosen))
