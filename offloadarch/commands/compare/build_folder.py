"""Compares a project's kernels by compiling its sources, with the commands in its compile_commands.json."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import groupby, islice

import platformdirs

from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.compiling import Batch, builds_of
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import Pair, Question, SourcePair
from offloadarch.commands.compare.options import CompareRequest
from offloadarch.commands.compare.result_cache import CachedPair, describe_tools
from offloadarch.compilers.commands import gpu_sources
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.compilers.probing.installed import InstalledCompiler
from offloadarch.core.compiler import Refusal, flag_lists
from offloadarch.core.model import models
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.selection.folding import shadows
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
        self._compilers: dict[tuple[str, ...], InstalledCompiler] = {}
        self._tools: dict[InstalledCompiler, object] = {}
        sources = _requested_sources(request)
        self._lists = _lists_of([source for source in sources if source.is_gpu_code], chosen)
        self.targets = {target for targets in self._lists.values() for target in targets}
        self.notes = list(_notes_on_openmp(sources))
        self.is_read_whole = not self.notes
        # The other sides of the list's pairs, apart from those that a compiler does not know.
        self.added = pairs.other_sides(self.targets)
        self.unbuildable = self._ask_compilers()
        self.added -= self.unbuildable

    def answer(self, questions: Sequence[Question]) -> list[Pair]:
        """Return a pair for each question and each source that is built for its target."""
        wanted = list(self._source_pairs(questions))
        steps = iter(self._progress([build.source.compilation.file for build in builds_of(wanted)]))
        found: list[Pair] = []
        for some in _batches(wanted, (self._jobs or core_count()) * _BUILDS_IN_A_BATCH_FOR_EACH_CORE):
            steps_of_batch = islice(steps, len(builds_of(some)))
            with tidy_on_signals(), tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
                found += self._compare(some, folder, steps_of_batch)
            list(steps_of_batch)  # those that the cache has saved
        next(steps, None)  # this ends the progress bar
        return found

    def _compare(self, wanted: Sequence[SourcePair], folder: str, steps: Iterator[str]) -> Iterator[Pair]:
        batch = Batch(wanted, folder, self._jobs, self._counter)
        texts = batch.preprocess()
        missing = {}
        for pair in wanted:
            cached = CachedPair(self._cache_folder, pair, list(map(texts.get, pair.builds)), self._tools_of(pair))
            result = cached.load()
            if result is None:
                missing[pair] = cached
            else:
                yield result
        results = batch.compare(list(missing), lambda jobs: islice(steps, len(jobs)))
        for (pair, cached), result in zip(missing.items(), results, strict=True):
            disassembler_failed = self._counter.program(pair.target) and not self._counter.can_count(pair.target)
            if batch.has_compiled(pair) and not disassembler_failed:
                cached.save(result)
            yield result

    def _source_pairs(self, questions: Sequence[Question]) -> Iterator[SourcePair]:
        built_for = cache(self._built_for)  # most sources have the same list
        for source, own in self._lists.items():
            built = built_for(frozenset(own))
            for target, replacements in questions:
                if target in built:
                    instead = next((each for each in replacements if each in built), replacements[0])
                    is_relied_on = instead in own and (target not in own or shadows(instead, target))
                    yield SourcePair(source, target, instead, is_relied_on)

    def _built_for(self, own: frozenset[TargetId]) -> set[TargetId]:
        """Return a source's list, with the other sides of its pairs. Those may be in another source's list."""
        generics = [target for target in own if target.is_generic]
        served = {each for each in self.targets | self.added if any(pairs.can_replace(one, each) for one in generics)}
        serving = {each for each in self.added if any(pairs.can_replace(each, target) for target in own)}
        return served | serving | own

    def _compiler(self, source: GpuSource) -> InstalledCompiler:
        key = (source.vendor, source.program, *source.set_up_flags)
        if key not in self._compilers:
            self._compilers[key] = source.compiler(self._cache_folder)
        return self._compilers[key]

    def _ask_compilers(self) -> set[TargetId]:
        """Return the added targets that a compiler can't build at all. That is no fault of the sources."""
        questions = pairs.questions_among(self.targets | self.added)
        wanted: dict[InstalledCompiler, set[TargetId]] = {}
        for build in builds_of(list(self._source_pairs(questions))):
            wanted.setdefault(self._compiler(build.source), set()).add(build.target)
        refused: dict[TargetId, Refusal] = {}
        for compiler, targets in wanted.items():
            refused |= compiler.refusals(sorted(targets))
        for target, refusal in sorted(refused.items()):
            if target not in self.added:
                raise failure("cannot-build", target, f"{target} can't be compared: it {refusal.reason}.")
            self.notes.append(Note("left-out", str(target), f"{target} is not compared: it {refusal.reason}."))
        return set(refused)

    def _tools_of(self, pair: SourcePair) -> object:
        compiler = self._compiler(pair.source)
        if compiler not in self._tools and compiler.inputs is not None:
            paths = [*compiler.inputs, self._counter.program(pair.target) or ""]
            self._tools[compiler] = describe_tools(compiler.name, paths)
        return self._tools.get(compiler)


def _batches(wanted: Sequence[SourcePair], size: int) -> Iterator[list[SourcePair]]:
    """Split the pairs so that each batch has about `size` builds, and all the pairs of its sources."""
    batch: list[SourcePair] = []
    for _, of_one_source in groupby(wanted, key=lambda pair: pair.source):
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
        languages = " or ".join(sorted({models()[each.model].title for each in flag_lists()}, reverse=True))
        whose = build_dir if request.objects is None else "the target"
        reason = f"{whose} has no command that compiles {languages}."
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
