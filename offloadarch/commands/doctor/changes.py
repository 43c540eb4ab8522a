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
    """Compare the verdicts on two releases, which must be for the same GPUs in the same order."""
    lost, gained = [], []
    for before, after in zip(old, new, strict=True):
        ran, runs = _runs(before, strict), _runs(after, strict)
        if ran and not runs:
            lost.append(GpuChange(after.machine.name, after.device.target_id, after.worst_reason))
        elif runs and not ran:
            gained.append(GpuChange(before.machine.name, before.device.target_id, before.worst_reason))
    return GpuChanges(tuple(paths), tuple(lost), tuple(gained))


def _runs(gpu: GpuVerdict, strict: bool) -> bool:
    if gpu.word == "fails" or (strict and gpu.word == "unknown"):
        return False
    return any(verdict.is_usable for verdict in gpu.libraries)
