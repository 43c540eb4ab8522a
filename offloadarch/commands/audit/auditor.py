"""One audit, from the paths to the findings and the changed files."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from offloadarch.commands.audit import rules
from offloadarch.commands.audit.aims import Aims
from offloadarch.commands.audit.assembly_judge import AssemblyJudge, choose_assembler
from offloadarch.commands.audit.findings import Audit, Finding
from offloadarch.commands.audit.fixes import patch, unified_diff, writing
from offloadarch.commands.audit.fixes.advice import Adviser
from offloadarch.commands.audit.fixes.assembly_check import check_assembly
from offloadarch.commands.audit.fixes.move import Move
from offloadarch.commands.audit.fixes.planner import Planner
from offloadarch.commands.audit.fixes.trial_build import Build, TrialBuild
from offloadarch.commands.audit.options import AuditRequest
from offloadarch.commands.audit.rules import bad_asm, like_missed, target_lists, unhandled_target, unnamed_targets
from offloadarch.compilers.commands import compile_commands
from offloadarch.sources import file_search
from offloadarch.sources.builds import Builds
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import Source, TextFile, decoded
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import clauses, counted, in_brief, listed


class _Survey(NamedTuple):
    """What one pass over the sources has found. Each pass sees them with the fixes of the passes before it."""

    assembly: AssemblyFinder
    # The findings about missed targets, and the moves that are safe to make.
    missed: list[Finding]
    moves: list[Move]
    notes: list[Note]


class Auditor:
    def __init__(
        self, request: AuditRequest, aims: Aims, notes: list[Note], reading: Progress, compiling: Progress
    ) -> None:
        self._request = request
        self._aims = aims
        self._notes = notes
        self._reading = reading
        compilations = {} if request.build_dir is None else compile_commands.read(request.build_dir)
        self._build = Build(compilations, request.jobs, compiling)
        self._judge = AssemblyJudge(choose_assembler(request.compiler, compilations, request.jobs))
        self._paths = writing.AuditedPaths(request.paths)
        self._files = file_search.find(request.paths)
        self._patch = patch.Patch()

    def run(self) -> Audit:
        request = self._request
        first = last = self._survey()
        in_lists = [finding for file in self._read_build_files() for finding in target_lists.find(file)]
        # One fix may clear the way for another. Going on until none is left makes a second run change nothing.
        while last.moves and (request.fix or request.diff or request.returns_patch):
            self._patch.add(patch.changes(last.moves))
            last = self._survey()

        reported = last if request.fix or request.diff else first
        self._notes += reported.notes
        findings = [*reported.missed, *self._findings_without_a_fix(reported.assembly), *in_lists]
        if reported is not first and not request.fix:
            findings += [finding._replace(withheld=None) for finding in first.missed if finding.edits]
        findings.sort(key=lambda finding: (finding.file, finding.line, finding.rule))
        if request.strict:
            findings = [finding._replace(level="error") for finding in findings]
        diff = self._apply()
        return Audit(tuple(findings), tuple(self._notes), diff)

    def _survey(self) -> _Survey:
        notes: list[Note] = []
        project = self._walk(notes)
        if not project.own_walks() and not self._files.build_files:
            raise failure("bad-file", listed(self._request.paths), f"no source could be read: {clauses(notes)}")
        notes += [note for walk in project.own_walks() for note in walk.notes]
        assembly = AssemblyFinder(MacroIndex(project))
        findings, moves = self._missed_targets(project, assembly)
        if project.missing_headers and (findings or self._aims.named or self._request.include_dirs):
            notes.append(_missing_headers_note(list(project.missing_headers)))
        return _Survey(assembly, findings, moves, notes)

    def _walk(self, notes: list[Note]) -> Project:
        project = Project(self._files.sources, notes, self._patch.new_texts())
        compilations = self._build.compilations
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

    def _missed_targets(self, project: Project, assembly: AssemblyFinder) -> tuple[list[Finding], list[Move]]:
        """Return the findings about missed targets, and the moves that are safe to make."""

        @cache
        def protection(source: Source) -> str | None:
            if not project.owns(source):
                return "that file is not among the audited paths"
            return self._paths.protection(source.path, self._request.fix)

        planner = Planner(project, protection, self._aims.port)
        misses = list(rules.misses(project, self._aims))
        moves_by_miss = [[planner.plan(miss.branch.guard, target) for target in miss.targets] for miss in misses]
        moves = list(dict.fromkeys(move for its_moves in moves_by_miss for move in its_moves))
        check_assembly(moves, assembly, self._judge)
        if self._build.compilations:
            TrialBuild(project, self._build, self._patch.new_texts()).check([m for m in moves if not m.obstacles])
        for move in moves:
            if move.doubts and not move.obstacles:
                move.obstacles += move.doubts.values()
        findings = list(map(Adviser(project, self._aims.port).finding, misses, moves_by_miss))
        return findings, [move for move in moves if not move.obstacles]

    def _findings_without_a_fix(self, assembly: AssemblyFinder) -> list[Finding]:
        project, aims = assembly.index.project, self._aims
        findings = list(rules.findings(project, aims.selected))
        if aims.named:
            builds = Builds(assembly.index)
            findings += unhandled_target.find(builds, aims.named, self._notes)
            findings += bad_asm.find(assembly, builds, self._judge, aims, self._notes)
            if aims.port:
                self._notes += like_missed.notes(project, aims.port)
            else:
                self._notes += unnamed_targets.notes(project, aims.named)
        return findings

    def _apply(self) -> bytes:
        """Return the patch, and change the files if that was asked for."""
        files = self._patch.files()
        if self._request.fix:
            writing.write(files)
            for file in files:
                text = f"fixed {counted(len(file.changes), 'condition')} in {file.path}."
                self._notes.append(Note("fixed", file.path, text))
        name_of = self._paths.name_in_patch
        return b"".join(unified_diff.of_file(name_of(file.path), file.old_text, file.changes) for file in files)


def _missing_headers_note(names: Sequence[str]) -> Note:
    reason = f"{decoded(in_brief(names))} could not be found, so the macros from there are unknown."
    return Note("unread", names[0], reason, "Name the folders with {}.", "include_dirs")
