"""The resolver's answer: a list of targets, with the flags and definitions that follow from it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.target_id import TargetId, facts, of_vendor
from offloadarch.support.notes import Note, texts
from offloadarch.vendors.amd import rules as amd
from offloadarch.vendors.nvidia import rules as nvidia

Origins = Mapping[TargetId, tuple[str, ...]]
_NO_ORIGINS: Origins = {}
_NO_COMPRESSION: Mapping[str, tuple[str, ...]] = {}


class _Fields(NamedTuple):
    targets: tuple[TargetId, ...]
    # Every target that was left out or replaced, and why.
    notes: tuple[str, ...] = ()
    # The items that added each target.
    origins: Mapping[TargetId, tuple[str, ...]] = _NO_ORIGINS


class Resolution(_Fields):
    """A resolved list.

    Programs may unpack it as `targets, notes, origins`, so later additions are attributes and not more fields.
    """

    # The notes as data.
    details: tuple[Note, ...] = ()
    # For builds: the compilers that answered, and the files whose change may change the answer.
    asked: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    # Every file that the answer depends on. None if it depends on more, such as this machine's GPUs.
    inputs: tuple[str, ...] | None = None
    # The processor and the name of each product that the selection names or detects.
    products: tuple[tuple[str, str], ...] = ()
    # The flags that compress device code, by the name of the list of flags that ends with them.
    compression: Mapping[str, tuple[str, ...]] = _NO_COMPRESSION

    @classmethod
    def of(
        cls, targets: Iterable[TargetId], notes: Iterable[Note] = (), origins: Origins = _NO_ORIGINS
    ) -> "Resolution":
        """Make a result from notes as data, of which repeats are dropped."""
        details = tuple(dict.fromkeys(notes))
        resolution = cls(tuple(targets), texts(details), origins)
        resolution.details = details
        return resolution

    @property
    def processors(self) -> list[str]:
        return list(dict.fromkeys(target.processor for target in self.targets))

    @property
    def flags(self) -> list[str]:
        """clang's flags for the AMD targets."""
        return self._compressed("flags", amd.clang_flags(of_vendor(self.targets, "amd")))

    @property
    def cuda_flags(self) -> list[str]:
        """clang's flags for the NVIDIA targets."""
        return self._compressed("cuda_flags", nvidia.clang_flags(of_vendor(self.targets, "nvidia")))

    @property
    def nvcc_flags(self) -> list[str]:
        """nvcc's flags for the NVIDIA targets."""
        return self._compressed("nvcc_flags", nvidia.nvcc_flags(of_vendor(self.targets, "nvidia")))

    def _compressed(self, name: str, flags: list[str]) -> list[str]:
        return [*flags, *self.compression.get(name, ())]

    @property
    def definitions(self) -> dict[str, int]:
        """For each capability, a macro that says whether any target has it, and one whether all do."""
        found = {}
        for name in catalog.capabilities():
            held = [facts(target).has(name) for target in self.targets]
            found[f"OFFLOADARCH_ANY_{name.upper()}"] = int(any(held))
            found[f"OFFLOADARCH_ALL_{name.upper()}"] = int(bool(held) and all(held))
        return found
