"""Compiles the build's sources with the fixes, for each moved target. The changed files are laid over the real ones."""

import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from offloadarch.commands.audit.fixes import patch
from offloadarch.commands.audit.fixes.move import Move
from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.compilers.commands.gpu_sources import GpuSource, SourceReader
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import vendor_of
from offloadarch.sources.guard import Branch
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import Source
from offloadarch.sources.target_sets import Target
from offloadarch.support import process
from offloadarch.support.progress import Progress

SECONDS_FOR_A_SOURCE = 1800

# A branch in doubt gets a #pragma that makes the compiler print this and the branch's number, if it comes there.
_MARK = "offloadarch_compiles_branch_"
_ERROR_LINE = re.compile(r".*\berror\b.*", re.IGNORECASE)
_REFUSED_TARGET = re.compile(r"offload-arch|target ID")


class Build(NamedTuple):
    """A build's commands by the real path of each source, and how to run them."""

    compilations: Mapping[str, list[Compilation]]
    at_once: int | None
    progress: Progress


class _Trial(NamedTuple):
    # The first error, if there was one.
    error: str
    # The branches in doubt that the compiler came to.
    compiled: frozenset[Branch] = frozenset()


class _Attempt(NamedTuple):
    """Some moves of one target, to be tried on top of that target's admitted moves."""

    moves: list[Move]
    admitted: list[Move]

    @property
    def doubted(self) -> list[Branch]:
        return list(dict.fromkeys(branch for move in self.moves for branch in move.doubts))


class TrialBuild:
    def __init__(self, project: Project, build: Build, edited: Collection[str]) -> None:
        """`edited` has the paths of the files that the project holds with earlier fixes, which are not on disk."""
        self._project = project
        self._reader = SourceReader()
        self._build = build
        self._edited = [walk.source for walk in project.walks.values() if walk.source.path in edited]

    def check(self, moves: Sequence[Move]) -> None:
        """Give an obstacle to each move that does not compile, and clear the doubts that the compiler has settled.

        A target's moves are tried together. If they fail, each half is tried. All targets are tried side by side.
        """
        by_target: dict[Target, list[Move]] = defaultdict(list)
        for move in moves:
            if self._compilations([move]):
                by_target[move.target].append(move)
        stacks = [[_Attempt(its_moves, admitted=[])] for its_moves in by_target.values()]
        while stacks:
            attempts = [stack.pop() for stack in stacks]
            for stack, attempt, trial in zip(stacks, attempts, self._compile(attempts), strict=True):
                stack += _conclude(attempt, trial)
            stacks = [stack for stack in stacks if stack]

    def _compilations(self, moves: Sequence[Move]) -> list[GpuSource]:
        """Return the commands for the sources that include a guard of these moves."""
        files = {branch.source for move in moves for branch in (*move.sites, *move.entered)}
        sources = sorted({path for file in files for path in self._project.includers(file)})
        commands = (each for path in sources for each in self._build.compilations.get(path, ()))
        return list(self._reader.for_vendor(commands, vendor_of(moves[0].target)))

    def _compile(self, attempts: Sequence[_Attempt]) -> list[_Trial]:
        with tempfile.TemporaryDirectory() as folder:
            batches = [self._jobs(attempt, tempfile.mkdtemp(dir=folder)) for attempt in attempts]
            jobs = [job for batch in batches for job in batch]
            try:
                outcomes = iter(process.run_many(jobs, SECONDS_FOR_A_SOURCE, self._build.at_once, self._build.progress))
            except OSError as error:
                return [_Trial(f"{error.filename} can't be run: {error.strerror}")] * len(attempts)
        pairs = zip(attempts, batches, strict=True)
        return [_judge(list(islice(outcomes, len(batch))), attempt.doubted) for attempt, batch in pairs]

    def _jobs(self, attempt: _Attempt, folder: str) -> list[process.Job]:
        changes: dict[Source, list[patch.Change]] = {source: [] for source in self._edited}
        changes |= patch.changes([*attempt.admitted, *attempt.moves])
        for number, branch in enumerate(attempt.doubted):
            changes.setdefault(branch.source, []).append(_mark(branch, number))
        overlay = _write_overlay(folder, changes)
        jobs = []
        for number, source in enumerate(self._compilations(attempt.moves)):
            command = source.trial_command(TargetId.parse(attempt.moves[0].target), os.path.join(folder, f"{number}.o"))
            jobs.append(source.job([*command, "-ivfsoverlay", overlay]))
        return jobs


def _conclude(attempt: _Attempt, trial: _Trial) -> list[_Attempt]:
    """Note a trial's result in its moves. Return what is still to be tried, with the first attempt last."""
    moves, admitted = attempt
    if not trial.error:
        for move in moves:
            unsettled = {branch: why for branch, why in move.doubts.items() if branch not in trial.compiled}
            move.doubts = {branch: f"{why}, and this build does not compile it" for branch, why in unsettled.items()}
        admitted += [move for move in moves if not move.doubts]
    elif len(moves) == 1 or _REFUSED_TARGET.search(trial.error):
        for move in moves:
            move.obstacles.append(f"does not compile with it: {trial.error}")
    else:
        middle = len(moves) // 2
        return [_Attempt(moves[middle:], admitted), _Attempt(moves[:middle], admitted)]
    return []


def _judge(outcomes: Sequence[process.Outcome | process.RanAway], doubted: Sequence[Branch]) -> _Trial:
    compiled: set[Branch] = set()
    for outcome in outcomes:
        if isinstance(outcome, process.RanAway):
            return _Trial(f"the compiler was stopped, as {outcome}")
        if outcome.status != 0:
            line = _ERROR_LINE.search(outcome.output)
            return _Trial(line[0].strip().rstrip(".") if line else f"exit status {outcome.status}")
        compiled.update(doubted[int(number)] for number in re.findall(rf"warning: {_MARK}([0-9]+)", outcome.output))
    return _Trial("", frozenset(compiled))


def _mark(branch: Branch, number: int) -> patch.Change:
    next_line = branch.source.code.find("\n", branch.directive.end) + 1
    text = f'#pragma message "{_MARK}{number}"\n#line {branch.source.line(next_line)}\n'
    return patch.Change(next_line, next_line, text)


def _write_overlay(folder: str, changes: Mapping[Source, list[patch.Change]]) -> str:
    """Write the changed files into a folder, and return the path of a file that tells clang to read them instead."""
    entries = []
    for number, (source, its_changes) in enumerate(changes.items()):
        copy = os.path.join(folder, str(number))
        with open(copy, "wb") as file:
            file.write(patch.applied(source.text, its_changes).encode("latin-1"))
        names = {os.path.realpath(source.path), os.path.abspath(source.path)}
        entries += [{"type": "file", "name": name, "external-contents": copy} for name in names]
    path = os.path.join(folder, "overlay.json")
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as overlay:
        json.dump({"version": 0, "use-external-names": False, "roots": entries}, overlay, ensure_ascii=False)
    return path
