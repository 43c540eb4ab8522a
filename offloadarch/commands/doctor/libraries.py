"""The records of what gets a verdict. They hold all the evidence, so that the rules need not look at a file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from offloadarch.core.catalog.model import VendorName, Version
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.formats.model import Bundle, Location
from offloadarch.formats.packages import Package

# The code of one translation unit, of which a GPU must load one entry.
Code = frozenset[Entry]

# Why a library is judged: the user named it, another file needs it, or it was only found in a folder or an archive.
Role = Literal["named", "needed", "found"]


class Shortfall(NamedTuple):
    """What is wrong with a library's kernel files, for one GPU."""

    reason: str
    # "unknown" if the files could not be read, and "harmless" if the library can do without them.
    severity: Literal["fails", "unknown", "harmless"] = "fails"
    # What to do, where installing the files is not the answer.
    fix: str | None = None


class KernelFiles(Protocol):
    """Kernels that a library keeps in other files."""

    # The name of the project whose kernels these are, such as "hipBLASLt", if that is known.
    project: str | None
    # What the files are called, such as "Tensile files".
    noun: str

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        """Return what the library would miss on a GPU whose ID states all its features."""


@dataclass(frozen=True, eq=False)
class Library:
    """A program, a library, or a set of loose kernel files."""

    location: Location
    # None if nothing of it could be read. A file with code for both vendors is two libraries.
    vendor: VendorName | None
    # How many translation units hold each combination of code.
    units: Mapping[Code, int] = field(default_factory=dict)
    role: Role = "found"
    # Whether it is a file that the user named, or one that is loaded with such a file.
    is_asked_about: bool = False
    package: Package | None = None
    # Its package or, without one, its folder. Libraries that share a home were shipped together.
    homes: frozenset[Package | Location] = frozenset()
    # Why some or all of it was not read.
    unread: str = ""
    # Whether it stands for code objects or cubins in files of their own, among which a program picks.
    is_loose: bool = False
    # Whether it is a copy of another project's library, as auditwheel puts them into a wheel.
    is_bundled: bool = False
    # Shared by builds of one library for different CUDA or ROCm releases, of which a program loads one.
    variant_of: Location | None = None
    system: str | None = None
    cpu: str | None = None
    # The major release of the CUDA or HIP runtime that it is linked with.
    runtime_major: int | None = None
    # Whether it comes with a HIP runtime of its own, and that one's release if it is known.
    has_own_hip: bool = False
    own_hip: Version | None = None
    # The release of the HIP that this machine's loader finds for it.
    local_hip: Version | None = None
    kernel_files: tuple[KernelFiles, ...] = ()
    # Every target that it has code for, even in units that hold no kernel.
    targets: tuple[TargetId, ...] = ()
    # Its units' containers, from which a kernel's name can be read. Empty where it is slow to go back to them.
    bundles: tuple[Bundle, ...] = ()
    # Whether it is in a container image.
    is_in_image: bool = False

    @property
    def name(self) -> str:
        """Its file's name. A folder gets its last three names, because it is often called no more than "data"."""
        if self.is_loose and self.package and not self.kernel_files:
            return "loose kernel files"
        path = self.location.members[-1] if self.location.members else self.location.path
        parts = [part for part in path.replace(os.sep, "/").split("/") if part]
        return "/".join(parts[-3:] if self.is_loose else parts[-1:]) or path

    @cached_property
    def unit_count(self) -> int:
        return sum(self.units.values())
