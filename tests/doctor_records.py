"""Plain records for the tests of `doctor`'s rules."""

from collections import Counter

from offloadarch.commands.doctor.libraries import Library, Package
from offloadarch.commands.doctor.machine import Gpu, Machine
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId
from offloadarch.formats.model import Location

target = TargetId.parse


def version(text):
    return tuple(map(int, text.split("."))) if text else None


def code(text):
    """One unit, such as "sm_80 compute_80@13.2", where @ gives the first release that reads the entry."""
    parts = (word.partition("@") for word in text.split())
    return frozenset(Entry(target(name), version(needs) or ()) for name, _, needs in parts)


def library(*units, name="a.so", package=None, folder="lib", **fields):
    counts = Counter(map(code, units))
    targets = tuple(sorted({entry.target for each in counts for entry in each}))
    owner = Package(package, "1.0") if package else None
    defaults = {"vendor": targets[0].vendor if targets else "amd", "targets": targets, "package": owner}
    homes = frozenset([owner or Location(folder)])
    return Library(Location(f"{folder}/{name}"), units=counts, **{**defaults, "homes": homes, **fields})


def machine(*gpus, driver=None, hip=None, **fields):
    cards = tuple(Gpu(target(each)) if isinstance(each, str) else each for each in gpus)
    runtime = driver if isinstance(driver, Runtime) else Runtime(version(driver))
    return Machine("m", cards, runtime, version(hip), **fields)


class Files:
    """Kernel files that fall short on the GPUs whose IDs hold `where`."""

    noun = "Tensile files"

    def __init__(self, shortfall=None, where="", project="rocBLAS"):
        self.project = project
        self._shortfall = shortfall
        self._where = where

    def shortfall(self, gpu):
        return self._shortfall if self._where in str(gpu) else None
