"""`--since`: the GPUs that one release ran on and the next does not, and the reverse."""

from collections.abc import Sequence
from typing import NamedTuple

from offloadarch.commands.doctor.gpu_verdicts import GpuVerdict
from offloadarch.core.target_id import TargetId


class GpuChange(NamedTuple):
    machine: str
    gpu: TargetId
    # Why it does not run with the release that lacks it.
    reason: str


class GpuChanges(NamedTuple):
    # Of the earlier release.
    paths: tuple[str, ...]
    lost: tuple[GpuChange, ...]
    gained: tuple[GpuChange, ...]


def between(paths: Sequence[str], old: Sequence[GpuVerdict], new: Sequence[GpuVerdict], strict: bool) -> GpuChanges:
    """Compare two releases' gpus of the same GPUs, in the same order."""
    lost, gained = [], []
    for before, after in zip(old, new, strict=True):
        ran, runs = _runs(before, strict), _runs(after, strict)
        if ran and not runs:
            lost.append(GpuChange(after.machine.name, after.device.target_id, _why_not(after)))
        elif runs and not ran:
            gained.append(GpuChange(before.machine.name, before.device.target_id, _why_not(before)))
    return GpuChanges(tuple(paths), tuple(lost), tuple(gained))


def _runs(gpu: GpuVerdict, strict: bool) -> bool:
    if gpu.word == "fails" or (strict and gpu.word == "unknown"):
        return False
    return any(verdict.is_usable for verdict in gpu.libraries)


def _why_not(gpu: GpuVerdict) -> str:
    if gpu.problems:
        return gpu.problems[0].reason.removesuffix(".")
    if not gpu.libraries:
        return "there is no code for its vendor"
    worst = gpu.libraries[0]
    return f"{worst.library.name}: {worst.reason}"
