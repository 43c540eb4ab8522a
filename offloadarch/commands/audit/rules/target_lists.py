"""The rules bad-list and hand-kept-list, for lists of targets that are written out in build files."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from offloadarch.commands.audit.findings import Finding
from offloadarch.core import catalog, groups
from offloadarch.core.rules import clash, rules
from offloadarch.core.target_id import TargetId, facts, fault
from offloadarch.selection.advice import not_an_item
from offloadarch.selection.items import parse
from offloadarch.sources.source_file import TextFile
from offloadarch.support.errors import OffloadArchError

_AMD_ID = r"gfx[0-9][0-9a-z]{1,5}(?:(?:-[0-9])?-(?:generic|strict|all|[id]c?gpu))?(?::[a-z]{1,9}[+-]?){0,3}"
_NVIDIA_NUMBER = r"[1-9][0-9]?\.?[0-9][af]?(?:-real|-virtual|\+PTX)?"
_WORD_ENDS = r"(?![\w.*/-])"
_SEPARATOR = r"""(?:[\s;,"'\\]|--offload-arch=|--amdgpu-target=|(?<=\s)- ){1,200}"""
_AMD_LIST = re.compile(
    rf"(?<![\w./-]){_AMD_ID}{_WORD_ENDS}(?:{_SEPARATOR}{_AMD_ID}{_WORD_ENDS}){{0,500}}", re.IGNORECASE
)
# Plain numbers are a list of targets only as the value of a variable that takes one.
_NVIDIA_LIST = re.compile(
    r"""(?:CUDA_ARCH_LIST|CUDA_ARCHITECTURES|CUDAARCHS|cuda_arch_list)(?::STRING)?[ \t=:"']{1,9}"""
    rf"({_NVIDIA_NUMBER}{_WORD_ENDS}(?:[ ;,\\]{{1,9}}{_NVIDIA_NUMBER}{_WORD_ENDS}){{0,500}})"
)
_WORD = re.compile(rf"{_AMD_ID}|{_NVIDIA_NUMBER}", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""(?i:targets?|arch\w{0,9})(?::STRING)?[ \t=:"']{1,9}$""")
_COMMENT = re.compile(r"(?<![^\s])#.*")


def find(file: TextFile) -> Iterator[Finding]:
    code = _COMMENT.sub(lambda comment: " " * len(comment[0]), file.normalized)
    spans = [found.span() for found in _AMD_LIST.finditer(code)] if "gfx" in code.lower() else []
    spans += [found.span(1) for found in _NVIDIA_LIST.finditer(code)]
    for start, end in spans:
        words = tuple(_WORD.findall(code, start, end))
        if len(words) == 1 and not _ASSIGNMENT.search(code, max(0, start - 30), start):
            continue
        for finding in _judge(words):
            if not file.silences(start, end, finding.rule):
                yield finding._replace(**file.place(start)._asdict())


@catalog.derived
def _judge(words: tuple[str, ...]) -> list[Finding]:
    """Return the findings about a list, without their place."""
    targets, problems = _read(words)
    for one, other in combinations(targets, 2):
        conflict = clash(one, other)
        if conflict:
            problems[str(one)] = str(conflict)
    findings = []
    if problems:
        findings.append(Finding("", 0, 0, "bad-list", "warning", " ".join(problems.values()), tuple(problems)))
    items = _shortest_selection(targets)
    has_only_names = len(targets) + len(problems) >= len(set(words))
    if has_only_names and len(items) < len(targets) - 1:
        selection = ";".join(items)
        what = "the sound names in this list" if problems else "this list"
        message = f"{selection} says the same as {what}."
        findings.append(Finding("", 0, 0, "hand-kept-list", "warning", message, tuple(map(str, targets)), selection))
    return findings


def _read(words: Sequence[str]) -> tuple[list[TargetId], dict[str, str]]:
    """Return the sound targets of a list in order, and a sentence for each word that is not sound."""
    targets: set[TargetId] = set()
    problems: dict[str, str] = {}
    for word in words:
        try:
            named = [target for item in parse(word) for target in item.targets]
        except OffloadArchError as error:
            # A prefix such as gfx94 is there to be matched against names, and is no name itself.
            if not any(name.startswith(word.lower()) for name in catalog.processors()):
                problems[word] = str(error)
            continue
        for target in named:
            problem = _problem(word, target)
            if problem:
                problems[word] = problem
            else:
                targets.add(target)
    return sorted(targets), problems


def _problem(word: str, target: TargetId) -> str | None:
    processor = facts(target)
    if processor.name not in catalog.processors():
        return str(not_an_item(word, target.processor))
    if problem := fault(target):
        return str(problem)
    if processor.successor:
        return f"{word} is retired; its successor is {processor.successor}."
    return rules(target).retirement(target)


def _shortest_selection(targets: Sequence[TargetId]) -> list[str]:
    """Return the items of a short selection that gives exactly these targets."""
    plain = {target.processor for target in targets if str(target) == target.processor}
    # A group may not bring a processor that is wanted only with features, since `no-NAME` would remove those IDs too.
    only_with_features = {target.processor for target in targets} - plain
    usable = {name: set(g.brings) for name, g in groups.by_name().items() if only_with_features.isdisjoint(g.brings)}
    chosen, covered = _cover(plain, usable)
    rest = [str(target) for target in targets if str(target) not in covered]
    return [*chosen, *rest, *(f"no-{name}" for name in catalog.processors() if name in covered - plain)]


def _cover(wanted: set[str], members_by_group: dict[str, set[str]]) -> tuple[list[str], set[str]]:
    """Choose groups, the best first, while one shortens the list. Return them, and all that they bring."""
    chosen: list[str] = []
    covered: set[str] = set()

    def gain(group: str) -> int:
        new = members_by_group[group] - covered
        return len(new & wanted) - 2 * len(new - wanted)  # each chip too many needs a `no-` item, which reads badly

    while members_by_group:
        best = max(members_by_group, key=gain)
        if gain(best) < 2:
            break
        chosen.append(best)
        covered |= members_by_group[best]
    return chosen, covered
