"""What `compare` answers."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from offloadarch.core.target_id import TargetId
from offloadarch.support.notes import Note, texts

Verdict = Literal["same", "close", "differs", "unsafe"]
# From the best to the worst.
VERDICTS: tuple[Verdict, ...] = ("same", "close", "differs", "unsafe")


class Question(NamedTuple):
    """Asks what would change if a target were left out."""

    target: TargetId
    # The targets that could load in its place. In each translation unit, the first that is there counts.
    replacements: tuple[TargetId, ...]


class KernelVerdict(NamedTuple):
    """The verdict on one kernel, or on a source that compiles for only one side of the pair."""

    name: str
    verdict: Verdict
    # The figures that differ, each with the target's first and the replacement's second.
    reason: str
    # The size of the kernel's code for the target.
    bytes: int


class Pair(NamedTuple):
    """A target, and the one that would load in its place if it were left out."""

    target: TargetId
    instead: TargetId
    # The worst come first.
    kernels: tuple[KernelVerdict, ...]
    # What leaving the target out would save.
    bytes: int

    @property
    def verdict(self) -> Verdict:
        return worst(kernel.verdict for kernel in self.kernels)

    @property
    def is_replaceable(self) -> bool:
        """Whether there is evidence that the target can be left out. A pair with no kernel gives none."""
        return bool(self.kernels) and self.verdict in ("same", "close")


class Comparison(NamedTuple):
    """It is true unless a pair is unsafe."""

    pairs: tuple[Pair, ...]
    shortest: tuple[TargetId, ...]
    details: tuple[Note, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)

    def __bool__(self) -> bool:
        return all(pair.verdict != "unsafe" for pair in self.pairs)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=VERDICTS.index, default="same")
