"""Runs `compare` for one request."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.build_folder import BuildFolder
from offloadarch.commands.compare.built_files import BuiltFiles
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import ALIKE, VERDICTS, Comparison, KernelVerdict, Pair, Question
from offloadarch.commands.compare.naming import Namer
from offloadarch.commands.compare.options import CompareRequest
from offloadarch.commands.compare.shortest import shortest_list
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.commands.resolve.command import resolve
from offloadarch.core import loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, members
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import listed


def compare(request: CompareRequest, progress: Progress = iter) -> Comparison:
    load_catalog()
    if request.jobs is not None and request.jobs < 1:
        reason = f"{request.jobs} compilers can't do the work."
        raise failure("bad-option", "jobs", reason, "Give {} 1 or more.", "jobs")
    chosen = None if request.targets is None else resolve(Request(request.targets)).targets
    subject = BuiltFiles(request.paths, chosen) if request.build_dir is None else BuildFolder(request, chosen)
    counter = InstructionCounter()
    disassemblers = filter(None, (counter.program(question.target) for question in subject.questions))
    namer = Namer(request.ignore, list(map(os.path.dirname, disassemblers)))
    parts = list(subject.answer(subject.questions, counter, progress))
    if not any(part.kernels for part in parts):
        reason = f"there is no kernel to compare for {listed(question.target for question in subject.questions)}."
        raise failure("no-device-code", "", reason)
    first_round = _merged(parts, namer)
    found = {(pair.target, pair.instead): pair for pair in first_round}

    @cache
    def ask(question: Question) -> list[Pair]:
        more = _merged(subject.answer([question], counter, progress), namer)
        for pair in more:
            found.setdefault((pair.target, pair.instead), pair)
        return more

    def is_proven(pair: Pair) -> bool:
        return pair.verdict in subject.proofs and (pair.verdict == "same" or counter.can_count(pair.target))

    shortest, suggested = (
        tuple(shortest_list(subject.targets, first_round, can_go, ask, subject.unbuildable))
        for can_go in (is_proven, lambda pair: pair.verdict in ALIKE)
    )
    compared = tuple(pair for _, pair in sorted(found.items()))
    notes = [*subject.notes, *namer.notes(), *_notes_on_close(compared, counter, request)]
    notes += [*_notes_on_generics(compared, shortest), *_notes_on_generics(compared, suggested)]
    return Comparison(compared, shortest, tuple(dict.fromkeys(notes)), suggested if suggested != shortest else ())


def _merged(parts: Iterable[Pair], namer: Namer) -> list[Pair]:
    """Join the translation units' results into one for each pair. A pair with no kernel left is dropped."""
    groups: dict[tuple[TargetId, TargetId], list[Pair]] = defaultdict(list)
    for part in parts:
        groups[part.target, part.instead].append(part)
    merged = []
    for (target, instead), group in groups.items():
        kernels = namer.named([kernel for part in group for kernel in part.kernels])
        if kernels:
            merged.append(Pair(target, instead, tuple(sorted(kernels, key=_rank)), sum(part.bytes for part in group)))
    return merged


def _rank(kernel: KernelVerdict) -> tuple[int, int, str]:
    """Sort the worst kernels first, and among them the largest."""
    return -VERDICTS.index(kernel.verdict), -kernel.bytes, kernel.name


def _notes_on_close(found: Sequence[Pair], counter: InstructionCounter, request: CompareRequest) -> Iterator[Note]:
    for pair in found:
        if any(kernel.verdict == "close" for kernel in pair.kernels) and not counter.can_count(pair.target):
            yield counter.notes[pair.target.vendor]
    if request.build_dir is None and any(pair.verdict == "close" for pair in found):
        reason = "from built files, `close` is evidence and not proof: the source may still tell the targets apart."
        yield Note("caveat", "close", reason, "{} proves it.", "build_dir")


def _notes_on_generics(found: Sequence[Pair], shortest: Sequence[TargetId]) -> Iterator[Note]:
    for generic in (target for target in shortest if target.is_generic):
        compared = [pair.target for pair in found if pair.instead == generic]
        for member in compared:
            if member not in shortest:
                yield from loading.caveats([Entry(generic)], member)
        others = [each for each in members(generic) if pairs.can_replace(generic, each) and each not in compared]
        if others:
            reason = f"{generic} also loads on {listed(others)}, for which it was not compared."
            yield Note("caveat", str(generic), reason)
