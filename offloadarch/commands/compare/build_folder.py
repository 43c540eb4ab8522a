"""Compares a project's kernels by compiling its sources, with the commands in its compile_commands.json."""

import os
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import groupby

import platformdirs

from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.compiling import Batch, Task, builds_of
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import Pair, Question
from offloadarch.commands.compare.options import CompareRequest
from offloadarch.commands.compare.result_cache import ResultCache
from offloadarch.compilers.commands import gpu_sources
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.compilers.probing.installed import InstalledCompiler as Compiler
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.compiler import Refusal
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.process import core_count, tidy_on_signals
from offloadarch.support.progress import Progress
from offloadarch.support.wording import counted

# Sources are compiled in batches, so that the temporary files stay few and an interrupted run keeps most of its work.
_BUILDS_IN_A_BATCH_FOR_EACH_CORE = 8


class BuildFolder:
    """The GPU sources of a build, with the targets of each. Nothing is written into the build folder."""

    def __init__(
        self,
        request: CompareRequest,
        chosen: Collection[TargetId] | None,
        counter: InstructionCounter,
        progress: Progress,
    ) -> None:
        """`chosen` replaces the targets that the build's commands name."""
        self._jobs = request.jobs
        self._counter = counter
        self._progress = progress
        self._cache_folder = platformdirs.user_cache_dir("offloadarch", appauthor=False)
        self._cache = ResultCache(os.path.join(self._cache_folder, "compare"))
        self._compilers: dict[tuple[str, ...], Compiler] = {}
        sources = _requested_sources(request)
        self._lists = _lists_of([source for source in sources if source.is_gpu_code], chosen)
        self.targets = {target for targets in self._lists.values() for target in targets}
        self.notes = list(_notes_on_openmp(sources))
        # The other sides of the list's pairs, apart from those that a compiler does not know.
        self.added = pairs.other_sides(self.targets)
        self.unbuildable = self._ask_compilers()
        self.added -= self.unbuildable

    def answer(self, questions: Sequence[Question]) -> list[Pair]:
        """Return a pair for each question and each source that is built for its target."""
        found = []
        missing = []
        for task in self._tasks(questions):
            pair = self._cache.load(task.source, self._tools(task), task.target, task.instead)
            if pair is None:
                missing.append(task)
            else:
                found.append(pair)
        if missing:
            found += self._compile(missing)
        return found

    def _tasks(self, questions: Sequence[Question]) -> Iterator[Task]:
        added_for = cache(self._added_for)  # most sources have the same list
        for source, own in self._lists.items():
            built = own | added_for(frozenset(own))
            for target, replacements in questions:
                if target in built:
                    instead = next((each for each in replacements if each in built), replacements[0])
                    yield Task(source, target, instead)

    def _added_for(self, own: frozenset[TargetId]) -> set[TargetId]:
        """Return the other sides of the pairs that concern a source with this list."""
        return {
            other
            for other in self.added
            if any(pairs.can_replace(other, target) or pairs.can_replace(target, other) for target in own)
        }

    def _compile(self, tasks: Sequence[Task]) -> list[Pair]:
        steps = iter(self._progress([build.source.compilation.file for build in builds_of(tasks)]))
        found = []
        for batch in _batches(tasks, (self._jobs or core_count()) * _BUILDS_IN_A_BATCH_FOR_EACH_CORE):
            started = time.time_ns()
            with tidy_on_signals(), tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
                results = Batch(folder, self._jobs, self._counter).run(batch, lambda jobs: (next(steps) for _ in jobs))
            self._cache.forget_digests()
            for task, (pair, inputs) in zip(batch, results, strict=True):
                if not self._counter.notes:
                    self._cache.save(task.source, self._tools(task), pair, inputs, started)
                found.append(pair)
        next(steps, None)  # this ends the progress bar
        return found

    def _compiler(self, source: GpuSource, vendor: VendorName) -> Compiler:
        key = (vendor, source.program, *source.set_up_flags)
        if key not in self._compilers:
            self._compilers[key] = source.compiler(self._cache_folder)
        return self._compilers[key]

    def _ask_compilers(self) -> set[TargetId]:
        """Return the added targets that a compiler can't build at all. That is no fault of the sources."""
        questions = pairs.questions_among(self.targets | self.added)
        wanted: dict[Compiler, set[TargetId]] = {}
        for build in builds_of(list(self._tasks(questions))):
            wanted.setdefault(self._compiler(build.source, build.target.vendor), set()).add(build.target)
        refused: dict[TargetId, Refusal] = {}
        for compiler, targets in wanted.items():
            refused |= compiler.refusals(sorted(targets))
        for target, refusal in sorted(refused.items()):
            if target not in self.added:
                raise failure("cannot-build", target, f"{target} can't be compared: it {refusal.reason}.")
            self.notes.append(Note("left-out", str(target), f"{target} is not compared: it {refusal.reason}."))
        return set(refused)

    def _tools(self, task: Task) -> list[object]:
        """Describe the compiler and the disassembler, so that the cache can tell when either has changed."""
        compiler = self._compiler(task.source, task.target.vendor)
        files = [*(compiler.inputs or [compiler.path]), self._counter.program(task.target) or ""]
        return [compiler.name, [(path, _stamp(path)) for path in files]]


def _stamp(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def _batches(tasks: Sequence[Task], size: int) -> Iterator[list[Task]]:
    """Split the tasks so that each batch has about `size` builds, and all the tasks of its sources."""
    batch: list[Task] = []
    for _, of_one_source in groupby(tasks, key=lambda task: task.source):
        batch += of_one_source
        if len(builds_of(batch)) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _requested_sources(request: CompareRequest) -> list[GpuSource]:
    build_dir = request.build_dir or ""
    sources = _named(gpu_sources.read(build_dir, request.objects), request.paths, build_dir)
    if not any(source.is_gpu_code for source in sources):
        whose = build_dir if request.objects is None else "the target"
        reason = f"{whose} has no command that compiles HIP or CUDA with clang, hipcc or nvcc."
        raise failure("no-device-code", build_dir, reason, "Custom commands are seen only in a Ninja build.")
    return sources


def _notes_on_openmp(sources: Sequence[GpuSource]) -> Iterator[Note]:
    files = [source.compilation.file for source in sources if source.is_openmp]
    if files:
        reason = (
            f"OpenMP is not compared, so the result says nothing of {counted(len(files), 'source')} such as {files[0]}."
        )
        yield Note("unread", files[0], reason)


def _lists_of(sources: Sequence[GpuSource], chosen: Collection[TargetId] | None) -> dict[GpuSource, set[TargetId]]:
    """Return each source with the targets to compare it for."""
    if chosen is not None:
        return {source: set(of_vendor(chosen, source.vendor)) for source in sources}
    lists = {source: source.targets() for source in sources}
    for source, targets in lists.items():
        if not targets:
            reason = f"the command for {source.compilation.file} names no target."
            raise failure("bad-option", source.compilation.file, reason, "Give the list with {}.", "targets")
    return lists


def _named(sources: list[GpuSource], paths: Sequence[str], build_dir: str) -> list[GpuSource]:
    """Return the sources that are one of these paths, or lie below one. With no path, return all."""
    found: list[GpuSource] = []
    for path in paths:
        prefix = os.path.join(os.path.realpath(path), "")
        matching = [each for each in sources if (os.path.realpath(each.compilation.file) + os.sep).startswith(prefix)]
        if not matching:
            reason = f"{path} is not a GPU source of {build_dir}, and holds none."
            raise failure("bad-file", path, reason, "Name a source that the build compiles, not a header.")
        found += matching
    return found if paths else sources
