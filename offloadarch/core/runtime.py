"""The records that the load rule takes and returns."""

from typing import Literal, NamedTuple

from offloadarch.core.catalog.model import Version
from offloadarch.core.target_id import TargetId

# Why no runtime loads some code: it still needs its link, or it is for another ABI than HSA, such as Mesa's.
Flaw = Literal["", "unlinked", "foreign"]


class Entry(NamedTuple):
    """One target's code in a file, with all that a runtime looks at when it chooses."""

    target: TargetId
    # The first release that can read its format. That is a HIP release for AMD's code, and a CUDA one for NVIDIA's.
    needs: Version = ()
    flaw: Flaw = ""


class Runtime(NamedTuple):
    """The software that loads code: HIP, or NVIDIA's driver."""

    # None stands for the newest release.
    release: Version | None = None
    # Whether NVIDIA's CUDA_FORCE_PTX_JIT and CUDA_DISABLE_PTX_JIT are set.
    force_jit: bool = False
    no_jit: bool = False


class Choice(NamedTuple):
    """What a runtime loads from some code, on one GPU in one mode."""

    # There are several if releases differ. The likeliest is first.
    candidates: tuple[Entry, ...] = ()
    # Why it loads nothing, although some of the code fits the GPU.
    obstacle: str = ""
