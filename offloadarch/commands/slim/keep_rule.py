"""Decides which code stays. It reads no file: all that it knows of an image is the load rule's `Entry`."""

from collections.abc import Collection, Iterable, Sequence

from offloadarch.core import catalog, loading
from offloadarch.core.catalog import releases
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId, bare, facts, of_vendor
from offloadarch.vendors.amd.vendor import SPIRV

_ONLY_PTX = Runtime(switches=frozenset({"CUDA_FORCE_PTX_JIT"}))


class KeepRule:
    """The code that some GPUs need, in every xnack and sramecc mode and under every release of their runtime."""

    def __init__(self, gpus: Iterable[TargetId], keep_ptx: bool = False) -> None:
        self.gpus = sorted(set(map(bare, gpus)))
        self._keep_ptx = keep_ptx
        self._modes = {gpu: loading.modes(gpu) for gpu in self.gpus}
        self._hip_releases = [loading.NEWEST, *(Runtime(each.minor) for each in releases.known("rocm"))]
        # A library repeats the same few lists of targets thousands of times.
        self._kept: dict[frozenset[Entry], frozenset[Entry]] = {}
        self._loaded: dict[frozenset[Entry], dict[TargetId, frozenset[Entry]]] = {}

    def kept(self, code: frozenset[Entry]) -> frozenset[Entry]:
        """Return the part of one unit's code that must stay, where the runtime chooses among it."""
        if code not in self._kept:
            kept = {entry for entries in self.loaded(code).values() for entry in entries}
            # Code with a flaw is not for the runtime to load. A linker may take any of it that fits.
            kept.update(entry for entry in code if entry.flaw and self.may_use(entry.target))
            kept.update(entry for entry in code if _is_unknown_generic(entry.target))
            for gpu in self.gpus:
                kept.update(_doubtful_cubins(code, gpu))
            if self._keep_ptx:
                kept.update(self._for_later_gpus(code))
            self._kept[code] = frozenset(kept)
        return self._kept[code]

    def loaded(self, code: frozenset[Entry]) -> dict[TargetId, frozenset[Entry]]:
        """Return all that each GPU may load from one unit's code."""
        if code not in self._loaded:
            self._loaded[code] = {gpu: self._loaded_by(gpu, code) for gpu in self.gpus}
        return self._loaded[code]

    def may_use(self, target: TargetId) -> bool:
        """Return whether code must stay where a program chooses for itself, and so may take any that fits."""
        if self._keep_ptx and (target.ptx or target.processor == SPIRV):
            return True
        is_in_doubt = _is_unknown_generic(target) or any(_is_doubtful(target, gpu) for gpu in self.gpus)
        return is_in_doubt or bool(self.fitted_by(target))

    def fitted_by(self, target: TargetId) -> set[TargetId]:
        """Return the GPUs that some code fits, in one mode at least."""
        return {gpu for gpu, modes in self._modes.items() if any(map(target.loads_on, modes))}

    def _loaded_by(self, gpu: TargetId, code: Collection[Entry]) -> frozenset[Entry]:
        # NVIDIA's drivers all pick the same entry. An older one may fail on it, but then tries no other.
        runtimes = self._hip_releases if gpu.vendor == "amd" else [loading.NEWEST]
        choices = (loading.choice(code, mode, runtime) for mode in self._modes[gpu] for runtime in runtimes)
        return frozenset(entry for choice in choices for entry in choice.candidates)

    def _for_later_gpus(self, code: Collection[Entry]) -> list[Entry]:
        """Return the SPIR-V, and the PTX that a GPU would compile if it is no older than the oldest named one."""
        kept = [entry for entry in code if entry.target.processor == SPIRV]
        for gpu in _from_oldest_on(of_vendor(self.gpus, "nvidia")):
            kept += loading.choice(code, gpu, _ONLY_PTX).candidates
        plain_ptx = [entry for entry in code if entry.target.ptx and not entry.target.suffix and not entry.flaw]
        return [*kept, max(plain_ptx)] if plain_ptx else kept  # the newest serves GPUs that the catalog lacks


def _from_oldest_on(nvidia_gpus: Sequence[TargetId]) -> list[TargetId]:
    every_gpu = of_vendor((TargetId(processor=name) for name in catalog.processors()), "nvidia")
    return [gpu for gpu in every_gpu if nvidia_gpus and gpu >= min(nvidia_gpus)]


def _is_unknown_generic(target: TargetId) -> bool:
    """Return whether this is a generic that the catalog lacks, so that any GPU may be one of its members."""
    return target.is_generic and target.processor not in catalog.processors()


def _doubtful_cubins(code: Collection[Entry], gpu: TargetId) -> list[Entry]:
    """Return the cubins in doubt that a driver would prefer to the one that is sure to load."""
    sure = [entry.target for entry in loading.choice(code, gpu).candidates if not entry.target.ptx]
    doubtful = [entry for entry in code if _is_doubtful(entry.target, gpu)]
    return [entry for entry in doubtful if all(entry.target > target for target in sure)]


def _is_doubtful(target: TargetId, gpu: TargetId) -> bool:
    """Return whether a cubin fails to fit only because one side is a Jetson. Reports on that differ for CUDA 13."""
    built_for, chip = facts(target), facts(gpu)
    is_plain_cubin = target.vendor == gpu.vendor == "nvidia" and target == bare(target)
    is_older_sibling = chip.version[:1] < built_for.version < chip.version
    return is_plain_cubin and is_older_sibling and "tegra" in (built_for.kind, chip.kind)
