"""Prints the answer of `inspect`."""

from collections.abc import Sequence
from functools import partial

from offloadarch.commands import output
from offloadarch.commands.inspect.command import inspect
from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.core.catalog.model import dotted
from offloadarch.judge.inspection import Fit, held
from offloadarch.judge.units import Unit
from offloadarch.support.errors import AnswerIsNo, OffloadArchError
from offloadarch.support.notes import texts
from offloadarch.support.options import as_flag
from offloadarch.support.wording import listed


def run(request: InspectRequest) -> None:
    form = request.format
    found = inspect(request, partial(output.with_progress, label="inspecting"))
    output.notes(found.remarks)
    if form == "json":
        output.document(
            found.remarks,
            found.faults,
            targets=found.targets,
            files=found.files,
            units=[{"place": unit.place, "vendor": unit.vendor, "code": _code(unit)} for unit in found.units],
            runs_on=found.runs_on,
            problems=texts(found.faults, as_flag),
        )
    elif form == "table" and found.units:
        _print_table(found.units)
    elif not found.runs_on:
        output.lines(found.targets)
    if form != "json":
        output.lines(_verdict(fit) for fit in found.runs_on if fit.units)
    if found.faults:
        raise (AnswerIsNo if found.is_complete else OffloadArchError)(*found.faults)


def _print_table(units: Sequence[Unit]) -> None:
    targets = held(units)
    rows = [(each.target, f"{each.bytes:,}", f"{each.units} of {len(units)}", f"{each.stored:,}") for each in targets]
    total_bytes, total_stored = sum(each.bytes for each in targets), sum(each.stored for each in targets)
    total = ("total", f"{total_bytes:,}", len(units), f"{total_stored:,}")
    output.table(("target", "bytes", "units", "on disk"), [*rows, total])


def _code(unit: Unit) -> list[dict[str, object]]:
    return [
        {
            "target": code.target,
            "bytes": code.bytes,
            "stored": code.stored,
            "ptx_version": dotted(code.ptx_version) or None,
        }
        for code in unit.code
    ]


def _verdict(fit: Fit) -> str:
    counts: list[tuple[object, int]] = list(fit.loads)
    if fit.units_without:
        counts.append(("nothing", fit.units_without))
    return f"{fit.gpu} loads " + listed(f"{code} in {count} of {fit.units} units" for code, count in counts)
