"""The result of `doctor`, as Python callers and the JSON get it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor.changes import GpuChanges
from offloadarch.commands.doctor.gpu_verdicts import GpuVerdict
from offloadarch.commands.doctor.verdicts import WORST_FIRST, FailureCause, LibraryVerdict, VerdictWord
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import TargetId
from offloadarch.judge.library import Role
from offloadarch.judge.loads import Load
from offloadarch.support.installation import version
from offloadarch.support.notes import Note, texts


class LibraryReport(NamedTuple):
    """One library on one GPU."""

    file: str
    package: str | None
    verdict: VerdictWord
    # What is at fault, if it fails.
    cause: FailureCause
    reason: str
    targets: tuple[TargetId, ...]
    units: int
    units_without: int
    loads: tuple[Load, ...]
    # The oldest CUDA version of the driver, or the oldest HIP release, that it runs with.
    needs: str | None
    # Why it was judged.
    role: Role


class GpuReport(NamedTuple):
    """One GPU of one machine."""

    gpu: TargetId
    product: str | None
    # The worst of the libraries' verdicts.
    verdict: VerdictWord
    # What is wrong whatever the library.
    problems: tuple[str, ...]
    fixes: tuple[str, ...]
    # The worst first.
    libraries: tuple[LibraryReport, ...]
    machine: str


class Diagnosis(NamedTuple):
    version: str
    paths: tuple[str, ...]
    # The worst first.
    gpus: tuple[GpuReport, ...]
    details: tuple[Note, ...]
    # What changed, if an earlier release was given.
    since: GpuChanges | None
    # Whether the command would exit with 0.
    passes: bool

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)

    def __bool__(self) -> bool:
        return self.passes


def diagnosis(
    paths: Iterable[str], gpus: Sequence[GpuVerdict], notes: Iterable[Note], strict: bool, since: GpuChanges | None
) -> Diagnosis:
    refused = ("fails", "unknown") if strict else ("fails",)
    passes = not since.lost if since else all(gpu.word not in refused for gpu in gpus)
    reports = tuple(map(_gpu_report, worst_gpus_first(gpus)))
    return Diagnosis(version(), tuple(dict.fromkeys(paths)), reports, tuple(dict.fromkeys(notes)), since, passes)


def worst_gpus_first(gpus: Iterable[GpuVerdict]) -> list[GpuVerdict]:
    return sorted(gpus, key=lambda each: (WORST_FIRST.index(each.word), each.device.target_id))


def _gpu_report(gpu: GpuVerdict) -> GpuReport:
    return GpuReport(
        gpu=gpu.device.target_id,
        product=gpu.device.product,
        verdict=gpu.word,
        problems=tuple(problem.reason for problem in gpu.problems),
        fixes=tuple(gpu.fixes),
        libraries=tuple(map(_library_report, gpu.libraries)),
        machine=gpu.machine.name,
    )


def _library_report(verdict: LibraryVerdict) -> LibraryReport:
    library, answer = verdict.library, verdict.answer
    return LibraryReport(
        file=str(library.location),
        package=str(library.package) if library.package else None,
        verdict=verdict.word,
        cause=verdict.cause,
        reason=verdict.reason,
        targets=library.targets,
        units=library.code.total() if answer.loads or answer.gaps else 0,
        units_without=answer.units_without,
        loads=() if verdict.word == "fails" else tuple(sorted(answer.loads)),
        needs=dotted(verdict.needs) or None,
        role=library.role,
    )
