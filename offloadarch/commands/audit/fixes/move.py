"""The record of one fix."""

from dataclasses import dataclass, field
from typing import NamedTuple

from offloadarch.commands.audit.fixes.sites import Site
from offloadarch.sources.guard import Branch
from offloadarch.sources.source_file import Place
from offloadarch.sources.target_sets import Target


class Need(NamedTuple):
    """A name in a branch that hints at something which the model has and the target lacks."""

    lacking: str
    name: str
    place: Place

    def __str__(self) -> str:
        return f"lacks {self.lacking}, which {self.name} at {self.place} may need"


# Why a move must not be made, in words that follow the target's name.
Obstacle = str | Need


@dataclass(eq=False, slots=True)
class Move:
    """All the edits that make one target take the same branches as another, its model. All are made, or none.

    Each text completes a sentence that starts with the target's name.
    """

    target: Target
    model: Target
    # Where the target is added to each condition.
    sites: dict[Branch, list[Site]] = field(default_factory=dict)
    # The branches that it newly takes, and those of them that only a compiler can judge, each with the reason.
    entered: set[Branch] = field(default_factory=set)
    doubts: dict[Branch, str] = field(default_factory=dict)
    obstacles: list[Obstacle] = field(default_factory=list)
