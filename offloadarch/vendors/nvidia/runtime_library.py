"""CUDA's runtime, which the driver for an older major release refuses."""

import re
from collections.abc import Sequence

from offloadarch.core.catalog.model import dotted
from offloadarch.core.runtime_library import RuntimeLibrary
from offloadarch.core.vendor import Version

# auditwheel adds a hash to the name of a library that it copies into a wheel. CUDA 11's DLL is cudart64_110.dll.
_NEEDED = re.compile(r"(?:libcudart(?:-\w+)?\.so\.|cudart64_)([0-9]{2})")


class CudaLibrary(RuntimeLibrary):
    dll_folders = ("nvidia/*/bin",)

    def major_release(self, needed: Sequence[str], built_by: int) -> int | None:
        """nvcc links the runtime statically unless it is told otherwise, and then the device code gives it away."""
        return max((int(match[1]) for match in map(_NEEDED.match, needed) if match), default=built_by or None)

    def too_old(self, major: int, release: Version) -> str:
        return f"it needs CUDA {major}, and the driver is for {dotted(release)}"


PART = CudaLibrary()
