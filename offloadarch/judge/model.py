"""Units: the pieces of device code that a GPU must load one image of. Most are one translation unit's."""

from typing import Literal, NamedTuple

from offloadarch.core.catalog.model import VendorName, Version
from offloadarch.core.runtime import Entry, Flaw
from offloadarch.core.target_id import TargetId
from offloadarch.formats.model import Location

Role = Literal[
    "host",  # a program, a library or an object
    "linked",  # a member of a static archive, which is linked into a program together with its neighbours
    "bare",  # device code with no host code around it, which a program picks and loads
    "data",  # kernels that a library keeps as data files
    "cache",  # data files that a library can do without
]


class Code(NamedTuple):
    """One target's code in a unit. `needs` and `flaw` are as in Entry."""

    target: TargetId
    # Before compression.
    bytes: int
    needs: Version = ()
    flaw: Flaw = ""
    ptx_version: Version = ()
    # What it takes up in its file.
    stored: int = 0


class Origin(NamedTuple):
    """The file that a unit is in, and the part that the file plays."""

    location: Location
    role: Role = "host"
    archive_location: Location | None = None

    @property
    def file(self) -> str:
        return str(self.location)

    @property
    def archive(self) -> str:
        """The static archive that the file is in, or an empty string."""
        return str(self.archive_location or "")


class Unit(NamedTuple):
    origin: Origin
    # Counted from 1 in each file.
    number: int
    code: tuple[Code, ...]
    # It has no function and no variable, as the fatbin that nvcc's device link adds to every program.
    is_empty: bool = False
    # Kernel data that a GPU needs besides its `code`, such as the files for gfx90a beside those for gfx90a:xnack+.
    common_code: tuple[Code, ...] = ()
    # Set if it has no code at all, because `slim` removed it. No GPU of this vendor can load such a unit.
    emptied_vendor: VendorName | None = None

    @property
    def place(self) -> str:
        return f"{self.origin.file}#{self.number}"

    @property
    def vendor(self) -> VendorName:
        return self.emptied_vendor or self.code[0].target.vendor

    @property
    def targets(self) -> frozenset[TargetId]:
        return frozenset(code.target for code in self.code)

    @property
    def must_load(self) -> bool:
        return not self.is_empty and self.origin.role != "cache"

    @property
    def awaits_link(self) -> bool:
        """Whether it is in a host object whose device code will be linked when the object is."""
        return self.origin.role != "bare" and any(code.flaw == "unlinked" for code in self.code)

    @property
    def entries(self) -> frozenset[Entry]:
        """Its code as the load rule takes it. Code that awaits its link counts as linked."""
        awaits_link = self.awaits_link
        return frozenset(Entry(code.target, code.needs, "" if awaits_link else code.flaw) for code in self.code)
