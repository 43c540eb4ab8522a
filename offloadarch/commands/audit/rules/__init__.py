"""Runs the rules, each of which has a module here. docs/audit.md says what each reports."""

from collections.abc import Iterator, Sequence

from offloadarch.commands.audit.aims import Aims
from offloadarch.commands.audit.assembly_judge import AssemblyJudge
from offloadarch.commands.audit.findings import Finding, Miss
from offloadarch.commands.audit.rules import (
    arch_name,
    bad_asm,
    family_macro,
    generic_missed,
    joined_chips,
    like_missed,
    name_strings,
    no_such_macro,
    precedence,
    processor_name,
    removed_macro,
    sibling_missed,
    target_lists,
    unhandled_target,
    unnamed_targets,
)
from offloadarch.sources.builds import Builds
from offloadarch.sources.file_walk import FileWalk
from offloadarch.sources.guard import Guard
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import TextFile
from offloadarch.sources.target_sets import TargetSet
from offloadarch.support.notes import Note


def findings(
    assembly: AssemblyFinder, build_files: Sequence[TextFile], judge: AssemblyJudge, aims: Aims, notes: list[Note]
) -> Iterator[Finding]:
    """Yield the findings of the rules that have no fix."""
    index, project = assembly.index, assembly.index.project
    yield from removed_macro.find(index, aims.selected)
    for walk in project.own_walks():
        yield from arch_name.find(walk.source)
        yield from processor_name.find(walk.source)
        yield from _findings_in_conditions(walk, project, aims.selected)
    for file in build_files:
        yield from target_lists.find(file)
    if aims.named:
        builds = Builds(index)
        yield from unhandled_target.find(builds, aims.named, notes)
        yield from bad_asm.find(assembly, builds, judge, aims, notes)
        notes += like_missed.notes(project, aims.port) if aims.port else unnamed_targets.notes(project, aims.named)
    if aims.port:
        yield from name_strings.find(index, build_files, aims.port)


def misses(project: Project, aims: Aims) -> Iterator[Miss]:
    """Yield the conditions that leave a selected target out.

    One in a file that is only included counts if an audited file tests a macro of its branch, and is a warning.
    """
    for guard in project.guards():
        if not guard.depends_on_target:
            continue
        for miss in like_missed.find(guard, aims.port) if aims.port else _misses_in(guard, aims.selected):
            if miss.branch.is_silenced(miss.rule):
                continue
            if project.owns(guard.source):
                yield miss
            elif any(project.owns(user.source) for user in project.users(miss.branch)):
                yield miss._replace(level="warning")


def _findings_in_conditions(walk: FileWalk, project: Project, selected: TargetSet) -> Iterator[Finding]:
    for guard in walk.guards:
        for branch in guard.branches:
            found: list[Finding] = []
            if branch.condition.misspelled_macros:
                found += no_such_macro.find(branch, walk.macro_bodies)
            if branch.condition.escaped:
                found += precedence.find(branch, selected)
            if branch.condition.families:
                found += family_macro.find(branch, selected, project)
            for finding in found:
                if not branch.is_silenced(finding.rule):
                    yield finding


def _misses_in(guard: Guard, selected: TargetSet) -> Iterator[Miss]:
    """Yield a guard's misses. One that shows only through the project's own macros is a warning."""
    if not guard.chain.named:
        return
    for find in (generic_missed.find, sibling_missed.find):
        found = find(guard, guard.chain, selected)
        if found and any(branch.macros for branch in guard.branches):
            certain = {miss.branch for miss in find(guard, guard.chain_without_own_macros(), selected)}
            found = [miss if miss.branch in certain else miss._replace(level="warning") for miss in found]
        yield from found
    yield from joined_chips.find(guard, selected)
