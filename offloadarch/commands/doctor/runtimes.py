"""The CUDA or HIP runtime that a library is linked with, and the HIP that is shipped beside it."""

import os
import re

from offloadarch.commands.doctor import variants
from offloadarch.commands.doctor.areas import Area
from offloadarch.commands.doctor.scanning import Scan
from offloadarch.core.catalog.model import Version
from offloadarch.formats.filesystem import FileSystem
from offloadarch.vendors.amd.detection import installed_rocm

# auditwheel adds a hash to the name of a library that it copies into a wheel. CUDA 11's DLL is cudart64_110.dll.
_CUDA_RUNTIME = re.compile(r"(?:libcudart(?:-\w+)?\.so\.|cudart64_)([0-9]{2})")
_HIP_RUNTIME = re.compile(r"(?:libamdhip64(?:-\w+)?\.so\.|amdhip64_)([0-9]{1,2})\b")


def cuda_major(scan: Scan) -> int | None:
    """Return the major release of a program's or a library's CUDA runtime, which an older driver refuses.

    nvcc links the runtime statically unless it is told otherwise, and then the device code gives the release away.
    """
    if not scan.linking:
        return None
    majors = [int(match[1]) for match in map(_CUDA_RUNTIME.match, scan.needed) if match]
    return max(majors, default=scan.cuda_toolkit)


def hip_major(scan: Scan) -> int | None:
    return max((int(match[1]) for match in map(_HIP_RUNTIME.match, scan.needed) if match), default=None)


def is_hip(name: str) -> bool:
    return name.startswith(("libamdhip64", "amdhip64"))


def hip_files(area: Area) -> list[str]:
    """Return the real paths of the HIP runtimes in an area."""
    hips = (path for path, scan in area.scans.items() if is_hip(os.path.basename(path)) and scan.linking)
    return [area.volume.files.real_path(path) for path in hips]


def hip_release(files: FileSystem, path: str) -> Version | None:
    """Return the release in a HIP runtime's file name. PyTorch's copy has none there, so PyTorch is asked."""
    real_path = files.real_path(path)
    release = installed_rocm.release_among([re.sub(r"-\w+", "", os.path.basename(real_path), count=1)])
    if release or os.path.dirname(real_path).split(os.sep)[-2:] != ["torch", "lib"]:
        return release
    torch = variants.torch_beside(files, real_path)
    return torch.version if torch and torch.vendor == "amd" else None
