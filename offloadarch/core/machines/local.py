"""Describes this machine, or a captured copy of a machine's /sys, by asking about each vendor's GPUs in turn."""

import os
import sys
from collections.abc import Mapping

from offloadarch.core.catalog.model import Version
from offloadarch.core.machines import pci, sysfs
from offloadarch.core.machines.model import Detection, Findings, Machine, read_cpu
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.detection import amd_runtime, installed_rocm, kfd
from offloadarch.vendors.nvidia.detection import nvidia_driver

_SYSTEM_OF_PLATFORM = {"linux": "linux", "win32": "windows"}


def detect(sysroot: str | None, environment: Mapping[str, str], physical: bool) -> Detection:
    """Return the machine as the vendors' runtimes would see it in this environment.

    With a system root, only that tree is read: no driver is loaded and no tool is run. With `physical`, the variables
    that hide or rename GPUs are ignored.
    """
    if sysroot is None:
        sysroot = environment.get("OFFLOADARCH_SYSROOT") or None
    if sysroot is not None and not os.path.isdir(sysroot):
        reason = f"the system root {sysroot} is not a folder."
        raise failure("bad-option", sysroot, reason, "Name the folder that holds sys/.")

    hip = installed_rocm.hip_release(sysroot or "/", environment)
    from_amd = _amd(sysroot, environment, hip, physical)
    from_nvidia = nvidia_driver.detect(environment, physical) if sysroot is None else nvidia_driver.in_capture(sysroot)

    machine = Machine(
        from_amd.devices + from_nvidia.devices,
        _notes(from_amd, from_nvidia),
        cuda_driver=from_nvidia.driver.release,
        hip=hip,
        cpu=_cpu(sysroot, environment),
        system=_SYSTEM_OF_PLATFORM.get(sys.platform) if sysroot is None else "linux",
    )
    return Detection.of(machine, from_nvidia.driver)


def amd(sysroot: str | None, environment: Mapping[str, str], physical: bool) -> Findings:
    """Return the AMD GPUs: from sysfs on Linux, and from AMD's own tools on Windows and in WSL."""
    return _amd(sysroot, environment, installed_rocm.hip_release(sysroot or "/", environment), physical)


def _amd(sysroot: str | None, environment: Mapping[str, str], hip: Version | None, physical: bool) -> Findings:
    if sysroot is None and sys.platform != "linux":
        platform = "Windows" if sys.platform == "win32" else sys.platform
        return _ask_tools(platform, environment, physical)

    root = sysroot or "/"
    survey = kfd.survey(root, physical)
    if survey is None and os.path.exists(os.path.join(root, "dev/dxg")):
        if sysroot is not None:
            return Findings(absence=f"{root} is a WSL system, which has no KFD topology to read.")
        return _ask_tools("WSL", environment, physical)
    if physical:
        environment, hip = {}, None
    return amd_runtime.view(survey or pci.survey(root), root, environment, hip, physical)


def _notes(*vendors: Findings) -> tuple[Note, ...]:
    has_gpu = any(findings.devices for findings in vendors)
    notes: list[Note] = []
    for findings in vendors:
        notes += findings.notes
        if findings.absence and not has_gpu:
            notes.append(Note("no-gpu", "", findings.absence))
    return tuple(dict.fromkeys(notes))


def _ask_tools(platform: str, environment: Mapping[str, str], physical: bool) -> Findings:
    from offloadarch.vendors.amd.detection import (
        amd_tools,  # It imports subprocess, which takes longer than reading sysfs.
    )

    return amd_tools.detect(platform, environment, physical)


def _cpu(sysroot: str | None, environment: Mapping[str, str]) -> str | None:
    if sysroot is not None:
        return read_cpu(sysfs.text(sysroot, "proc/sys/kernel/arch"))
    if sys.platform == "win32":
        return read_cpu(environment.get("PROCESSOR_ARCHITECTURE", ""))
    return read_cpu(os.uname().machine)
