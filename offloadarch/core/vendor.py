"""The rules that differ between AMD and NVIDIA. Each vendor has a module, and `Vendor` says what it provides."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from offloadarch.core.catalog.model import Processor, VendorName
from offloadarch.core.membership import Membership
from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.target_id import TargetId
from offloadarch.support.notes import Note
from offloadarch.vendors.amd import rules as amd
from offloadarch.vendors.nvidia import rules as nvidia


class Vendor(Protocol):
    """What each vendor's module provides."""

    TITLE: str
    # CMake's name for the vendor's language.
    LANGUAGE: str
    # The target features that the vendor's compilers can be asked about.
    FEATURES: tuple[str, ...]

    def forms(self, processor: Processor) -> Iterator[TargetId]:
        """Yield each ID of a processor that has no feature, such as sm_90, compute_90 and sm_90a."""

    def groups(self, processor: Processor) -> Iterator[Membership]:
        """Yield the groups that a processor is in, besides its architecture."""

    def describe(self, target: TargetId) -> Mapping[str, object]:
        """Return the lines of `show` that only this vendor's targets have."""

    def obsolescence(self, target: TargetId) -> str | None:
        """Return why a target is too old to build unless a compiler vouches for it, as words that follow "it"."""

    def conflict(self, one: TargetId, other: TargetId) -> Note | None:
        """Return why two IDs of one processor can't be in one list, or None if they can."""

    def narrow(self, request: TargetId, supported: Collection[TargetId]) -> list[TargetId]:
        """Return what to build for a request, when a project supports only these other IDs of its processor."""

    def clang_flags(self, targets: Sequence[TargetId]) -> list[str]: ...

    def cmake_architectures(self, targets: Sequence[TargetId]) -> list[str]: ...

    def gpus(self, target: TargetId) -> list[TargetId]:
        """Return the GPUs that an ID stands for when it is given as something to run on."""

    def by_preference(self, fitting: Iterable[Entry]) -> list[Entry]:
        """Return code that fits one GPU in the order in which the newest runtime prefers it."""

    def choose(self, fitting: Collection[Entry], gpu: TargetId, runtime: Runtime) -> Choice:
        """Return what a runtime loads, given code that all fits the GPU."""

    def why_not(self, code: Collection[TargetId], gpu: TargetId, missed: Sequence[TargetId]) -> str:
        """Return why none of the code fits the GPU in the modes that are `missed`."""

    def caveat(self, code: Entry, gpu: TargetId) -> str | None:
        """Return the condition under which a GPU loads some code, as words that follow the code's name."""


VENDORS: Mapping[VendorName, Vendor] = {"amd": amd, "nvidia": nvidia}


def rules(target: TargetId) -> Vendor:
    """Return the module of a target's vendor."""
    return VENDORS[target.vendor]


def clash(one: TargetId, other: TargetId) -> Note | None:
    """Return why two IDs can't be in one list, or None if they can."""
    return rules(one).conflict(one, other) if one.processor == other.processor else None
