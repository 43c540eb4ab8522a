"""Decides which code stays. It reads no file: all that it knows of an image is the load rule's `Entry`."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from offloadarch.core import loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, bare, of_vendor
from offloadarch.formats.rewriting import rewriters


class KeepRule:
    """The code that some GPUs need, in each of their modes and under every release of their runtime."""

    def __init__(self, gpus: Iterable[TargetId], keep_ptx: bool = False) -> None:
        self.gpus = sorted(set(map(bare, gpus)))
        self._keep_ptx = keep_ptx
        self._modes = {gpu: loading.modes(gpu) for gpu in self.gpus}
        # A library repeats the same few lists of targets thousands of times.
        self.kept = cache(self._kept)
        self.loaded = cache(self._loaded)
        self.may_use = cache(self._may_use)

    def _kept(self, code: frozenset[Entry]) -> frozenset[Entry]:
        """Return the part of one unit's code that must stay, where the runtime chooses among it."""
        loaded = (entry for entries in self.loaded(code).values() for entry in entries)
        # Code with a flaw is not for the runtime to load. A linker may take any of it that fits.
        for_a_linker = (entry for entry in code if entry.flaw and self.may_use(entry.target))
        return frozenset([*loaded, *for_a_linker, *self._kept_for_vendors(code)])

    def _loaded(self, code: frozenset[Entry]) -> dict[TargetId, frozenset[Entry]]:
        """Return all that each GPU may load from one unit's code."""
        return {gpu: frozenset(self._loaded_by(gpu, code)) for gpu in self.gpus}

    def _may_use(self, target: TargetId) -> bool:
        """Return whether code must stay where a program chooses for itself, and so may take any that fits."""
        return bool(self.fitted_by(target)) or any(self._kept_for_vendors([Entry(target)]))

    def fitted_by(self, target: TargetId) -> set[TargetId]:
        """Return the GPUs that some code fits, in one mode at least."""
        return {gpu for gpu, modes in self._modes.items() if any(map(target.loads_on, modes))}

    def _loaded_by(self, gpu: TargetId, code: Collection[Entry]) -> Iterator[Entry]:
        for runtime in loading.rule(gpu).runtimes():
            for mode in self._modes[gpu]:
                yield from loading.choice(code, mode, runtime).candidates

    def _kept_for_vendors(self, code: Collection[Entry]) -> Iterator[Entry]:
        """Yield what the vendors want kept besides the code that is sure to load."""
        for vendor in {entry.target.vendor for entry in code}:
            its_code = [entry for entry in code if entry.target.vendor == vendor]
            its_gpus = of_vendor(self.gpus, vendor)
            rewriter = rewriters.of(vendor)
            if rewriter is rewriters.ABSENT:
                yield from its_code
            for gpu in its_gpus:
                yield from rewriter.in_doubt(its_code, gpu)
            if self._keep_ptx:
                yield from rewriter.for_later_gpus(its_code, its_gpus)
