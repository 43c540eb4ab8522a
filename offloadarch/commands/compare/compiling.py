"""Compiles a few sources for both sides of their pairs, in a temporary folder, and judges their kernels."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from offloadarch.commands.compare import meanings, sides
from offloadarch.commands.compare.instructions import InstructionCounter, reader_for
from offloadarch.commands.compare.model import KernelVerdict, Pair, SourceForTarget, SourcePair
from offloadarch.commands.compare.result_cache import TextRead
from offloadarch.commands.compare.sides import Side, StoredImage
from offloadarch.support.errors import failure
from offloadarch.support.process import Outcome, RanAway, run_many
from offloadarch.support.progress import Progress

_SECONDS_FOR_A_SOURCE = 3600


def builds_of(pairs: Sequence[SourcePair]) -> list[SourceForTarget]:
    return list(dict.fromkeys(build for pair in pairs for build in pair.builds))


class Batch:
    def __init__(self, pairs: Sequence[SourcePair], folder: str, jobs: int | None, counter: InstructionCounter) -> None:
        self._numbers = {build: number for number, build in enumerate(builds_of(pairs))}
        self._folder = folder
        self._jobs = jobs
        self._counter = counter
        self._errors: dict[SourceForTarget, str] = {}
        self._sides: dict[SourceForTarget, Side] = {}

    def preprocess(self) -> dict[SourceForTarget, TextRead]:
        """Return what the compiler reads for each build that it can preprocess."""
        texts = {}
        for build in self._run(list(self._numbers), self._preprocess_command, iter):
            text, folder = self._path(build, "i").read_bytes(), build.source.compilation.folder
            self._path(build, "i").unlink()
            texts[build] = TextRead(text, self._code_command(build), folder)
        self._errors.clear()  # the compilation has the last word
        return texts

    def compare(self, pairs: Sequence[SourcePair], progress: Progress) -> Iterator[Pair]:
        """Yield a result for each of these pairs. `progress` is told of the builds of machine code."""
        for build in self._run(builds_of(pairs), self._code_command, progress):
            place = f"what {build.source.program} made of {build.source.compilation.file}"
            self._sides[build] = Side(build.target, [StoredImage(place, self._path(build, "code").read_bytes)])

        # Where the machine code is the same, or the launches differ, the source has nothing to add.
        undecided = [pair for pair in pairs if self.has_compiled(pair) and sides.undecided(*self._sides_of(pair))]
        self._run(builds_of(undecided), self._intermediate_command, iter)
        # A source's pairs follow one another, and most have the same replacement.
        meaning_of = lru_cache(maxsize=2)(self._meaning)
        for pair in pairs:
            if not self.has_compiled(pair):
                yield self._failed_pair(pair)
                continue
            own, replacement = self._sides_of(pair)
            apart: set[str] = set()
            if pair in undecided:
                before, after = map(meaning_of, pair.builds)
                apart = meanings.told_apart(before, after, sides.changed(own, replacement))
            kernels = sides.compare_sides(own, replacement, self._counter, apart, pair.is_relied_on)
            yield Pair(pair.target, pair.instead, tuple(kernels), self._path(pair.builds[0], "code").stat().st_size)

    def has_compiled(self, pair: SourcePair) -> bool:
        return self._errors.keys().isdisjoint(pair.builds)

    def _path(self, build: SourceForTarget, suffix: str) -> Path:
        return Path(self._folder, f"{self._numbers[build]}.{suffix}")

    def _preprocess_command(self, build: SourceForTarget) -> list[str]:
        return build.source.preprocess_command(build.target, str(self._path(build, "i")))

    def _code_command(self, build: SourceForTarget) -> list[str]:
        return build.source.code_command(build.target, str(self._path(build, "code")))

    def _intermediate_command(self, build: SourceForTarget) -> list[str]:
        return build.source.intermediate_command(build.target, str(self._path(build, "txt")))

    def _run(
        self, builds: Sequence[SourceForTarget], command: Callable[[SourceForTarget], list[str]], progress: Progress
    ) -> list[SourceForTarget]:
        """Return the builds for which the command succeeded, and keep the errors of the others."""
        jobs = [build.source.job(command(build)) for build in builds]
        try:
            endings = run_many(jobs, _SECONDS_FOR_A_SOURCE, self._jobs, progress)
        except OSError as error:
            fix = "Was the build folder moved, or made on another machine? Configure it again."
            raise failure("broken-compiler", error.filename or "", f"can't start the compiler: {error}.", fix) from None
        for build, ending in zip(builds, endings, strict=True):
            what = f"compiling {build.source.compilation.file} for {build.target}"
            if isinstance(ending, RanAway):
                raise failure("broken-compiler", build.source.program, f"{what} was stopped, as {ending}.")
            if ending.status < 0:
                reason = f"{what} was ended by signal {-ending.status}."
                raise failure("broken-compiler", build.source.program, reason, "If memory ran out, lower {}.", "jobs")
            if ending.status:
                self._errors[build] = _first_error(ending)
        return [build for build in builds if build not in self._errors]

    def _sides_of(self, pair: SourcePair) -> tuple[Side, Side]:
        own, replacement = pair.builds
        return self._sides[own], self._sides[replacement]

    def _meaning(self, build: SourceForTarget) -> meanings.IntermediateCode:
        with self._path(build, "txt").open(encoding="utf-8", errors="replace") as file:
            return meanings.IntermediateCode(file, build.target, reader_for(build.target).target_symbols)

    def _failed_pair(self, pair: SourcePair) -> Pair:
        file = pair.source.compilation.file
        failed = [build for build in pair.builds if build in self._errors]
        error = self._errors[failed[0]]
        if len(failed) > 1:
            reason = f"{file} compiles for neither {pair.target} nor {pair.instead}: {error.rstrip('.')}."
            raise failure("cannot-build", file, reason, "If it needs files that the build generates, build first.")
        verdict = KernelVerdict(file, "unsafe", f"it does not compile for {failed[0].target}: {error}", 0)
        return Pair(pair.target, pair.instead, (verdict,), 0)


def _first_error(outcome: Outcome) -> str:
    lines = [line.strip() for line in outcome.output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\b(error|fatal) *(#\S+)?:", line)]
    return (errors or lines or [f"the compiler's exit status is {outcome.status}"])[0][:500]
