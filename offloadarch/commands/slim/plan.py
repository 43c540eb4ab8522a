"""The records of what `slim` is going to do. The whole plan is made before anything is written."""

from collections import Counter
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


@dataclass
class SlimPlan:
    replacements: dict[Location, Replacement] = field(default_factory=dict)
    # In the order in which they are to go.
    removals: dict[Location, None] = field(default_factory=dict)
    # The bytes of code that no named GPU needs and that stays all the same, by its file and the reason.
    left: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The files on disk that hold device code.
    with_code: set[Location] = field(default_factory=set)
    # The cause, for each file that can't be read.
    damage: dict[Location, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def leave(self, location: Location, size: int, reason: str) -> None:
        if size > 0:
            self.left[str(location), reason] += size
