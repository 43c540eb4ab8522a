"""Turns moves into changes to files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from offloadarch.commands.audit.fixes.move import Move
from offloadarch.commands.audit.fixes.rewriting import NewCondition, rewrite
from offloadarch.commands.audit.fixes.sites import Site
from offloadarch.sources.guard import Branch
from offloadarch.sources.source_file import CodeFile
from offloadarch.sources.target_sets import NO_TARGETS, TargetSet


class Change(NamedTuple):
    """New text for a span of a file."""

    start: int
    end: int
    text: str


class ChangedFile(NamedTuple):
    """A file before and after its fixes. Only conditions differ, so both texts have as many logical lines."""

    path: str
    old_text: str
    new_text: str

    def count_of_conditions(self) -> int:
        old, new = (CodeFile(self.path, text.encode("latin-1")).directives() for text in self[1:])
        return sum(one.text != other.text for one, other in zip(old, new, strict=True))


def rewrites(moves: Iterable[Move]) -> dict[Branch, NewCondition]:
    """Return the new condition of each branch that the moves edit."""
    added: dict[Branch, dict[Site, TargetSet]] = defaultdict(dict)
    for move in moves:
        target = TargetSet.of(move.target)
        for branch, sites in move.sites.items():
            for site in sites:
                added[branch][site] = added[branch].get(site, NO_TARGETS) | target
    return {branch: rewrite(branch, sites) for branch, sites in added.items()}


def changes(moves: Iterable[Move]) -> dict[CodeFile, list[Change]]:
    found = defaultdict(list)
    for branch, new in rewrites(moves).items():
        found[branch.source].append(Change(new.start, branch.directive.end, new.text))
    return dict(found)


def applied(text: str, changes: Iterable[Change]) -> str:
    pieces, done = [], 0
    for change in sorted(changes):
        pieces += [text[done : change.start], change.text]
        done = change.end
    return "".join(pieces) + text[done:]
