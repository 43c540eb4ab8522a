"""The rule unhandled-target: a target runs into an #error, or uses a macro that its guards have left undefined.

That counts only under a setting of the unknown macros with which some other target compiles. `#ifndef SIZE` around
an #error stops every target alike, and is no finding.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from offloadarch.commands.audit.findings import Finding
from offloadarch.sources.build_failures import Failure, FailureFinder
from offloadarch.sources.builds import Builds
from offloadarch.sources.guard import Point
from offloadarch.sources.logic import FALSE, TRUE, Formula, TooComplex
from offloadarch.sources.source_file import CodeFile, Place, decoded
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet
from offloadarch.support.notes import Note
from offloadarch.support.wording import in_brief, listed

RULE = "unhandled-target"
_LONGEST_QUOTE = 120


@dataclass
class _Unhandled:
    """An #error, or a guard that leaves macros undefined, with all that fails because of it."""

    targets: TargetSet = NO_TARGETS
    macros: dict[str, None] = field(default_factory=dict)
    uses: dict[Place, None] = field(default_factory=dict)
    # A setting of the unknown macros under which it fails. It is empty if it always does.
    setting: list[str] = field(default_factory=list)


def find(builds: Builds, named: TargetSet, notes: list[Note]) -> list[Finding]:
    finder = FailureFinder(builds)
    causes: dict[Point, _Unhandled] = {}
    entangled = []
    for source in finder.files_to_check():
        try:
            for failure, target, settings in _unhandled_in(source, finder, builds, named):
                point = failure.cause
                cause = causes.setdefault(point, _Unhandled(setting=builds.described(settings)))
                cause.targets |= TargetSet.of(target)
                if settings is TRUE:
                    cause.setting = []
                if failure.missing:
                    cause.macros[failure.missing] = cause.uses[failure.point.place] = None
        except (TooComplex, RecursionError):
            entangled.append(source.path)
    if entangled:
        reason = f"the guards of {in_brief(entangled)} are too entangled, so they were not checked for {RULE}."
        notes.append(Note("unread", entangled[0], reason))
    return [_finding(point, cause) for point, cause in causes.items() if not _is_silenced(point)]


def _unhandled_in(
    source: CodeFile, finder: FailureFinder, builds: Builds, named: TargetSet
) -> Iterator[tuple[Failure, Target, Formula]]:
    """Yield each failure of a named target, with the settings of the unknown macros that lead to it."""
    for failure in finder.failures_in(source):
        for target in named:
            settings = builds.settings_for(target, failure.builds)
            is_spared_to_others = settings is not FALSE and builds.depends_on_target(failure.builds)
            if is_spared_to_others and builds.logic.both(settings, finder.sound_settings(source)) is not FALSE:
                yield failure, target, settings


def _finding(point: Point, cause: _Unhandled) -> Finding:
    when = f" when {' and '.join(cause.setting)}" if cause.setting else ""
    if cause.macros:
        verb = "is" if len(cause.macros) == 1 else "are"
        message = f"{listed(cause.macros)} {verb} used, but this leaves {'it' if verb == 'is' else 'them'} "
        message += f"undefined for {cause.targets}{when}."
    else:
        verb = "runs" if len(cause.targets) == 1 else "run"
        line = " ".join(decoded(point.source.text[point.offset : _end_of_line(point)]).replace("\\", " ").split())
        message = f"{cause.targets} {verb} into `{line[:_LONGEST_QUOTE]}`{when}."
    return Finding(*point.place, RULE, "error", message, tuple(cause.targets), uses=tuple(cause.uses))


def _is_silenced(point: Point) -> bool:
    return point.source.silences(point.offset, _end_of_line(point), RULE)


def _end_of_line(point: Point) -> int:
    end = point.source.code.find("\n", point.offset)
    return end if end >= 0 else len(point.source.code)
