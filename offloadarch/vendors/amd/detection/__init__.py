"""Finds this machine's AMD GPUs: from sysfs on Linux, and from AMD's own tools on Windows and in WSL."""

import os
import sys
from collections.abc import Mapping

from offloadarch.core.machines.model import Detector, Findings
from offloadarch.core.runtime import Runtime
from offloadarch.core.vendor import Version
from offloadarch.vendors.amd.detection import amd_runtime, installed_rocm, kfd


def find(sysroot: str | None, environment: Mapping[str, str], physical: bool) -> Findings:
    hip = installed_rocm.hip_release(sysroot or "/", environment)
    return _gpus(sysroot, environment, hip, physical)._replace(runtime=Runtime(hip))


def _gpus(sysroot: str | None, environment: Mapping[str, str], hip: Version | None, physical: bool) -> Findings:
    if sysroot is None and sys.platform != "linux":
        return _ask_tools("Windows" if sys.platform == "win32" else sys.platform, environment, physical)

    root = sysroot or "/"
    topology = kfd.topology(root, physical)
    if topology is None and os.path.exists(os.path.join(root, "dev/dxg")):
        if sysroot is not None:
            return Findings(absence=f"{root} is a WSL system, which has no KFD topology to read.")
        return _ask_tools("WSL", environment, physical)
    if topology is None:
        from offloadarch.vendors.amd.detection import pci_bus

        topology = pci_bus.topology(root)
    if physical:
        environment, hip = {}, None
    return amd_runtime.view(topology, root, environment, hip, physical)


def _ask_tools(platform: str, environment: Mapping[str, str], physical: bool) -> Findings:
    from offloadarch.vendors.amd.detection import amd_tools  # It imports subprocess, which is slow.

    return amd_tools.detect(platform, environment, physical)


PART: Detector = find
