"""Words the finding for a missed target, once it is known what can be done about it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from offloadarch.commands.audit.aims import Port
from offloadarch.commands.audit.findings import Finding, Miss, TextEdit
from offloadarch.commands.audit.fixes import patch
from offloadarch.commands.audit.fixes.move import Move, Need
from offloadarch.commands.audit.fixes.rewriting import NewCondition
from offloadarch.sources.guard import Branch
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import Place, decoded
from offloadarch.sources.target_sets import Target
from offloadarch.support.wording import listed

_LONGEST_SHOWN_CONDITION = 400
_SHOWN_PLACES = 3


class Adviser:
    def __init__(self, project: Project, port: Port | None) -> None:
        self._project = project
        self._port = port
        self._told: set[Move] = set()

    def finding(self, miss: Miss, moves: Sequence[Move]) -> Finding:
        """Return the finding for a miss, given the move of each of its targets."""
        branch = miss.branch
        rewrites = patch.rewrites([self._untold_part(move, branch) for move in moves if not move.obstacles])
        withheld = _every_obstacle(moves[0]) if self._port else _first_obstacles(moves)
        sentences = [miss.reason, f"Left to you: {withheld}."] if withheld else [miss.reason]
        if not self._port:
            sentences += _about_edits(branch, rewrites)
        elif not withheld:  # without the condition's text, all findings with one cause read the same
            sentences.append("The patch makes it follow.")
        targets = miss.targets
        for new in rewrites.values():
            targets |= new.retired
        return Finding(
            *branch.place,
            miss.rule,
            miss.level,
            " ".join(sentences),
            targets=tuple(targets),
            replacement=rewrites[branch].replacement if branch in rewrites else None,
            uses=self._uses(branch),
            edits=tuple(map(_edit, rewrites, rewrites.values())),
            withheld=withheld,
        )

    def _untold_part(self, move: Move, branch: Branch) -> Move:
        """Return a whole move for its first finding. A later finding gets only the edit of its own branch."""
        if move in self._told:
            return replace(move, sites={branch: move.sites[branch]} if branch in move.sites else {})
        self._told.add(move)
        return move

    def _uses(self, branch: Branch) -> tuple[Place, ...]:
        """Return where other guards test the macros that this branch's guard defines."""
        if not branch.defines:
            return ()
        users = dict.fromkeys(user for each in branch.guard.branches for user in self._project.users(each))
        return tuple(user.place for user in users if user.guard is not branch.guard)


def _edit(branch: Branch, new: NewCondition) -> TextEdit:
    return TextEdit(*branch.source.place(new.start), new.start, branch.directive.end - new.start, decoded(new.text))


def _every_obstacle(move: Move) -> str | None:
    """Return all that stands in a move's way. Whoever ports a project needs each place."""
    needs: dict[str, list[str]] = defaultdict(list)
    others = []
    for obstacle in dict.fromkeys(move.obstacles):
        if isinstance(obstacle, Need):
            needs[obstacle.lacking].append(f"{obstacle.name} at {obstacle.place}")
        else:
            others.append(obstacle)
    lacks = [f"lacks {lacking}, which {listed(users)} may need" for lacking, users in needs.items()]
    return f"{move.target} {'; '.join([*lacks, *others])}" if move.obstacles else None


def _first_obstacles(moves: Sequence[Move]) -> str | None:
    by_obstacle: dict[str, list[Target]] = defaultdict(list)
    for move in moves:
        if move.obstacles:
            by_obstacle[str(move.obstacles[0])].append(move.target)
    return "; ".join(f"{' or '.join(targets)} {obstacle}" for obstacle, targets in by_obstacle.items()) or None


def _about_edits(branch: Branch, rewrites: Mapping[Branch, NewCondition]) -> Iterator[str]:
    own = rewrites.get(branch)
    if own:
        on_one_line = " ".join(decoded(own.text).replace("\\", " ").split())
        if branch.directive.tests_one_name:
            on_one_line = f"#{on_one_line}"
        yield f"Write: {on_one_line}" if len(on_one_line) <= _LONGEST_SHOWN_CONDITION else "The patch has the fix."
        if own.retired:
            yield f"(That also brings the retired {own.retired}.)"
    others = [other.place for other in rewrites if other is not branch]
    if others:
        shown = [*others[:_SHOWN_PLACES], "..."] if len(others) > _SHOWN_PLACES else others
        yield f"(The fix also edits {listed(shown)}.)"
