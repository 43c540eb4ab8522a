"""Prints the result of `doctor` as a table, with a row for each package and a column for each machine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from offloadarch.commands import output
from offloadarch.commands.doctor.assessment import Assessment
from offloadarch.commands.doctor.changes import Change, Changes
from offloadarch.commands.doctor.diagnosis import Examination
from offloadarch.commands.doctor.fixes import some_of
from offloadarch.commands.doctor.machine import Machine
from offloadarch.commands.doctor.verdicts import WORST_FIRST, Verdict
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import facts
from offloadarch.support.wording import escaped, listed

Row = list[str]


def show(found: Examination, as_markdown: bool) -> None:
    rows = _of_changes(found.since) if found.since else _of_verdicts(found.assessments)
    header, *body = ([escaped(cell) for cell in row] for row in rows)
    if not as_markdown:
        output.table(header, body)
        return
    output.lines([_markdown_row(header), "|" + "---|" * len(header), *map(_markdown_row, body)])
    failures = [] if found.since else [f"- {_as_text(escaped(line))}" for line in _failures(found.assessments)]
    output.lines(["", *failures] if failures else [])


def title(change: Change) -> str:
    """Return a GPU with its machine's name or, if the machine is called after it, with some of its products."""
    if change.machine != str(change.gpu):
        return f"{change.gpu} ({change.machine})"
    products = facts(change.gpu).products
    return f"{change.gpu} ({some_of(products)})" if products else str(change.gpu)


def _of_changes(changes: Changes) -> Iterator[Row]:
    yield ["GPU", "change", "why"]
    yield from ([title(change), "lost", change.reason] for change in changes.lost)
    yield from ([title(change), "gained", ""] for change in changes.gained)


def _of_verdicts(assessments: Sequence[Assessment]) -> Iterator[Row]:
    machines = list(dict.fromkeys(each.machine for each in assessments))
    cells: dict[str, dict[Machine, list[Verdict]]] = defaultdict(lambda: defaultdict(list))
    for assessment in assessments:
        for ruling in assessment.rulings:
            library = ruling.library
            cells[str(library.package or library.location)][assessment.machine].append(ruling.verdict)
        if assessment.problems:
            cells["(the machine itself)"][assessment.machine].append("fails")
    yield ["package", *(machine.name for machine in machines)]
    for name, verdicts in sorted(cells.items()):
        yield [name, *(min(verdicts[machine], key=WORST_FIRST.index, default="-") for machine in machines)]
    yield ["(needs)", *(_needs(each for each in assessments if each.machine == machine) for machine in machines)]


def _needs(assessments: Iterable[Assessment]) -> str:
    needs: dict[str, tuple[int, ...]] = {}
    for each in assessments:
        runtime = "HIP" if each.gpu.target.vendor == "amd" else "CUDA"
        needs[runtime] = max(needs.get(runtime, ()), each.needs)
    return listed(f"{runtime} {dotted(release)}" for runtime, release in needs.items() if release) or "-"


def _failures(assessments: Sequence[Assessment]) -> Iterator[str]:
    """Yield the worst failure on each GPU, and the fixes."""
    for each in assessments:
        if each.verdict == "fails":
            worst = (
                each.problems[0].reason
                if each.problems
                else f"{each.rulings[0].library.name}: {each.rulings[0].reason}."
            )
            yield " ".join([f"{each.machine.name}: {worst}", *each.fixes])


def _markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join("**fails**" if cell == "fails" else _as_text(cell) for cell in cells) + " |"


def _as_text(text: str) -> str:
    """Escape what Markdown would take for markup. An underscore between letters is none."""
    return re.sub(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
