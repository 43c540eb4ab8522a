"""The rule bad-asm: a target comes to inline assembly that does not assemble for it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from offloadarch.commands.audit.aims import Aims
from offloadarch.commands.audit.assembly_judge import NO_COMPILER, AssemblyFault, AssemblyJudge
from offloadarch.commands.audit.findings import Finding
from offloadarch.sources.builds import Builds
from offloadarch.sources.guard import Point
from offloadarch.sources.inline_assembly import AssemblyFinder, Statement
from offloadarch.sources.logic import FALSE, TRUE, Formula, TooComplex
from offloadarch.sources.source_file import Place, decoded
from offloadarch.sources.target_sets import Target, TargetSet
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted, in_brief

RULE = "bad-asm"
_FOREIGN = "it is no AMD instruction, and may be for the host or for NVIDIA"


class _BadInstruction(NamedTuple):
    point: Point
    text: str


class _Encounter(NamedTuple):
    """A target comes to a bad instruction in a statement, and the assembler gives this reason."""

    target: Target
    statement: Statement
    reason: str


def find(finder: AssemblyFinder, builds: Builds, judge: AssemblyJudge, aims: Aims, notes: list[Note]) -> list[Finding]:
    bad: dict[_BadInstruction, list[_Encounter]] = defaultdict(list)
    unchecked: dict[str, dict[Place, None]] = defaultdict(dict)
    for target, statements in _statements_to_check(finder, judge, aims).items():
        # A macro that does not assemble is reported where it is defined, and not at each use.
        in_macros: dict[tuple[Point, str], Point] = {}
        for statement, fault in _faults(statements, target, builds, judge):
            if not fault.instruction:
                unchecked[fault.reason][statement.point.place] = None
                continue
            keys = ((origin, fault.instruction) for origin in statement.origins)
            point = next((in_macros[key] for key in keys if key in in_macros), statement.point)
            if statement.within:
                in_macros[statement.within.point, fault.instruction] = point
            bad[_BadInstruction(point, fault.instruction)].append(_Encounter(target, statement, fault.reason))
    notes += _notes(unchecked)
    return list(_findings(bad))


def _statements_to_check(finder: AssemblyFinder, judge: AssemblyJudge, aims: Aims) -> dict[Target, list[Statement]]:
    """Return the audited files' statements for each named target, and have the judge prepare for them."""
    owns = finder.index.project.owns
    targets = [*aims.named, *(aims.port or ())]
    reached = {target: [each for each in finder.statements(target) if owns(each.point.source)] for target in targets}
    judge.prepare(reached)
    if aims.port is None:
        return reached
    # The project builds for the model, so what does not assemble for that one either is never instantiated.
    target, model = aims.port
    unused = {statement for statement in reached[model] if judge.is_refused(statement, model)}
    return {target: [statement for statement in reached[target] if statement not in unused]}


def _findings(bad: Mapping[_BadInstruction, list[_Encounter]]) -> Iterator[Finding]:
    """Yield one finding for the instructions of a branch that differ only in their operands."""
    alike: dict[object, list[_BadInstruction]] = defaultdict(list)
    for (point, text), encounters in bad.items():
        if not _is_silenced(point):
            reasons = frozenset((each.target, each.reason) for each in encounters)
            alike[point.source, point.branch, text.split()[0], reasons].append(_BadInstruction(point, text))
    for instructions in alike.values():
        point, text = instructions[0]
        encounters = [each for instruction in instructions for each in bad[instruction]]
        targets = TargetSet.of(*(each.target for each in encounters))
        message = f"`{decoded(text)}` does not assemble for {targets}: {encounters[0].reason}."
        uses = dict.fromkeys(each.statement.point.place for each in encounters if each.statement.point != point)
        yield Finding(*point.place, RULE, "error", message, tuple(targets), uses=tuple(uses))


def _faults(
    statements: list[Statement], target: Target, builds: Builds, judge: AssemblyJudge
) -> Iterator[tuple[Statement, AssemblyFault]]:
    """Yield the statements that the target really comes to, and that fail or could not be checked."""
    for statement in sorted(statements, key=lambda statement: builds.index.order(statement.point)):
        fault = judge.fault(statement, target)
        if fault and (settings := _settings_coming_to(statement, target, builds)) is not FALSE:
            is_foreign = not fault.is_for_amd and not _is_meant_for(statement, settings is TRUE)
            yield statement, AssemblyFault(_FOREIGN) if is_foreign else fault


def _settings_coming_to(statement: Statement, target: Target, builds: Builds) -> Formula | None:
    """Return the settings of the unknown macros with which the target meets a statement, if they can be found."""
    coming = TRUE
    try:
        for origin in statement.origins:
            coming = builds.logic.both(coming, builds.coming_to(origin))
    except (TooComplex, RecursionError):
        return None
    return builds.settings_for(target, coming)


def _is_meant_for(statement: Statement, is_always_met: bool) -> bool:
    """Return whether a guard shows that a statement is for AMD GPUs: by naming some, or by leaving it to the rest."""
    branches = [branch for origin in statement.origins for branch in origin.branches()]
    if is_always_met:
        return any(branch.guard.depends_on_target for branch in branches)
    named = ((branch.condition.listed | branch.condition.families, branch.may_enter) for branch in branches)
    return any(may_enter <= targets for targets, may_enter in named)


def _is_silenced(point: Point) -> bool:
    return point.source.silences(point.offset, point.offset, RULE) or any(
        branch.is_silenced(RULE) for branch in point.branches()
    )


def _notes(unchecked: Mapping[str, Mapping[Place, None]]) -> Iterator[Note]:
    for why, places in unchecked.items():
        reason = f"inline assembly was not checked in {counted(len(places), 'place')} ({in_brief(list(places))}), "
        note = Note("unread", next(iter(places)).file, f"{reason}since {decoded(why)}.")
        yield note._replace(advice="Name a clang with {}.", option="compiler") if why == NO_COMPILER else note
