"""One audit, from the paths to the findings and the changed files."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from offloadarch.commands.audit import rules
from offloadarch.commands.audit.aims import aims
from offloadarch.commands.audit.assembly_judge import AssemblyJudge, choose_assembler
from offloadarch.commands.audit.findings import Audit, Finding
from offloadarch.commands.audit.fixes import patch, unified_diff, writing
from offloadarch.commands.audit.fixes.advice import Adviser
from offloadarch.commands.audit.fixes.move import Move
from offloadarch.commands.audit.fixes.planner import MovePlanner
from offloadarch.commands.audit.fixes.trial_build import TrialBuild
from offloadarch.commands.audit.options import AuditRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.compilers.commands import compile_commands
from offloadarch.core import catalog
from offloadarch.sources import file_search
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import CodeFile, TextFile, decoded
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import clauses, counted, in_brief, listed


def audit(request: AuditRequest, reading: Progress = iter, compiling: Progress = iter) -> Audit:
    """`reading` and `compiling` are told how far those two steps have come."""
    load_catalog()
    try:
        return _Auditor(request, reading, compiling).run()
    finally:
        catalog.forget()  # much of what an audit derives from the catalog is about its sources too


class _Pass(NamedTuple):
    """What one pass over the sources has found. Each pass sees them with the fixes of the passes before it."""

    assembly: AssemblyFinder
    # The findings about missed targets, and the moves that are safe to make.
    missed: list[Finding]
    moves: list[Move]
    notes: list[Note]


class _Auditor:
    def __init__(self, request: AuditRequest, reading: Progress, compiling: Progress) -> None:
        self._request = request
        self._notes: list[Note] = []
        self._aims = aims(request.targets, request.like, self._notes)
        for folder in request.include_dirs:
            if not os.path.isdir(folder):
                raise failure("bad-file", folder, f"{folder} is not a folder.", "Correct {}.", "include_dirs")
        if request.jobs is not None and request.jobs < 1:
            raise failure("bad-option", "jobs", f"{request.jobs} compilers can't do the work.", "Allow at least one.")
        self._reading = reading
        self._compiling = compiling
        self._compilations = {} if request.build_dir is None else compile_commands.read(request.build_dir)
        self._judge = AssemblyJudge(choose_assembler(request.compiler, self._compilations, request.jobs))
        self._paths = writing.AuditedPaths(request.paths)
        self._files = file_search.find(request.paths)
        self._changed: dict[str, patch.ChangedFile] = {}

    def run(self) -> Audit:
        request = self._request
        if request.fix:
            self._notes += writing.finish_killed_runs(self._files.sources, self._paths)
        first = last = self._next_pass()
        build_files = list(self._read_build_files())
        # One fix may clear the way for another. Going on until none is left makes a second run change nothing.
        while last.moves and (request.fix or request.diff or request.returns_patch):
            for source, changes in patch.changes(last.moves).items():
                old_text = self._changed[source.path].old_text if source.path in self._changed else source.text
                new_text = patch.applied(source.text, changes)
                self._changed[source.path] = patch.ChangedFile(source.path, old_text, new_text)
            last = self._next_pass()

        reported = last if request.fix or request.diff else first
        self._notes += reported.notes
        findings = [
            *reported.missed,
            *rules.findings(reported.assembly, build_files, self._judge, self._aims, self._notes),
        ]
        if reported is not first and not request.fix:
            findings += [finding._replace(withheld=None) for finding in first.missed if finding.edits]
        findings.sort(key=lambda finding: (finding.file, finding.line, finding.rule))
        if request.strict:
            findings = [finding._replace(level="error") for finding in findings]
        diff = self._apply()
        return Audit(tuple(findings), tuple(self._notes), diff)

    def _next_pass(self) -> _Pass:
        notes: list[Note] = []
        project = self._walk(notes)
        if not project.own_walks() and not self._files.build_files:
            raise failure("bad-file", listed(self._request.paths), f"no source could be read: {clauses(notes)}")
        notes += [note for walk in project.own_walks() for note in walk.notes]
        assembly = AssemblyFinder(MacroIndex(project))
        findings, moves = self._missed_targets(assembly)
        if project.missing_headers and (findings or self._aims.named or self._request.include_dirs):
            notes.append(_missing_headers_note([*dict.fromkeys(chain(*project.missing_headers.values()))]))
        return _Pass(assembly, findings, moves, notes)

    def _walk(self, notes: list[Note]) -> Project:
        project = Project(self._files.sources, notes, {path: file.new_text for path, file in self._changed.items()})
        compilations = self._compilations
        # The build's other sources are walked too, since a fix in a header is tried by compiling its includers.
        for path in self._reading([*filter(os.path.isfile, compilations), *project.in_walking_order()]):
            of_build = [folder for each in compilations.get(path, ()) for folder in each.include_dirs]
            project.walk(path, tuple(dict.fromkeys([*self._request.include_dirs, *of_build])))
        return project

    def _read_build_files(self) -> Iterator[TextFile]:
        for path in self._files.build_files:
            data = file_search.read(path, self._notes)
            if data is not None:
                yield TextFile(path, data)

    def _missed_targets(self, assembly: AssemblyFinder) -> tuple[list[Finding], list[Move]]:
        """Return the findings about missed targets, and the moves that are safe to make."""
        project = assembly.index.project

        @cache
        def protection(source: CodeFile) -> str | None:
            if not project.owns(source):
                return "that file is not among the audited paths"
            return self._paths.protection(source.path, self._request.fix)

        planner = MovePlanner(assembly, self._judge, protection, self._aims.port)
        misses = list(rules.misses(project, self._aims))
        moves_by_miss = [[planner.plan(miss.branch.guard, target) for target in miss.targets] for miss in misses]
        moves = list(dict.fromkeys(move for its_moves in moves_by_miss for move in its_moves))
        if self._compilations:
            trial = TrialBuild(project, self._compilations, self._request.jobs, self._compiling)
            trial.check([move for move in moves if not move.obstacles])
        for move in moves:
            if move.doubts and not move.obstacles:
                move.obstacles += move.doubts.values()
        findings = list(map(Adviser(project, self._aims.port).finding, misses, moves_by_miss))
        return findings, [move for move in moves if not move.obstacles]

    def _apply(self) -> bytes:
        """Return the patch, and change the files if that was asked for."""
        files = sorted(self._changed.values())
        if self._request.fix and files:
            writing.write(files)
            for file in files:
                text = f"fixed {counted(file.count_of_conditions(), 'condition')} in {file.path}."
                self._notes.append(Note("fixed", file.path, text))
        is_wanted = self._request.diff or self._request.returns_patch
        return b"".join(unified_diff.of_file(self._paths.name_in_patch(file.path), file) for file in files if is_wanted)


def _missing_headers_note(names: Sequence[str]) -> Note:
    reason = f"{decoded(in_brief(names))} could not be found, so the macros from there are unknown."
    return Note("unread", names[0], reason, "Name the folders with {}.", "include_dirs")
