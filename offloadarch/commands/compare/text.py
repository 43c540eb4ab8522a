"""Prints the result of `compare`."""

from functools import partial

from offloadarch.commands import output
from offloadarch.commands.compare import report
from offloadarch.commands.compare.command import compare
from offloadarch.commands.compare.options import CompareRequest

_KEYS_OF_A_PAIR = ("target", "instead", "verdict", "bytes", "kernels")


def run(request: CompareRequest) -> None:
    comparison = compare(request, partial(output.with_progress, label="comparing"))
    output.notes(comparison.details)
    if request.format == "json":
        pairs = [{key: getattr(pair, key) for key in _KEYS_OF_A_PAIR} for pair in comparison.pairs]
        output.document(comparison.details, shortest=comparison.shortest, suggested=comparison.suggested, pairs=pairs)
    else:
        output.lines(report.lines(comparison))
    report.check(comparison)
