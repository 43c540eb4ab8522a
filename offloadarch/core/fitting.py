"""The first half of the load rule: whether code fits a GPU, so that some release of the runtime would load it.

Which of the fitting code one release really takes is the second half, in loading.py and the vendors' modules.
"""

from collections.abc import Mapping
from typing import Protocol

from offloadarch.core import catalog
from offloadarch.core.catalog.model import SPIRV, vendor_of


class Id(Protocol):
    """The parts of a target ID. `TargetId` has them, and is built on this module."""

    @property
    def processor(self) -> str: ...

    @property
    def features(self) -> Mapping[str, bool]: ...

    @property
    def suffix(self) -> str: ...

    @property
    def ptx(self) -> bool: ...


def fits(code: Id, gpu: Id) -> bool:
    vendor = vendor_of(gpu.processor)
    if vendor_of(code.processor) != vendor:
        return False
    return _fits_amd(code, gpu) if vendor == "amd" else _fits_nvidia(code, gpu)


def _fits_amd(code: Id, gpu: Id) -> bool:
    if code.processor == SPIRV:
        return True
    is_for_this_chip = code.processor in (gpu.processor, catalog.processor(gpu.processor).generic)
    return is_for_this_chip and code.features.items() <= gpu.features.items()


def _fits_nvidia(code: Id, gpu: Id) -> bool:
    built_for, chip = catalog.processor(code.processor), catalog.processor(gpu.processor)
    if built_for.name == chip.name:
        return True
    if code.suffix == "a" or built_for.version > chip.version:
        return False
    if code.suffix == "f":
        return built_for.family is not None and built_for.family == chip.family
    if code.ptx:
        return True
    # NVIDIA promises no binary compatibility with Tegra, in either direction.
    return built_for.version[0] == chip.version[0] and "tegra" not in (built_for.kind, chip.kind)
