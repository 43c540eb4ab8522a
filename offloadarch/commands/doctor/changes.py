"""`--since`: the GPUs that one release ran on and the next does not, and the reverse."""

from collections.abc import Sequence
from typing import NamedTuple

from offloadarch.commands.doctor.assessment import Assessment
from offloadarch.core.target_id import TargetId


class Change(NamedTuple):
    machine: str
    gpu: TargetId
    # Why it does not run with the release that lacks it.
    reason: str


class Changes(NamedTuple):
    # Of the earlier release.
    paths: tuple[str, ...]
    lost: tuple[Change, ...]
    gained: tuple[Change, ...]


def between(paths: Sequence[str], old: Sequence[Assessment], new: Sequence[Assessment], strict: bool) -> Changes:
    """Compare two releases' assessments of the same GPUs, in the same order."""
    lost, gained = [], []
    for before, after in zip(old, new, strict=True):
        ran, runs = _runs(before, strict), _runs(after, strict)
        if ran and not runs:
            lost.append(Change(after.machine.name, after.gpu.target, _why_not(after)))
        elif runs and not ran:
            gained.append(Change(before.machine.name, before.gpu.target, _why_not(before)))
    return Changes(tuple(paths), tuple(lost), tuple(gained))


def _runs(assessment: Assessment, strict: bool) -> bool:
    if assessment.verdict == "fails" or (strict and assessment.verdict == "unknown"):
        return False
    return any(ruling.is_usable for ruling in assessment.rulings)


def _why_not(assessment: Assessment) -> str:
    if assessment.problems:
        return assessment.problems[0].reason.removesuffix(".")
    if not assessment.rulings:
        return "there is no code for its vendor"
    worst = assessment.rulings[0]
    return f"{worst.library.name}: {worst.reason}"
