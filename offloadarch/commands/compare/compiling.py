"""Compiles a few sources for both sides of their pairs, in a temporary folder, and judges their kernels."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from offloadarch.commands.compare import meanings, sides
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import KernelVerdict, Pair, SourceForTarget, SourcePair, builds_of
from offloadarch.commands.compare.sides import Side, StoredImage
from offloadarch.core.target_id import TargetId
from offloadarch.support.errors import failure
from offloadarch.support.process import Outcome, RanAway, run_many
from offloadarch.support.progress import Progress

_SECONDS_FOR_A_SOURCE = 3600


def compare_batch(
    pairs: Sequence[SourcePair], folder: str, jobs: int | None, counter: InstructionCounter, progress: Progress
) -> Iterator[Pair]:
    """Yield a result for each pair. `progress` is told of the builds of machine code."""
    paths = {build: os.path.join(folder, str(number)) for number, build in enumerate(builds_of(pairs))}
    errors = run_compilers({each: each.source.code_command(each.target, paths[each]) for each in paths}, jobs, progress)
    built = {build: _side(build, path) for build, path in paths.items() if build not in errors}

    # Where the machine code is the same, or the launches differ, the source has nothing to add.
    compiled = (pair for pair in pairs if errors.keys().isdisjoint(pair.builds))
    undecided = [pair for pair in compiled if sides.undecided(*(built[build] for build in pair.builds))]
    texts = {build: paths[build] + ".txt" for build in builds_of(undecided)}
    commands = {build: build.source.intermediate_command(build.target, path) for build, path in texts.items()}
    errors |= run_compilers(commands, jobs, iter)
    # A source's pairs follow one another, and most have the same replacement.
    read = lru_cache(maxsize=2)(meanings.IntermediateCode)

    for pair in pairs:
        if failed := {build.target: errors[build] for build in pair.builds if build in errors}:
            yield _failed_pair(pair, failed)
            continue
        own, replacement = (built[build] for build in pair.builds)
        apart: set[str] = set()
        if pair in undecided:
            before, after = (read(texts[build], build.target) for build in pair.builds)
            apart = meanings.told_apart(before, after, sides.changed(own, replacement))
        kernels = sides.compare_sides(own, replacement, counter, apart, pair.is_relied_on)
        yield Pair(pair.target, pair.instead, tuple(kernels), os.path.getsize(paths[pair.builds[0]]))


def _side(build: SourceForTarget, path: str) -> Side:
    place = f"what {build.source.program} made of {build.source.compilation.file}"
    return Side(build.target, [StoredImage(place, Path(path).read_bytes)])


def _failed_pair(pair: SourcePair, errors: Mapping[TargetId, str]) -> Pair:
    file = pair.source.compilation.file
    (target, error), *others = errors.items()
    if others:
        reason = f"{file} compiles for neither {pair.target} nor {pair.instead}: {error.rstrip('.')}."
        raise failure("cannot-build", file, reason, "If it needs files that the build generates, build first.")
    verdict = KernelVerdict(file, "unsafe", f"it does not compile for {target}: {error}", 0)
    return Pair(pair.target, pair.instead, (verdict,), 0)


def run_compilers(
    commands: Mapping[SourceForTarget, list[str]], jobs: int | None, progress: Progress
) -> dict[SourceForTarget, str]:
    """Return the first error of each command that failed."""
    work = [build.source.job(command) for build, command in commands.items()]
    try:
        endings = run_many(work, _SECONDS_FOR_A_SOURCE, jobs, progress)
    except OSError as error:
        fix = "Was the build folder moved, or made on another machine? Configure it again."
        raise failure("broken-compiler", error.filename or "", f"can't start the compiler: {error}.", fix) from None
    errors = {}
    for build, ending in zip(commands, endings, strict=True):
        what = f"compiling {build.source.compilation.file} for {build.target}"
        if isinstance(ending, RanAway):
            raise failure("broken-compiler", build.source.program, f"{what} was stopped, as {ending}.")
        if ending.status < 0:
            reason = f"{what} was ended by signal {-ending.status}."
            raise failure("broken-compiler", build.source.program, reason, "If memory ran out, lower {}.", "jobs")
        if ending.status:
            errors[build] = _first_error(ending)
    return errors


def _first_error(outcome: Outcome) -> str:
    lines = [line.strip() for line in outcome.output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\b(error|fatal) *(#\S+)?:", line)]
    return (errors or lines or [f"the compiler's exit status is {outcome.status}"])[0][:500]
