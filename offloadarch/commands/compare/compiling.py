"""Compiles a few sources for both sides of their pairs, in a temporary folder, and judges their kernels."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from offloadarch.commands.compare import meanings, sides
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import KernelVerdict, Pair
from offloadarch.commands.compare.result_cache import inputs_in_rule
from offloadarch.commands.compare.sides import Code, Side
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.core.target_id import TargetId
from offloadarch.support.errors import failure
from offloadarch.support.process import Outcome, RanAway, run_many
from offloadarch.support.progress import Progress

_SECONDS_FOR_A_SOURCE = 3600


class Build(NamedTuple):
    """One source, compiled for one target."""

    source: GpuSource
    target: TargetId


class Task(NamedTuple):
    """One source, to be compared for one pair."""

    source: GpuSource
    target: TargetId
    instead: TargetId

    @property
    def builds(self) -> tuple[Build, Build]:
        return Build(self.source, self.target), Build(self.source, self.instead)


class Result(NamedTuple):
    pair: Pair
    # The files that the compiler read. It is empty if the compiler failed.
    inputs: set[str]


def builds_of(tasks: Sequence[Task]) -> list[Build]:
    return list(dict.fromkeys(build for task in tasks for build in task.builds))


class Batch:
    def __init__(self, folder: str, jobs: int | None, counter: InstructionCounter) -> None:
        self._folder = folder
        self._jobs = jobs
        self._counter = counter
        self._numbers: dict[Build, int] = {}
        self._errors: dict[Build, str] = {}
        self._sides: dict[Build, Side] = {}
        self._meanings: dict[Build, meanings.Meanings] = {}

    def run(self, tasks: Sequence[Task], progress: Progress) -> list[Result]:
        """Return a result for each task. `progress` is told of the builds of machine code."""
        builds = builds_of(tasks)
        self._numbers = {build: number for number, build in enumerate(builds)}
        self._compile(builds, self._code_command, progress)
        for build in builds:
            if build not in self._errors:
                place = f"what {build.source.program} made of {build.source.compilation.file}"
                self._sides[build] = Side(build.target, [Code(place, self._path(build, "code").read_bytes)])

        # Where the machine code is the same, or the launches differ, the source has nothing to add.
        open_builds = builds_of([task for task in tasks if self._undecided(task)])
        self._compile(open_builds, self._intermediate_command, iter)
        for build in open_builds:
            if build not in self._errors:
                self._meanings[build] = self._read_meanings(build)
        return [self._result(task) for task in tasks]

    def _path(self, build: Build, suffix: str) -> Path:
        return Path(self._folder, f"{self._numbers[build]}.{suffix}")

    def _code_command(self, build: Build) -> list[str]:
        return build.source.code_command(build.target, str(self._path(build, "code")), str(self._path(build, "d")))

    def _intermediate_command(self, build: Build) -> list[str]:
        return build.source.intermediate_command(build.target, str(self._path(build, "txt")))

    def _compile(self, builds: Sequence[Build], command: Callable[[Build], list[str]], progress: Progress) -> None:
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

    def _undecided(self, task: Task) -> list[str]:
        own, replacement = (self._sides.get(build) for build in task.builds)
        return [name for name, _ in sides.undecided(own, replacement)] if own and replacement else []

    def _read_meanings(self, build: Build) -> meanings.Meanings:
        with self._path(build, "txt").open(encoding="utf-8", errors="replace") as file:
            return meanings.of_ptx(file.read()) if build.source.flag_list.name == "nvcc_flags" else meanings.of_ir(file)

    def _result(self, task: Task) -> Result:
        own, replacement = task.builds
        if own in self._errors or replacement in self._errors:
            return Result(self._failed_pair(task), set())
        undecided = self._undecided(task)
        apart = meanings.told_apart(self._meanings[own], self._meanings[replacement], undecided) if undecided else set()
        kernels = sides.compare_sides(self._sides[own], self._sides[replacement], self._counter, apart)
        pair = Pair(task.target, task.instead, tuple(kernels), self._path(own, "code").stat().st_size)
        return Result(pair, self._inputs(own) | self._inputs(replacement))

    def _inputs(self, build: Build) -> set[str]:
        rule = os.fsdecode(self._path(build, "d").read_bytes())
        return inputs_in_rule(rule, build.source.compilation.folder) | set(build.source.option_files)

    def _failed_pair(self, task: Task) -> Pair:
        file = task.source.compilation.file
        failed = [build for build in task.builds if build in self._errors]
        error = self._errors[failed[0]]
        if len(failed) > 1:
            reason = f"{file} compiles for neither {task.target} nor {task.instead}: {error.rstrip('.')}."
            raise failure("cannot-build", file, reason, "If it needs files that the build generates, build first.")
        verdict = KernelVerdict(file, "unsafe", f"it does not compile for {failed[0].target}: {error}", 0)
        return Pair(task.target, task.instead, (verdict,), 0)


def _first_error(outcome: Outcome) -> str:
    lines = [line.strip() for line in outcome.output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\b(error|fatal) *(#\S+)?:", line)]
    return (errors or lines or [f"the compiler's exit status is {outcome.status}"])[0][:500]
