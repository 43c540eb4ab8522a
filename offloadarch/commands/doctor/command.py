"""Runs `doctor` for one request."""

import os
from collections.abc import Sequence

from offloadarch.commands.doctor import assessment, changes, fleet, places, unit_names
from offloadarch.commands.doctor.assessment import Assessment
from offloadarch.commands.doctor.company import is_vendors_own
from offloadarch.commands.doctor.diagnosis import Diagnosis, Examination
from offloadarch.commands.doctor.machine import Machine
from offloadarch.commands.doctor.options import DoctorRequest
from offloadarch.commands.doctor.survey import Survey, Surveyor
from offloadarch.commands.doctor.verdicts import Ruling
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress
from offloadarch.support.wording import listed


def doctor(request: DoctorRequest) -> Diagnosis:
    return examine(request).diagnosis()


def examine(request: DoctorRequest, progress: Progress = iter) -> Examination:
    load_catalog()
    machines, notes = fleet.for_request(request, os.environ)
    surveyor = Surveyor(os.environ, request.ignore, progress)
    surveys = _surveys(request.paths, machines, surveyor)
    assessments = _assess(machines, surveys)
    notes += (note for survey in surveys for note in survey.notes)
    since = None
    if request.since:
        earlier = surveyor.survey(request.since, are_named=True)
        _check_comparable(earlier)
        before = _assess(machines, [earlier] * len(machines))
        since = changes.between(request.since, before, assessments, request.strict)
        notes += earlier.notes
    else:
        assessments = _with_unit_names(assessments)
        notes += (note for each in assessments for note in each.notes)
    paths = tuple(dict.fromkeys(path for survey in surveys for path in survey.paths))
    return Examination(paths, assessments, tuple(dict.fromkeys([*surveyor.notes(), *notes])), request.strict, since)


def _surveys(named: Sequence[str], machines: Sequence[Machine], surveyor: Surveyor) -> list[Survey]:
    """Return the survey for each machine. Without paths, ROCm is searched only for a machine with an AMD GPU."""
    if named:
        return [surveyor.survey(named, are_named=True)] * len(machines)
    environment = places.active_environment(os.environ)
    paths = {False: environment, True: [*environment, *places.rocm(os.environ)]}
    surveys = {
        has_amd: surveyor.survey(paths[has_amd], are_named=False) for has_amd in {m.has("amd") for m in machines}
    }
    return [surveys[machine.has("amd")] for machine in machines]


def _assess(machines: Sequence[Machine], surveys: Sequence[Survey]) -> list[Assessment]:
    pairs = zip(machines, surveys, strict=True)
    return [each for machine, survey in pairs for each in assessment.of_machine(machine, survey.installations)]


def _check_comparable(earlier: Survey) -> None:
    """Nothing can be lost from a release that has no code, so a wrong path would pass every check."""
    if not any(library.vendor for each in earlier.installations for library in each.company.libraries):
        reason = f"found no device code in {listed(earlier.paths)}, so there is nothing to compare with."
        raise failure("no-device-code", listed(earlier.paths), reason, "Give {} the earlier release.", "since")


def _with_unit_names(assessments: Sequence[Assessment]) -> list[Assessment]:
    """Add the names of some of the missed units to each `partly`. Those in the vendors' own libraries tell nothing."""

    def is_wanted(ruling: Ruling) -> bool:
        return ruling.verdict == "partly" and bool(ruling.fit.loads) and not is_vendors_own(ruling.library.package)

    names = unit_names.for_rulings(ruling for each in assessments for ruling in each.rulings if is_wanted(ruling))

    def with_names(ruling: Ruling) -> Ruling:
        some = names[ruling.library, ruling.fit.missed] if is_wanted(ruling) else None
        return ruling._replace(reason=f"{ruling.reason}, such as {listed(some)}") if some else ruling

    return [each._replace(rulings=list(map(with_names, each.rulings))) for each in assessments]
