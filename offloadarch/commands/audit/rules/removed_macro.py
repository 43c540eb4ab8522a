"""The rule removed-macro: code reads __AMDGCN_WAVEFRONT_SIZE where clang 22, which has no such macro, would come."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from offloadarch.commands.audit.findings import Finding
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.condition import Condition, evaluate
from offloadarch.sources.guard import Branch, Definition, Guard, Point
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.macros import Macro
from offloadarch.sources.source_file import CodeFile, Place
from offloadarch.sources.target_sets import TargetSet
from offloadarch.sources.values import Value

RULE = "removed-macro"
_NAMES = ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__")
_MACRO = re.compile(r"\b__AMDGCN_WAVEFRONT_SIZE(?:__)?\b")
_TEST_FOR_IT = re.compile(rf"defined\s*(?:\(\s*{_MACRO.pattern}\s*\)|{_MACRO.pattern})")
_CLANG = 22
_INSTEAD = "OFFLOADARCH_WAVE_SIZE"


def find(index: MacroIndex, selected: TargetSet) -> Iterator[Finding]:
    files = index.files_mentioning(_NAMES[:1])
    # A #define or an #error may step in where the compiler has no such macro.
    defined = (each for file in files for each in index.walks[file].definitions if each.name in _NAMES)
    fallbacks = [each for each in defined if not each.is_undef and _comes_to(each.point)]
    fallbacks.sort(key=lambda fallback: index.order(fallback.point))
    errors = [error for file in files for error in index.walks[file].errors if _is_for_lack_of_it(error)]
    relying: dict[Definition, dict[Place, TargetSet]] = defaultdict(dict)
    for source in filter(index.project.owns, files):
        for point, name, targets in _uses_in(source, index):
            earlier = [each for each in fallbacks if each.point == point or index.comes_before(each.point, point)]
            its_files = [each.point.source for each in earlier]
            # Of several definitions in a file, none holds for every target.
            if earlier and source not in its_files and its_files.count(its_files[-1]) == 1:
                relying[earlier[-1]][point.place] = targets
            elif not earlier and not any(index.comes_before(error, point) for error in errors):
                message = f"clang {_CLANG} removed {name}, and nothing here tests that it is defined. Use {_INSTEAD}."
                yield Finding(*point.place, RULE, "error", message, tuple(targets & selected), _INSTEAD)
    for fallback, uses in relying.items():
        yield from _wrong_fallback(fallback, uses, selected)


def _uses_in(source: CodeFile, index: MacroIndex) -> Iterator[tuple[Point, str, TargetSet]]:
    """Yield each line's first read that the new clang comes to, with the macro's name and the targets that come."""
    lines = set()
    walk = index.walks[source]
    tests = {branch.directive.at: branch for guard in walk.guards for branch in guard.branches}
    for name, point in index.mentions(source, _NAMES):
        targets = point.branch.may_enter if point.branch else target_sets.real()
        if source.is_in_directive(point.offset):
            at = source.code.find("#", source.code.rfind("\n", 0, point.offset) + 1)
            point = point._replace(offset=at)
            if at in tests:
                point, targets = Point(source, at, tests[at].guard.parent), tests[at].may_reach
                if not _reads(tests[at]):
                    continue
            elif not walk.definition_around(source.code.find(name, at)):
                continue
        line = source.line(point.offset)
        if targets and line not in lines and _comes_to(point) and not source.silences(point.offset, point.offset, RULE):
            lines.add(line)
            yield point, name, targets


def _comes_to(point: Point) -> bool:
    return all(_open_branches(branch.guard).get(branch) for branch in point.branches())


def _reads(branch: Branch) -> bool:
    """Return whether the new clang evaluates a condition, and the macro's value would change the result."""
    is_the_same = _evaluated(branch, "size").number.agrees_with(_evaluated(branch, "0").number, branch.may_reach)
    return branch in _open_branches(branch.guard) and not is_the_same


@catalog.derived
def _open_branches(guard: Guard) -> dict[Branch, TargetSet]:
    """Return the branches whose conditions the new clang evaluates, each with the targets that may then enter."""
    found = {}
    left = guard.may_reach
    for branch in guard.branches:
        if left:
            truth = _evaluated(branch, "size").truth
            found[branch] = left - truth.is_zero_for
            left -= truth.is_one_for
    return found


def _evaluated(branch: Branch, value: str) -> Condition:
    """Evaluate a condition as the new clang does, with some text in place of the macro's value."""
    text = _MACRO.sub(value, _TEST_FOR_IT.sub("0", branch.text))
    return evaluate(text, (*branch.macros, Macro("__clang_major__", Value.constant(1), Value.constant(_CLANG))))


def _is_for_lack_of_it(error: Point) -> bool:
    tests = error.branch.guard.branches if error.branch else ()
    return any(_MACRO.search(test.text) for test in tests) and _comes_to(error)


def _wrong_fallback(fallback: Definition, uses: Mapping[Place, TargetSet], selected: TargetSet) -> Iterator[Finding]:
    """Yield a finding if a header defines the macro as one size, and targets of the other size then read it."""
    source, size = fallback.point.source, fallback.body()
    misled = target_sets.of_processors(p for p in catalog.with_macros() if str(p.wave) != size) & selected
    wrong = tuple(place for place, targets in uses.items() if targets & misled)
    if size in ("32", "64") and wrong and not source.silences(fallback.point.offset, fallback.end, RULE):
        message = f"clang {_CLANG} removed this macro. Where this stands in, it is {size} on every target."
        place = source.place(source.code.find(fallback.name, fallback.point.offset))
        yield Finding(*place, RULE, "error", f"{message} Use {_INSTEAD}.", tuple(misled), _INSTEAD, wrong)
