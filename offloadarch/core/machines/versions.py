"""Reads the versions of NVIDIA's driver and of HIP, as users type them and as tools print them."""

import re
from functools import cache

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Version

# A driver's own number has three digits before the first dot, and a CUDA version has at most two.
_DRIVER_NUMBER = r"r?([0-9]{3})(?:\.[0-9]{1,3}){0,2}"
# HIP prints its build after the release, as in 6.4.43484-123eb5128.
_RELEASE = r"([0-9]{1,2})(?:\.([0-9]{1,2})(?:[.-][0-9a-z.+-]{1,40})?)?"


def read_cuda_driver(text: str) -> Version | None:
    """Return the CUDA version for either number that nvidia-smi prints: (12, 2) for "535.104.05" and for "12.2".

    A driver that is newer than the catalog gets the newest version that is known. Return None for any other text.
    """
    number = re.fullmatch(_DRIVER_NUMBER, text.strip().lower())
    if not number:
        return read_release(text)
    supported = [cuda for cuda, branch in _driver_branches().items() if branch <= int(number[1])]
    return max(supported, default=None)


def read_release(text: str) -> Version | None:
    """Return the major and minor number of a release: (6, 4) for "6.4.3", and (7, 0) for "7". Else return None."""
    release = re.fullmatch(_RELEASE, text.strip().lower())
    return (int(release[1]), int(release[2] or 0)) if release else None


def oldest_driver(cuda: Version) -> int | None:
    """Return the first branch of NVIDIA's driver that supports a CUDA version: 535 for (12, 2)."""
    return _driver_branches().get(cuda[:2])


@cache
def _driver_branches() -> dict[Version, int]:
    branches = catalog.load("drivers")["branches"]
    return {tuple(map(int, cuda.split("."))): branch for cuda, branch in branches.items()}
