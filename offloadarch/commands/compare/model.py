"""What `compare` compares, and what it answers."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.core.target_id import TargetId
from offloadarch.support.notes import Note, texts

Likeness = Literal["same", "close", "differs", "unsafe"]
# From the best to the worst.
VERDICTS: tuple[Likeness, ...] = ("same", "close", "differs", "unsafe")
# Those that suggest that a pair's target can be left out.
ALIKE: tuple[Likeness, ...] = ("same", "close")


class Question(NamedTuple):
    """Asks what would change if a target were left out."""

    target: TargetId
    # The targets that could load in its place, the preferred one first.
    replacements: tuple[TargetId, ...]

    def replacement_in(self, unit: Collection[TargetId]) -> TargetId:
        """If a translation unit has none of them, the first is taken, and lacks every kernel."""
        return next((each for each in self.replacements if each in unit), self.replacements[0])


class SourceForTarget(NamedTuple):
    source: GpuSource
    target: TargetId


class SourcePair(NamedTuple):
    """One source, to be compared for one pair."""

    source: GpuSource
    target: TargetId
    instead: TargetId
    # Whether, with this source's list, the target's GPUs may load the replacement.
    is_relied_on: bool

    @property
    def builds(self) -> tuple[SourceForTarget, SourceForTarget]:
        return SourceForTarget(self.source, self.target), SourceForTarget(self.source, self.instead)


class KernelVerdict(NamedTuple):
    """The verdict on one kernel, or on a source that compiles for only one side of the pair."""

    name: str
    verdict: Likeness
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
    def verdict(self) -> Likeness:
        return worst(kernel.verdict for kernel in self.kernels)


class Comparison(NamedTuple):
    """It is true unless a pair is unsafe."""

    pairs: tuple[Pair, ...]
    # It relies only on what is proven.
    shortest: tuple[TargetId, ...]
    details: tuple[Note, ...]
    # What the list would be if evidence were proof. It is empty if that makes no difference.
    suggested: tuple[TargetId, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)

    def __bool__(self) -> bool:
        return all(pair.verdict != "unsafe" for pair in self.pairs)


def worst(verdicts: Iterable[Likeness]) -> Likeness:
    return max(verdicts, key=VERDICTS.index, default="same")


def builds_of(pairs: Iterable[SourcePair]) -> list[SourceForTarget]:
    return list(dict.fromkeys(build for pair in pairs for build in pair.builds))
