from offloadarch.core.machines import sysfs
from offloadarch.core.machines.model import Device, Findings
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import vendors


def find(sysroot, environment, physical):
    """The driver has a file with a line for each GPU, and one with its release."""
    gpus, release = (sysfs.text(sysroot or "/", "sys/module/acme", name) for name in ("gpus", "version"))
    devices = tuple(Device(TargetId(processor=name)) for name in gpus.split())
    return Findings(devices, runtime=Runtime(vendors()["acme"].read_release(release)))


PART = find
