"""Prints the result of `doctor`. The text fits a screen and a bug report, and the JSON has everything."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from offloadarch.commands import output
from offloadarch.commands.doctor import tables as doctor_tables
from offloadarch.commands.doctor.assessment import Assessment
from offloadarch.commands.doctor.changes import Changes
from offloadarch.commands.doctor.command import examine
from offloadarch.commands.doctor.diagnosis import Examination
from offloadarch.commands.doctor.fixes import some_of
from offloadarch.commands.doctor.options import DoctorRequest
from offloadarch.commands.doctor.verdicts import WORST_FIRST, Ruling
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import facts
from offloadarch.support import installation
from offloadarch.support.errors import AnswerIsNo
from offloadarch.support.wording import counted, escaped, listed

_MOST_LINES, _MOST_NOTES = 12, 4


def run(request: DoctorRequest) -> None:
    form, shows_all = request.format, request.all
    found = examine(request, partial(output.with_progress, label="reading"))
    notes = found.notes if shows_all else found.notes[:_MOST_NOTES]
    output.notes(notes)
    if len(notes) < len(found.notes):
        output.say(f"and {counted(len(found.notes) - len(notes), 'more note')}: see --all")
    if form == "json":
        diagnosis = found.diagnosis()
        since: dict[str, Any] = {"since": diagnosis.since} if diagnosis.since else {}
        output.document(found.notes, version=installation.version(), paths=found.paths, gpus=diagnosis.gpus, **since)
    elif form == "text":
        output.lines(map(escaped, _text(found, shows_all)))
    else:
        doctor_tables.show(found, as_markdown=form == "markdown")
    if not found.passes():
        raise AnswerIsNo


def _text(found: Examination, shows_all: bool) -> Iterator[str]:
    yield f"offloadarch {installation.version()} read {listed(found.paths) if shows_all else some_of(found.paths)}"
    if found.since:
        yield from _changes(found.since)
        return
    is_a_fleet = len({each.machine for each in found.assessments}) > 1
    most_lines = None if shows_all else max(_MOST_LINES // len(found.assessments), 2)
    for assessment in found.worst_first():
        yield ""
        yield _heading(assessment, is_a_fleet)
        yield from (f"  fails    {problem.reason}" for problem in assessment.problems)
        yield from _libraries(assessment.rulings, most_lines)
        yield from _needs(assessment)
        yield from (f"  fix: {fix}" for fix in assessment.fixes)


def _changes(changes: Changes) -> Iterator[str]:
    yield ""
    yield f"since {some_of(changes.paths)}: lost {len(changes.lost)}, gained {len(changes.gained)}"
    for change in changes.lost:
        yield f"  lost     {doctor_tables.title(change)}: {change.reason}"
    for change in changes.gained:
        yield f"  gained   {doctor_tables.title(change)}"


def _heading(assessment: Assessment, is_a_fleet: bool) -> str:
    target = assessment.gpu.target
    about = [assessment.gpu.product]
    if is_a_fleet and assessment.machine.name != str(target):
        about.insert(0, assessment.machine.name)
    if facts(target).kind == "igpu":
        about.append("integrated")
    title = f"{target} ({listed(filter(None, about))})" if any(about) else str(target)
    return f"{title}: {_tally(assessment.rulings) or 'unknown, as there is no code for its vendor'}"


def _tally(rulings: Sequence[Ruling]) -> str:
    counts = Counter(ruling.verdict for ruling in rulings)
    return listed(f"{verdict} {counts[verdict]}" for verdict in WORST_FIRST if counts[verdict])


def _libraries(rulings: Sequence[Ruling], most_lines: int | None) -> Iterator[str]:
    """Yield a line or two for each library or, if there is a limit, for each group that would read the same."""
    if most_lines is None:
        for ruling in rulings:
            yield from _group([ruling], is_in_full=True)
        return
    groups: dict[tuple[object, ...], list[Ruling]] = {}
    for ruling in rulings:
        details = (ruling.library.targets, ruling.library.package) if _shows_targets(ruling) else ()
        groups.setdefault((ruling.verdict, ruling.reason, details), []).append(ruling)
    lines: list[str] = []
    hidden: list[Ruling] = []
    for group in groups.values():
        if len(lines) < most_lines:
            lines += _group(group, is_in_full=False)
        else:
            hidden += group
    yield from lines
    if hidden:
        yield f"  and {_tally(hidden)}: see --all"


def _shows_targets(ruling: Ruling) -> bool:
    return ruling.verdict == "fails" and ruling.cause not in ("vendor", "system")


def _group(rulings: Sequence[Ruling], is_in_full: bool) -> Iterator[str]:
    first, libraries = rulings[0], [ruling.library for ruling in rulings]
    names = [str(each.location) if is_in_full or each.is_in_image else each.name for each in libraries]
    package = first.library.package
    if package and (first.verdict == "fails" or all(each.package == package for each in libraries)):
        names[0] += f" ({package})"
    line = f"  {first.verdict:<9}{some_of(names)}: {first.reason}"
    yield f"{line}; it needs {_release(first)}" if is_in_full and first.needs and first.cause != "driver" else line
    if first.verdict == "fails" and first.cause != "system" and first.library.targets:
        which = "the first" if len(rulings) > 1 and first.cause == "vendor" else "it"
        yield f"           {which} holds {' '.join(map(str, first.library.targets))}"


def _needs(assessment: Assessment) -> Iterator[str]:
    """Say which driver or HIP release the verdict holds for, unless something fails anyway."""
    if assessment.needs and assessment.verdict != "fails":
        neediest = [ruling for ruling in assessment.rulings if ruling.needs == assessment.needs]
        is_for_all = len(neediest) == len(assessment.rulings)
        cause = "" if is_for_all else f", for {some_of([ruling.library.name for ruling in neediest])}"
        yield f"  needs: {_release(neediest[0])}{cause}"


def _release(ruling: Ruling) -> str:
    return f"{'HIP' if ruling.library.vendor == 'amd' else 'a driver for CUDA'} {dotted(ruling.needs)} or later"
