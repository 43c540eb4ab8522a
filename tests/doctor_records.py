"""Plain records for the tests of `doctor`'s rules."""

from offloadarch.core.machines.model import Device, Machine
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId
from offloadarch.formats.filesystem import Disk
from offloadarch.formats.kernel_data import KernelData
from offloadarch.formats.model import Linking, Location
from offloadarch.formats.packages import Package
from offloadarch.judge.library import Library, UnreadPart
from offloadarch.judge.units import Holder, TargetCode, Unit
from offloadarch.support.notes import Note

target = TargetId.parse


def version(text):
    return tuple(map(int, text.split("."))) if text else None


def code(text):
    """One unit, such as "sm_80 compute_80@13.2", where @ gives the first release that reads the entry."""
    parts = (word.partition("@") for word in text.split())
    return tuple(TargetCode(Entry(target(name), version(needs) or ()), 1, 1) for name, _, needs in parts)


def library(*units, name="a.so", package=None, folder="lib", unread="", cpu=None, system=None, **fields):
    location = Location(f"{folder}/{name}")
    vendor = fields.pop("vendor", next((code(each)[0].target.vendor for each in units if each), "amd"))
    owner = Package(package, "1.0") if package else None
    return Library(
        location,
        vendor,
        units=tuple(Unit(Holder(location), vendor, code(each)) for each in units),
        unread=(UnreadPart(Note("unread", name, unread), unread),) if unread else (),
        linking=Linking(system or "linux", cpu or "x86_64") if cpu or system else None,
        package=owner,
        homes=frozenset([owner or Location(folder)]),
        **fields,
    )


def machine(*gpus, driver=None, hip=None, **fields):
    devices = tuple(Device(target(each)) if isinstance(each, str) else each for each in gpus)
    runtime = driver if isinstance(driver, Runtime) else Runtime(version(driver))
    return (
        Machine(devices, name="m", **fields).with_runtime("nvidia", runtime).with_runtime("amd", Runtime(version(hip)))
    )


class Files(KernelData):
    """Kernel files that fall short on the GPUs whose IDs hold `where`."""

    noun = "Tensile files"

    def __init__(self, shortfall=None, where="", project="rocBLAS"):
        super().__init__(Disk(), "data")
        self.project = project
        self._shortfall = shortfall
        self._where = where

    def shortfall(self, gpu):
        return self._shortfall if self._where in str(gpu) else None
