"""Runs `compare` for one request."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.build_folder import BuildFolder
from offloadarch.commands.compare.built_files import BuiltFiles
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import VERDICTS, Comparison, KernelVerdict, Likeness, Pair, Question
from offloadarch.commands.compare.naming import Namer
from offloadarch.commands.compare.options import CompareRequest
from offloadarch.commands.compare.shortest import shortest_list
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.commands.resolve.command import resolve
from offloadarch.core import loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, members
from offloadarch.selection.request import Request
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import listed

# The verdicts that suggest that a pair's target can be left out.
_EVIDENCE: tuple[Likeness, ...] = ("same", "close")


class _Subject(NamedTuple):
    """What is compared: built files, or the sources of a build folder."""

    targets: set[TargetId]
    questions: list[Question]
    # Returns a pair for each question and each translation unit.
    answer: Callable[[Sequence[Question]], list[Pair]]
    notes: list[Note]
    # The verdicts that prove that a pair's target can be left out.
    proofs: tuple[Likeness, ...]
    unbuildable: Collection[TargetId] = ()


def compare(request: CompareRequest, progress: Progress = iter) -> Comparison:
    load_catalog()
    if request.jobs is not None and request.jobs < 1:
        raise failure(
            "bad-option", "jobs", f"{request.jobs} compilers can't do the work.", "Give {} 1 or more.", "jobs"
        )
    chosen = None if request.targets is None else resolve(Request(request.targets)).targets
    counter = InstructionCounter()
    open_subject = _built_files if request.build_dir is None else _build_folder
    subject = open_subject(request, chosen, counter, progress)
    namer = Namer(request.ignore)
    parts = subject.answer(subject.questions)
    if not any(part.kernels for part in parts):
        reason = f"there is no kernel to compare for {listed(question.target for question in subject.questions)}."
        raise failure("no-device-code", "", reason)
    first_round = _merged(parts, namer)
    found = {(pair.target, pair.instead): pair for pair in first_round}

    @cache
    def ask(question: Question) -> list[Pair]:
        more = _merged(subject.answer([question]), namer)
        for pair in more:
            found.setdefault((pair.target, pair.instead), pair)
        return more

    def is_proven(pair: Pair) -> bool:
        return pair.verdict in subject.proofs and (pair.verdict == "same" or counter.can_count(pair.target))

    def is_suggested(pair: Pair) -> bool:
        return pair.verdict in _EVIDENCE

    shortest, suggested = (
        tuple(shortest_list(subject.targets, first_round, can_go, ask, subject.unbuildable))
        for can_go in (is_proven, is_suggested)
    )
    compared = tuple(pair for _, pair in sorted(found.items()))
    for pair in compared:
        if any(kernel.verdict == "close" for kernel in pair.kernels):
            counter.can_count(pair.target)  # for its note
    on_lists = [*_notes_on_generics(compared, shortest), *_notes_on_generics(compared, suggested)]
    notes = [*subject.notes, *namer.notes(), *counter.notes.values(), *_notes_on_close(compared, request), *on_lists]
    return Comparison(compared, shortest, tuple(dict.fromkeys(notes)), suggested if suggested != shortest else ())


def _built_files(
    request: CompareRequest, chosen: Collection[TargetId] | None, counter: InstructionCounter, progress: Progress
) -> _Subject:
    if not request.paths:
        raise failure(
            "bad-option", "paths", "there is nothing to compare.", "Name built files, or use {}.", "build_dir"
        )
    files = BuiltFiles(request.paths, counter, progress)
    name = listed(request.paths)
    if not files.targets:
        raise failure("no-device-code", name, f"{name} holds no device code.", "For sources, use {}.", "build_dir")
    targets = files.targets if chosen is None else files.targets.intersection(chosen)
    questions = pairs.questions_among(targets)
    notes = []
    if chosen is not None and not questions:
        questions = pairs.questions_among_siblings(targets)
        reason = "these processors do not load each other's code, so the pairs only hint at whether a generic would do."
        notes.append(Note("caveat", name, reason, "{} proves it.", "build_dir"))
    if not questions:
        raise _no_pair_in_files(name, targets, files.targets)
    return _Subject(files.targets, questions, files.answer, notes, ("same",))


def _no_pair_in_files(name: str, asked: Collection[TargetId], held: Collection[TargetId]) -> OffloadArchError:
    among = listed(sorted(asked)) or "the given targets"
    reason = f"{name} has no pair to compare: no target among {among} would load in place of another."
    fix = "Build both a processor and its generic, or give the build folder to `offloadarch compare -p`."
    siblings = {
        target for question in pairs.questions_among_siblings(held) for target in (question.target, *question[1])
    }
    if siblings:
        selection = ";".join(map(str, sorted(siblings)))
        fix += f" To compare processors of one family with each other, give {{}} '{selection}'."
    return failure("empty-list", name, reason, fix, "targets")


def _build_folder(
    request: CompareRequest, chosen: Collection[TargetId] | None, counter: InstructionCounter, progress: Progress
) -> _Subject:
    build = BuildFolder(request, chosen, counter, progress)
    questions = pairs.questions_among(build.targets | build.added)
    if not questions:
        among = listed(sorted(build.targets)) or "the given targets"
        reason = f"there is no pair to compare: no generic or older cubin could replace any of {among}."
        raise OffloadArchError(Note("empty-list", among, reason, "Try another list with {}.", "targets"), *build.notes)
    notes = list(build.notes)
    if request.paths:
        notes.append(Note("caveat", listed(request.paths), "the result holds only for the sources that were named."))
    proofs = _EVIDENCE if build.is_read_whole else ()
    return _Subject(build.targets, questions, build.answer, notes, proofs, build.unbuildable)


def _merged(parts: Sequence[Pair], namer: Namer) -> list[Pair]:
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


def _notes_on_close(found: Sequence[Pair], request: CompareRequest) -> Iterator[Note]:
    if request.build_dir is None and any(pair.verdict == "close" for pair in found):
        reason = "from built files, `close` is evidence and not proof: the source may still tell the targets apart."
        yield Note("caveat", "close", reason, "{} proves it.", "build_dir")


def _notes_on_generics(found: Sequence[Pair], shortest: Sequence[TargetId]) -> Iterator[Note]:
    for generic in (target for target in shortest if target.is_generic):
        compared = [pair.target for pair in found if pair.instead == generic]
        for member in compared:
            if member not in shortest:
                yield from loading.caveats([Entry(generic)], member)
        others = [
            member for member in members(generic) if pairs.can_replace(generic, member) and member not in compared
        ]
        if others:
            reason = f"{generic} also loads on {listed(others)}, for which it was not compared."
            yield Note("caveat", str(generic), reason)
