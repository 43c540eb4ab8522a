"""Prints the result of `doctor` as a table, with a row for each package and a column for each machine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from offloadarch.commands import output
from offloadarch.commands.doctor.changes import GpuChange, GpuChanges
from offloadarch.commands.doctor.fixes import some_of
from offloadarch.commands.doctor.gpu_verdicts import GpuVerdict
from offloadarch.commands.doctor.verdicts import WORST_FIRST, VerdictWord
from offloadarch.core.advice import advice
from offloadarch.core.catalog.model import dotted
from offloadarch.core.machines.model import Machine
from offloadarch.core.target_id import facts
from offloadarch.support.wording import escaped, listed


def show(gpus: Sequence[GpuVerdict], since: GpuChanges | None, as_markdown: bool) -> None:
    rows = _of_changes(since) if since else _of_verdicts(gpus)
    header, *body = ([escaped(cell) for cell in row] for row in rows)
    if not as_markdown:
        output.table(header, body)
        return
    output.lines([_markdown_row(header), "|" + "---|" * len(header), *map(_markdown_row, body)])
    failures = [] if since else [f"- {_as_text(escaped(line))}" for line in _failures(gpus)]
    output.lines(["", *failures] if failures else [])


def title(change: GpuChange) -> str:
    """Return a GPU with its machine's name or, if the machine is called after it, with some of its products."""
    if change.machine != str(change.gpu):
        return f"{change.gpu} ({change.machine})"
    products = facts(change.gpu).products
    return f"{change.gpu} ({some_of(products)})" if products else str(change.gpu)


def _of_changes(changes: GpuChanges) -> Iterator[list[str]]:
    yield ["GPU", "change", "why"]
    yield from ([title(change), "lost", change.reason] for change in changes.lost)
    yield from ([title(change), "gained", ""] for change in changes.gained)


def _of_verdicts(gpus: Sequence[GpuVerdict]) -> Iterator[list[str]]:
    machines = list(dict.fromkeys(each.machine for each in gpus))
    cells: dict[str, dict[Machine, list[VerdictWord]]] = defaultdict(lambda: defaultdict(list))
    for gpu in gpus:
        for verdict in gpu.libraries:
            library = verdict.library
            cells[str(library.package or library.location)][gpu.machine].append(verdict.word)
        if gpu.problems:
            cells["(the machine itself)"][gpu.machine].append("fails")
    yield ["package", *(machine.name for machine in machines)]
    for name, words in sorted(cells.items()):
        yield [name, *(min(words[machine], key=WORST_FIRST.index, default="-") for machine in machines)]
    yield ["(needs)", *(_needs(each for each in gpus if each.machine == machine) for machine in machines)]


def _needs(gpus: Iterable[GpuVerdict]) -> str:
    needs: dict[str, tuple[int, ...]] = {}
    for each in gpus:
        runtime = advice(each.device.target_id.vendor).runtime_word or "runtime"
        needs[runtime] = max(needs.get(runtime, ()), each.needs)
    return listed(f"{runtime} {dotted(release)}" for runtime, release in needs.items() if release) or "-"


def _failures(gpus: Sequence[GpuVerdict]) -> Iterator[str]:
    """Yield the worst failure on each GPU, and the fixes."""
    for each in gpus:
        if each.word == "fails":
            yield " ".join([f"{each.machine.name}: {each.worst_reason}.", *each.fixes])


def _markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join("**fails**" if cell == "fails" else _as_text(cell) for cell in cells) + " |"


def _as_text(text: str) -> str:
    """Escape what Markdown would take for markup. An underscore between letters is none."""
    return re.sub(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
