"""Prints the result of `doctor`. The text fits a screen and a bug report, and the JSON has everything."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from offloadarch.commands import output
from offloadarch.commands.doctor import tables
from offloadarch.commands.doctor.changes import GpuChanges
from offloadarch.commands.doctor.command import examine
from offloadarch.commands.doctor.fixes import some_of
from offloadarch.commands.doctor.gpu_verdicts import GpuVerdict
from offloadarch.commands.doctor.options import DoctorRequest
from offloadarch.commands.doctor.results import Diagnosis, worst_gpus_first
from offloadarch.commands.doctor.verdicts import WORST_FIRST, LibraryVerdict
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import facts
from offloadarch.core.vendor import vendors
from offloadarch.support.errors import AnswerIsNo
from offloadarch.support.wording import counted, escaped, listed

_MOST_LINES, _MOST_NOTES = 12, 4


def run(request: DoctorRequest) -> None:
    found, gpus = examine(request, partial(output.with_progress, label="reading"), may_start_a_process=True)
    notes = found.details if request.all else found.details[:_MOST_NOTES]
    output.notes(notes)
    if len(notes) < len(found.details):
        output.say(f"and {counted(len(found.details) - len(notes), 'more note')}: see --all")
    if request.format == "json":
        since: dict[str, Any] = {"since": found.since} if found.since else {}
        output.document(found.details, version=found.version, paths=found.paths, gpus=found.gpus, **since)
    elif request.format == "text":
        output.lines(map(escaped, _text(found, gpus, request.all)))
    else:
        tables.show(gpus, found.since, as_markdown=request.format == "markdown")
    if not found:
        raise AnswerIsNo


def _text(found: Diagnosis, gpus: Sequence[GpuVerdict], shows_all: bool) -> Iterator[str]:
    yield f"offloadarch {found.version} read {listed(found.paths) if shows_all else some_of(found.paths)}"
    if found.since:
        yield from _changes(found.since)
        return
    is_a_fleet = len({each.machine for each in gpus}) > 1
    most_lines = None if shows_all else max(_MOST_LINES // len(gpus), 2)
    for gpu in worst_gpus_first(gpus):
        yield ""
        yield _heading(gpu, is_a_fleet)
        yield from (f"  fails    {problem.reason}" for problem in gpu.problems)
        yield from _libraries(gpu.libraries, most_lines)
        yield from _needs(gpu)
        yield from (f"  fix: {fix}" for fix in gpu.fixes)


def _changes(changes: GpuChanges) -> Iterator[str]:
    yield ""
    yield f"since {some_of(changes.paths)}: lost {len(changes.lost)}, gained {len(changes.gained)}"
    for change in changes.lost:
        yield f"  lost     {tables.title(change)}: {change.reason}"
    for change in changes.gained:
        yield f"  gained   {tables.title(change)}"


def _heading(gpu: GpuVerdict, is_a_fleet: bool) -> str:
    target = gpu.device.target_id
    about = [gpu.device.product]
    if is_a_fleet and gpu.machine.name != str(target):
        about.insert(0, gpu.machine.name)
    if facts(target).kind == "igpu":
        about.append("integrated")
    title = f"{target} ({listed(filter(None, about))})" if any(about) else str(target)
    return f"{title}: {_tally(gpu.libraries) or 'unknown, as there is no code for its vendor'}"


def _tally(verdicts: Sequence[LibraryVerdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts)
    return listed(f"{word} {counts[word]}" for word in WORST_FIRST if counts[word])


def _libraries(verdicts: Sequence[LibraryVerdict], most_lines: int | None) -> Iterator[str]:
    """Yield a line or two for each library or, if there is a limit, for each group that would read the same."""
    if most_lines is None:
        for verdict in verdicts:
            yield from _group([verdict], is_in_full=True)
        return
    groups: dict[tuple[object, ...], list[LibraryVerdict]] = {}
    for verdict in verdicts:
        details = (verdict.library.targets, verdict.library.package) if _shows_targets(verdict) else ()
        groups.setdefault((verdict.word, verdict.reason, details), []).append(verdict)
    lines: list[str] = []
    hidden: list[LibraryVerdict] = []
    for group in groups.values():
        if len(lines) < most_lines:
            lines += _group(group, is_in_full=False)
        else:
            hidden += group
    yield from lines
    if hidden:
        yield f"  and {_tally(hidden)}: see --all"


def _shows_targets(verdict: LibraryVerdict) -> bool:
    return verdict.word == "fails" and verdict.cause not in ("vendor", "system")


def _group(verdicts: Sequence[LibraryVerdict], is_in_full: bool) -> Iterator[str]:
    first, libraries = verdicts[0], [verdict.library for verdict in verdicts]
    names = [str(it.location) if is_in_full or (it.listing and it.listing.image) else it.name for it in libraries]
    package = first.library.package
    if package and (first.word == "fails" or all(each.package == package for each in libraries)):
        names[0] += f" ({package})"
    line = f"  {first.word:<9}{some_of(names)}: {first.reason}"
    yield f"{line}; it needs {_release(first)}" if is_in_full and first.needs and first.cause != "driver" else line
    if first.word == "fails" and first.cause != "system" and first.library.targets:
        which = "the first" if len(verdicts) > 1 and first.cause == "vendor" else "it"
        yield f"           {which} holds {' '.join(map(str, first.library.targets))}"


def _needs(gpu: GpuVerdict) -> Iterator[str]:
    """Say which driver or HIP release the verdict holds for, unless something fails anyway."""
    if gpu.needs and gpu.word != "fails":
        neediest = [verdict for verdict in gpu.libraries if verdict.needs == gpu.needs]
        is_for_all = len(neediest) == len(gpu.libraries)
        cause = "" if is_for_all else f", for {some_of([verdict.library.name for verdict in neediest])}"
        yield f"  needs: {_release(neediest[0])}{cause}"


def _release(verdict: LibraryVerdict) -> str:
    return f"{vendors()[verdict.library.vendor or ''].runtime_title} {dotted(verdict.needs)} or later"
