"""The records of what `slim` is going to do. The whole plan is made before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note


class Replacement(NamedTuple):
    content: Region
    # Given the content as it was written, raises OffloadArchError if the promise is broken.
    check: Callable[[Region], None]


class LeftCode(NamedTuple):
    """Code that no named GPU needs, and that stays all the same."""

    file: str
    bytes: int
    reason: str


@dataclass
class SlimPlan:
    replacements: dict[Location, Replacement] = field(default_factory=dict)
    # In the order in which they are to go.
    removals: dict[Location, None] = field(default_factory=dict)
    left: list[LeftCode] = field(default_factory=list)
    # The files on disk that hold device code.
    with_code: set[Location] = field(default_factory=set)
    # The cause, for each file that can't be read.
    damage: dict[Location, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def leave(self, location: Location, size: int, reason: str) -> None:
        if size > 0:
            self.left.append(LeftCode(str(location), size, reason))
