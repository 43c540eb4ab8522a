"""The rule removed-macro: code reads __AMDGCN_WAVEFRONT_SIZE where clang 22, which has no such macro, would come."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from offloadarch.commands.audit.findings import Finding
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.file_walk import FileWalk
from offloadarch.sources.macros import CLANG_WITHOUT_WAVE_MACRO
from offloadarch.sources.project import Project
from offloadarch.sources.scope import WaveFallback
from offloadarch.sources.source_file import Place
from offloadarch.sources.target_sets import NEW_CLANG, TargetSet
from offloadarch.sources.wave_uses import WaveUse

RULE = "removed-macro"
_INSTEAD = "OFFLOADARCH_WAVE_SIZE"
_REMOVED = f"clang {CLANG_WITHOUT_WAVE_MACRO} removed"


def find(project: Project, selected: TargetSet) -> Iterator[Finding]:
    relying_on: dict[WaveFallback, dict[Place, TargetSet]] = defaultdict(dict)
    for walk in project.own_walks():
        for place, use in _first_use_in_each_line(walk):
            if use.fallback:
                relying_on[use.fallback][place] = use.may_reach
            else:
                message = f"{_REMOVED} {use.name}, and nothing here tests that it is defined. Use {_INSTEAD}."
                yield Finding(*place, RULE, "error", message, tuple(use.may_reach & selected), _INSTEAD)
    for fallback, uses in relying_on.items():
        yield from _wrong_fallback(fallback, uses, selected)


def _first_use_in_each_line(walk: FileWalk) -> Iterator[tuple[Place, WaveUse]]:
    lines = set()
    for use in walk.wave.uses:
        is_reached = NEW_CLANG in use.may_reach and use.may_reach & target_sets.real()
        place = walk.source.place(use.offset)
        if is_reached and place.line not in lines and not walk.source.silences(use.offset, use.offset, RULE):
            lines.add(place.line)
            yield place, use


def _wrong_fallback(fallback: WaveFallback, uses: Mapping[Place, TargetSet], selected: TargetSet) -> Iterator[Finding]:
    """Yield a finding if a header defines the macro as one size, and targets of the other size then read it."""
    source, directive, size = fallback
    misled = target_sets.of_processors(p for p in catalog.with_macros() if p.wave != size) & selected
    wrong = tuple(place for place, may_reach in uses.items() if may_reach & misled)
    if size and wrong and not source.silences(directive.at, directive.end, RULE):
        message = f"{_REMOVED} this macro. Where this stands in, it is {size} on every target. Use {_INSTEAD}."
        yield Finding(*source.place(directive.start), RULE, "error", message, tuple(misled), _INSTEAD, wrong)
