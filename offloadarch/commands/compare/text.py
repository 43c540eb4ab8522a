"""Prints the result of `compare`."""

from functools import partial

from offloadarch.commands import output
from offloadarch.commands.compare import report
from offloadarch.commands.compare.command import compare
from offloadarch.commands.compare.model import Pair
from offloadarch.commands.compare.options import CompareRequest


def run(request: CompareRequest) -> None:
    comparison = compare(request, partial(output.with_progress, label="comparing"))
    output.notes(comparison.details)
    if request.format == "json":
        pairs = list(map(_fields, comparison.pairs))
        output.document(comparison.details, shortest=comparison.shortest, suggested=comparison.suggested, pairs=pairs)
    else:
        output.lines(report.lines(comparison))
    report.check(comparison)


def _fields(pair: Pair) -> dict[str, object]:
    return {
        "target": pair.target,
        "instead": pair.instead,
        "verdict": pair.verdict,
        "bytes": pair.bytes,
        "kernels": pair.kernels,
    }
