"""Compiles the build's sources with the fixes, for each moved target. The changed files are laid over the real ones."""

import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from offloadarch.commands.audit.fixes import patch
from offloadarch.commands.audit.fixes.move import Move
from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.compilers.commands.gpu_sources import GpuSource, SourceReader
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import vendor_of
from offloadarch.sources.guard import Branch
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import CodeFile
from offloadarch.sources.target_sets import Target
from offloadarch.support import process
from offloadarch.support.progress import Progress

SECONDS_FOR_A_SOURCE = 1800

# A branch in doubt gets a #pragma that makes the compiler print this and the branch's number, if it comes there.
_MARK = "offloadarch_compiles_branch_"
_ERROR_LINE = re.compile(r".*\berror\b.*", re.IGNORECASE)
_REFUSED_TARGET = re.compile(r"offload-arch|target ID")


class _Batch(NamedTuple):
    """Some moves of one target, to be tried on top of that target's admitted moves."""

    moves: list[Move]
    admitted: list[Move]

    @property
    def doubted(self) -> list[Branch]:
        return list(dict.fromkeys(branch for move in self.moves for branch in move.doubts))


class TrialBuild:
    def __init__(
        self, project: Project, commands: Mapping[str, list[Compilation]], at_once: int | None, progress: Progress
    ) -> None:
        """`commands` has the build's commands by the real path of each source."""
        self._project = project
        self._reader = SourceReader()
        self._commands = commands
        self._at_once = at_once
        self._progress = progress

    def check(self, moves: Sequence[Move]) -> None:
        """Give an obstacle to each move that does not compile, and clear the doubts that the compiler has settled.

        A target's moves are tried together. If they fail, each half is tried. All targets are tried side by side.
        """
        by_target: dict[Target, list[Move]] = defaultdict(list)
        for move in moves:
            if self._compilations([move]):
                by_target[move.target].append(move)
        stacks = [[_Batch(its_moves, admitted=[])] for its_moves in by_target.values()]
        while stacks:
            batches = [stack.pop() for stack in stacks]
            for stack, batch, outcomes in zip(stacks, batches, self._compile(batches), strict=True):
                stack += _conclude(batch, outcomes)
            stacks = [stack for stack in stacks if stack]

    def _compilations(self, moves: Sequence[Move]) -> list[GpuSource]:
        """Return the commands for the sources that include a guard of these moves."""
        files = {branch.source for move in moves for branch in (*move.sites, *move.entered)}
        sources = sorted({os.path.realpath(each.path) for file in files for each in self._project.includers(file)})
        commands = (each for path in sources for each in self._commands.get(path, ()))
        return list(self._reader.for_vendor(commands, vendor_of(moves[0].target)))

    def _compile(self, batches: Sequence[_Batch]) -> list[list[process.Outcome | OSError]]:
        with tempfile.TemporaryDirectory() as folder:
            jobs = [self._jobs(batch, tempfile.mkdtemp(dir=folder)) for batch in batches]
            try:
                outcomes = iter(process.run_many([*chain(*jobs)], SECONDS_FOR_A_SOURCE, self._at_once, self._progress))
            except OSError as error:
                return [[error]] * len(batches)
        return [list(islice(outcomes, len(its_jobs))) for its_jobs in jobs]

    def _jobs(self, batch: _Batch, folder: str) -> list[process.Job]:
        changes: dict[CodeFile, list[patch.Change]] = {source: [] for source in self._project.edited_files()}
        changes |= patch.changes([*batch.admitted, *batch.moves])
        for number, branch in enumerate(batch.doubted):
            changes.setdefault(branch.source, []).append(_mark(branch, number))
        overlay = _write_overlay(folder, changes)
        jobs = []
        for number, source in enumerate(self._compilations(batch.moves)):
            command = source.trial_command(TargetId.parse(batch.moves[0].target), os.path.join(folder, f"{number}.o"))
            jobs.append(source.job([*command, "-ivfsoverlay", overlay]))
        return jobs


def _conclude(batch: _Batch, outcomes: Sequence[process.Outcome | OSError]) -> list[_Batch]:
    """Note a trial's result in its moves. Return what is still to be tried, with the first batch last."""
    moves, admitted = batch
    error = next(filter(None, map(_error_in, outcomes)), None)
    if error is None:
        output = "".join(outcome.output for outcome in outcomes if isinstance(outcome, process.Outcome))
        marks = set(re.findall(rf"warning: {_MARK}([0-9]+)", output))
        compiled = {branch for number, branch in enumerate(batch.doubted) if str(number) in marks}
        for move in moves:
            unsettled = {branch: why for branch, why in move.doubts.items() if branch not in compiled}
            move.doubts = {branch: f"{why}, and this build does not compile it" for branch, why in unsettled.items()}
        admitted += [move for move in moves if not move.doubts]
    elif len(moves) == 1 or _REFUSED_TARGET.search(error):
        for move in moves:
            move.obstacles.append(f"does not compile with it: {error}")
    else:
        middle = len(moves) // 2
        return [_Batch(moves[middle:], admitted), _Batch(moves[:middle], admitted)]
    return []


def _error_in(outcome: process.Outcome | OSError) -> str | None:
    if isinstance(outcome, process.RanAway):
        return f"the compiler was stopped, as {outcome}"
    if isinstance(outcome, OSError):
        return f"{outcome.filename} can't be run: {outcome.strerror}"
    if outcome.status == 0:
        return None
    line = _ERROR_LINE.search(outcome.output)
    return line[0].strip().rstrip(".") if line else f"exit status {outcome.status}"


def _mark(branch: Branch, number: int) -> patch.Change:
    next_line = branch.source.code.find("\n", branch.directive.end) + 1
    text = f'#pragma message "{_MARK}{number}"\n#line {branch.source.line(next_line)}\n'
    return patch.Change(next_line, next_line, text)


def _write_overlay(folder: str, changes: Mapping[CodeFile, list[patch.Change]]) -> str:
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
