"""The result of `doctor`, as Python callers and the JSON get it."""

from collections.abc import Sequence
from typing import NamedTuple

from offloadarch.commands.doctor.assessment import Assessment
from offloadarch.commands.doctor.changes import Changes
from offloadarch.commands.doctor.libraries import Role
from offloadarch.commands.doctor.verdicts import WORST_FIRST, Cause, Ruling, Verdict
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import TargetId
from offloadarch.judge.inspection import Load
from offloadarch.support.notes import Note, texts


class Finding(NamedTuple):
    """One library on one GPU."""

    file: str
    package: str | None
    verdict: Verdict
    # What is at fault, if it fails.
    cause: Cause
    reason: str
    targets: tuple[TargetId, ...]
    units: int
    units_without: int
    loads: tuple[Load, ...]
    # The oldest CUDA version of the driver, or the oldest HIP release, that it runs with.
    needs: str | None
    # Why it was judged.
    role: Role


class Report(NamedTuple):
    """One GPU of one machine."""

    gpu: TargetId
    product: str | None
    # The worst of the libraries' verdicts.
    verdict: Verdict
    # What is wrong whatever the library.
    problems: tuple[str, ...]
    fixes: tuple[str, ...]
    # The worst first.
    libraries: tuple[Finding, ...]
    machine: str


class _DiagnosisFields(NamedTuple):
    paths: tuple[str, ...]
    # The worst first.
    gpus: tuple[Report, ...]
    details: tuple[Note, ...]


class Diagnosis(_DiagnosisFields):
    """It is true if the command would exit with 0.

    Callers may write `paths, gpus, details = doctor()`, so the other attributes are not fields of the tuple.
    """

    # What changed, if an earlier release was given.
    since: Changes | None = None
    _passes = True

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)

    def __bool__(self) -> bool:
        return self._passes


class Examination(NamedTuple):
    """The result with all its evidence, from which the text and the tables are made."""

    paths: tuple[str, ...]
    # In the order in which the machines were given.
    assessments: Sequence[Assessment]
    notes: tuple[Note, ...]
    strict: bool = False
    since: Changes | None = None

    def passes(self) -> bool:
        if self.since is not None:
            return not self.since.lost
        refused = ("fails", "unknown") if self.strict else ("fails",)
        return all(each.verdict not in refused for each in self.assessments)

    def worst_first(self) -> list[Assessment]:
        return sorted(self.assessments, key=lambda each: (WORST_FIRST.index(each.verdict), each.gpu.target))

    def diagnosis(self) -> Diagnosis:
        diagnosis = Diagnosis(self.paths, tuple(map(_report, self.worst_first())), self.notes)
        diagnosis.since = self.since
        diagnosis._passes = self.passes()
        return diagnosis


def _report(assessment: Assessment) -> Report:
    return Report(
        gpu=assessment.gpu.target,
        product=assessment.gpu.product,
        verdict=assessment.verdict,
        problems=tuple(problem.reason for problem in assessment.problems),
        fixes=tuple(assessment.fixes),
        libraries=tuple(map(_finding, assessment.rulings)),
        machine=assessment.machine.name,
    )


def _finding(ruling: Ruling) -> Finding:
    library, fit = ruling.library, ruling.fit
    return Finding(
        file=str(library.location),
        package=str(library.package) if library.package else None,
        verdict=ruling.verdict,
        cause=ruling.cause,
        reason=ruling.reason,
        targets=library.targets,
        units=library.unit_count if fit.loads or fit.missed else 0,
        units_without=fit.units_without,
        loads=() if ruling.verdict == "fails" else tuple(sorted(fit.loads)),
        needs=dotted(ruling.needs) or None,
        role=library.role,
    )
