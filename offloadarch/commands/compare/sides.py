"""Reads the kernels of the two sides of a pair, matches them by name, and gathers the evidence for their verdicts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from offloadarch.commands.compare import verdicts
from offloadarch.commands.compare.instructions import InstructionCounter, reader_for
from offloadarch.commands.compare.model import KernelVerdict
from offloadarch.commands.compare.verdicts import KernelEvidence
from offloadarch.core.catalog import occupancy
from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.kernels import OUTSIDE_KERNELS, Kernel, digest_of
from offloadarch.formats.io.limits import Unreadable
from offloadarch.support.errors import failure

# A kernel's name, and how many kernels of that name came before it. Separate sources may each have their own.
KernelKey = tuple[str, int]


class StoredImage(NamedTuple):
    """One image. It is read again when it is needed, since a whole library's code would not fit in memory."""

    place: str
    read: Callable[[], bytes]


class Side:
    """One target's kernels, from one image or from several."""

    def __init__(self, target: TargetId, images: Iterable[StoredImage]) -> None:
        self.target = target
        # For each kernel: its records, with the image of each. Only what is outside kernels has more than one.
        self._parts: dict[KernelKey, list[tuple[StoredImage, Kernel]]] = defaultdict(list)
        self._counts: dict[KernelKey, Counter[str]] = {}
        seen: Counter[str] = Counter()
        for image in images:
            *kernels, outside = self._read(image)
            self._parts[OUTSIDE_KERNELS, 0].append((image, outside))
            for kernel in kernels:
                self._parts[kernel.name, seen[kernel.name]].append((image, kernel))
                seen[kernel.name] += 1
        self.kernels = {key: _joined([kernel for _, kernel in parts]) for key, parts in self._parts.items()}

    def _read(self, image: StoredImage) -> list[Kernel]:
        try:
            return reader_for(self.target).read(image.read())
        except Unreadable as error:
            reason = f"can't read the kernels for {self.target} in {image.place}: {error}."
            raise failure("bad-file", image.place, reason) from None

    def counts(self, keys: Collection[KernelKey], counter: InstructionCounter) -> dict[KernelKey, Counter[str]]:
        """Return the instruction counts of these kernels, or of none if they can't be had."""
        if not keys or not counter.program(self.target):
            return {}
        wanted: dict[StoredImage, list[tuple[KernelKey, Kernel]]] = defaultdict(list)
        for key in keys:
            if key not in self._counts:
                for image, kernel in self._parts[key]:
                    wanted[image].append((key, kernel))
        new: dict[KernelKey, Counter[str]] = defaultdict(Counter)
        for image, entries in wanted.items():
            counts = counter.count(self.target, image.read(), [kernel for _, kernel in entries])
            if counts is None:
                return {}
            for (key, _), count in zip(entries, counts, strict=True):
                new[key] += count
        self._counts.update(new)
        return {key: self._counts[key] for key in keys}


def _joined(parts: Sequence[Kernel]) -> Kernel:
    digest = digest_of(*sorted(part.digest for part in parts))
    return parts[0]._replace(digest=digest, size=sum(part.size for part in parts))


def changed(own: Side, replacement: Side) -> set[str]:
    """Return the names of the kernels whose machine code differs, or that only one side has."""
    before, after = ({(key, kernel.digest) for key, kernel in side.kernels.items()} for side in (own, replacement))
    return {name for (name, _), _ in before ^ after}


def undecided(own: Side, replacement: Side) -> list[KernelKey]:
    """Return the kernels whose verdict depends on more than their records."""
    return [key for key, kernel in own.kernels.items() if verdicts.needs_evidence(kernel, replacement.kernels.get(key))]


def compare_sides(
    own: Side, replacement: Side, counter: InstructionCounter, apart: Collection[str] = (), is_relied_on: bool = False
) -> list[KernelVerdict]:
    """Return a verdict for each kernel. `apart` names those whose source differs between the two targets."""
    before = own.counts(undecided(own, replacement), counter)
    # A kernel with no such instruction can't lose one.
    after = replacement.counts([key for key, counts in before.items() if counts], counter)
    limits = occupancy.limits().get(own.target.processor)
    found = []
    for key in own.kernels | replacement.kernels:
        name = key[0]
        instructions = {kind: (before[key][kind], after[key][kind]) for kind in before[key]} if key in after else {}
        evidence = KernelEvidence(limits, instructions, name in apart, is_relied_on)
        verdict = verdicts.judge(name, own.kernels.get(key), replacement.kernels.get(key), evidence)
        # What is outside kernels is listed only where it has something to say.
        if name != OUTSIDE_KERNELS or (verdict.verdict != "same" and key in replacement.kernels):
            found.append(verdict)
    return found
