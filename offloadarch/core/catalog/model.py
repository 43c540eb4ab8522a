"""The catalog's records. docs/contributing.md describes the data files that they come from."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

VendorName = Literal["amd", "nvidia"]
Version = tuple[int, ...]

FEATURES = ("sramecc", "xnack")
SPIRV = "amdgcnspirv"
# Generic targets need code object version 6, which is clang's default from this release on.
LLVM_WITH_GENERICS_BY_DEFAULT = 21

# The HIP releases that the facts under `rocm` and `generic_rocm` were confirmed on, from the first to the last.
CONFIRMED_HIP = ((6, 3), (7, 2))

GFX_NAME = r"gfx([1-9][0-9]?)([0-9a-f])([0-9a-f])(?:-strict)?"
GENERIC_NAME = r"gfx([1-9][0-9]?)(?:-([0-9]))?-generic"
SM_NAME = r"sm_[1-9][0-9]{1,2}"


@lru_cache(maxsize=1024)
def version_of(name: str) -> Version:
    """Return the numbers in a processor's name, by which names sort: gfx90a is (9, 0, 10), and sm_86 is (8, 6)."""
    if match := re.fullmatch(GFX_NAME, name):
        return int(match[1]), int(match[2], 16), int(match[3], 16)
    if match := re.fullmatch(GENERIC_NAME, name):
        return int(match[1]), int(match[2] or 0)
    return divmod(int(name[3:]), 10) if name.startswith("sm_") else ()


def is_processor_name(name: str) -> bool:
    """Return whether a name has the shape of a processor's, whether or not the catalog knows it."""
    return name == SPIRV or any(re.fullmatch(pattern, name) for pattern in (GFX_NAME, GENERIC_NAME, SM_NAME))


def gfx_name(major: int, minor: int, stepping: int) -> str | None:
    """Return the name of the AMD processor with this version, or None if no name can spell it."""
    if 0 < major < 100 and minor < 16 and stepping < 16:
        return f"gfx{major}{minor:x}{stepping:x}"
    return None


def kfd_version(number: int) -> tuple[int, int, int]:
    """Split the number that the kernel driver gives for a processor: 90402 is (9, 4, 2)."""
    return number // 10000, number // 100 % 100, number % 100


def vendor_of(name: str) -> VendorName:
    return "nvidia" if name.startswith("sm_") else "amd"


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


class Window(NamedTuple):
    """The releases from `first` up to, but not including, `end`."""

    first: Version = ()
    end: Version | None = None

    def holds(self, release: Version) -> bool:
        return self.first <= release and (self.end is None or release < self.end)

    def admits(self, release: Version | None) -> bool:
        """Return whether the window holds a release. None stands for the newest one."""
        return self.end is None if release is None else self.holds(release)

    def __str__(self) -> str:
        return f">={dotted(self.first)}" + (f",<{dotted(self.end)}" if self.end else "")


# The window that holds no release.
NEVER = Window((), ())


class Releases(NamedTuple):
    """The releases of each compiler that can build a target."""

    llvm: Window = Window()
    cuda: Window = Window()


class Processor(NamedTuple):
    """The facts about a real processor, a generic target or SPIR-V.

    The fields are the keys of the catalog's entries, which docs/contributing.md explains. A processor that the catalog
    lacks gets the defaults.
    """

    name: str
    kind: str = ""
    aliases: tuple[str, ...] = ()
    architectures: tuple[str, ...] = ()
    releases: Releases = Releases()
    rocm: Window = Window()
    rocr: Window | None = None
    generic_rocm: Window | None = None
    partitions: bool = False
    successor: str | None = None
    renamed: str | None = None
    named_only: bool = False
    subarch: str | None = None
    mach: int | None = None
    wave: int | None = None
    features: Mapping[str, str] = {}
    selectable_since: Mapping[str, int] = {}
    capabilities: frozenset[str] = frozenset()
    generic: str | None = None
    runtime_lacks_generic: bool = False
    passes_for: str | None = None
    extras: tuple[str, ...] = ()
    loses: str | None = None
    lost_builtins: tuple[str, ...] = ()
    hw_id: str | None = None
    products: tuple[str, ...] = ()
    pci: Mapping[str, str] = {}
    chips: str | None = None
    gc: tuple[str, ...] = ()
    misreported_as: tuple[int, ...] = ()
    retry: str | None = None
    suffixes: Mapping[str, Releases] = {}
    family: str | None = None
    # The CPU that shares a chip or a board with every GPU of this processor: "aarch64" on a Jetson Orin.
    cpu: str | None = None
    # The same for single products: a GH200 is "aarch64", though other sm_90 GPUs fit any machine.
    product_cpus: Mapping[str, str] = {}

    @property
    def vendor(self) -> VendorName:
        return vendor_of(self.name)

    @property
    def version(self) -> Version:
        return version_of(self.name)

    @property
    def architecture(self) -> str | None:
        return "/".join(self.architectures) or None

    @property
    def is_concrete(self) -> bool:
        """Whether it is a real chip, and not a generic target or SPIR-V."""
        return self.kind not in ("generic", "spirv")

    @property
    def in_groups(self) -> bool:
        """Whether naming its family selects it. A retired or special processor must be named by itself."""
        return self.is_concrete and not self.successor and not self.named_only

    @property
    def selectable(self) -> tuple[str, ...]:
        """The features that a target ID can turn on or off for it."""
        return tuple(feature for feature in FEATURES if self.features.get(feature) == "selectable")

    @property
    def macro(self) -> str:
        """The macro that clang defines when it compiles for it, such as __gfx11_generic__."""
        return f"__{self.name.replace('-', '_')}__"

    def has(self, requirement: str) -> bool:
        """Return whether it has a capability, or can select a feature, of this name."""
        return requirement in self.capabilities or requirement in self.selectable


class Capability(NamedTuple):
    """Something that only some processors can do, such as "mfma"."""

    name: str
    summary: str
    # A builtin that compiles only where the capability is, and the wave size that it needs, if any.
    builtin: str | None = None
    needs_wave: int | None = None
    # A capability without a builtin follows from one of these others, or from having this wave size.
    any_of: tuple[str, ...] = ()
    wave: int | None = None
    # Parts of names by which a source shows that it uses the capability.
    mentions: tuple[str, ...] = ()


class BitField(NamedTuple):
    """The bits of a hardware register that give one part of a compute unit's place on the chip."""

    part: str
    source: str
    number: int
    # Whether the value is asked for with s_sendmsg_rtn, and not read with s_getreg.
    is_message: bool
    high: int
    low: int
