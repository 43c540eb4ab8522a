"""What `doctor` knows of ROCm: where it is installed, and the settings that make it take a GPU for another."""

import os
import re
from collections.abc import Iterator, Mapping

from offloadarch.core import catalog
from offloadarch.core.advice import Advice, Trouble, WouldRun
from offloadarch.core.catalog.model import Processor, dotted
from offloadarch.core.machines import sysfs
from offloadarch.core.machines.model import Device
from offloadarch.core.target_id import facts, in_mode, with_features
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.detection import installed_rocm, overrides
from offloadarch.vendors.amd.detection.kfd import KfdNode
from offloadarch.vendors.amd.detection.overrides import OVERRIDE
from offloadarch.vendors.amd.facts import amd_facts

_ROCM_LIBRARY = re.compile(r"lib(?:roc|hip|MIOpen|migraphx|rccl|amdhip64).*\.so")


class RocmAdvice(Advice):
    build_title = "ROCm"
    runtime_word = "HIP"
    compiles_at_load = "HIP compiles its SPIR-V"
    option, option_title, option_hint = "rocm", "a ROCm release", "the one that the machines have, such as 6.4"
    packages = r"(?:_?rocm|triton|pytorch.triton)(?:\b|_)"
    libraries = "hip|roc(?!ks)|amd|miopen|rccl"
    driver_files = r"amdhip64.*\.dll"
    release_words = ("rocm", "hip")
    visibility_variable = "HIP_VISIBLE_DEVICES"

    def places(self, environment: Mapping[str, str]) -> list[str]:
        root = _root(environment)
        paths = [installed_rocm.prefix(root, environment)]
        for folder in installed_rocm.system_folders(root):
            paths += (os.path.join(folder, name) for name in sysfs.names(folder) if _ROCM_LIBRARY.match(name))
        return paths

    def trouble(self, device: Device, environment: Mapping[str, str]) -> Trouble:
        problems = (*device.obstacles, *(_lack_of_access(_root(environment)) if device.handle else ()))
        if device.real is None or facts(device.real).passes_for == device.processor:
            return Trouble(problems)
        real, pretended = facts(device.real), facts(device.target_id)
        reason = f"{OVERRIDE} passes {real.name} off as {pretended.name}, whose instructions differ"
        if real.kind and _instruction_set(real) != _instruction_set(pretended):
            crash = Note("override", OVERRIDE, f"{reason}: its code loads, and crashes.", f"Unset {OVERRIDE}.")
            return Trouble((*problems, crash))
        return Trouble(problems, (Note("override", OVERRIDE, f"{reason} in part, so some kernels may crash."),))

    def in_container(self, device: Device, environment: Mapping[str, str]) -> Device:
        real = device.real or device.target_id
        features = real.features
        if amd_facts(real.processor).retry == "per process" and environment.get("HSA_XNACK") in ("0", "1"):
            features = features | {"xnack": environment["HSA_XNACK"] == "1"}
        seen = overrides.apply(KfdNode(real.processor), environment)
        target = in_mode(seen.processor or real.processor, features)
        if seen.processor is None:
            return device._replace(target_id=target, real=None, obstacles=(*device.obstacles, *seen.notes))
        return device._replace(target_id=target, real=real if seen.processor != real.processor else None)

    def settings(self, device: Device, would_run: WouldRun) -> Iterator[str]:
        if device.real and would_run(device.real):
            yield f"Unset {OVERRIDE}."
        features = device.target_id.features
        if device.handle and "xnack" in features:
            wanted = not features["xnack"]
            can_be_set = not wanted or amd_facts(device.processor).retry == "per process"
            if can_be_set and would_run(with_features(device.target_id, features | {"xnack": wanted})):
                yield f"Set HSA_XNACK={int(wanted)}: the code is built for that mode."

    def update(self, needs: Version, release: Version | None, names: str) -> str:
        return f"Use HIP {dotted(needs)} or later with {names}."

    def last_resorts(self, device: Device, hiding: str, would_run: WouldRun) -> Iterator[str]:
        real = device.real or device.target_id
        stand_in = facts(real).passes_for
        if stand_in and would_run(in_mode(stand_in, real.features)):
            # The override applies to every GPU that the runtime sees.
            setting = f"{OVERRIDE}={dotted(catalog.processor(stand_in).version)}" + (hiding and f" with {hiding}")
            yield f"This is unsupported, but {real.processor} has the instructions of {stand_in}: {setting}"


def _root(environment: Mapping[str, str]) -> str:
    return environment.get("OFFLOADARCH_SYSROOT") or "/"


def _instruction_set(processor: Processor) -> str:
    """Return a name that is the same for processors whose instructions are largely the same."""
    major = processor.version[0]
    return processor.generic or (processor.name if major >= 9 else f"gfx{major}")


def _lack_of_access(sysroot: str) -> tuple[Note, ...]:
    devices = os.path.join(sysroot, "dev")
    is_wsl = os.path.exists(os.path.join(devices, "dxg"))
    if os.name != "posix" or is_wsl or not os.path.isdir(devices):
        return ()
    kfd = os.path.join(devices, "kfd")
    if not os.path.exists(kfd):
        fix = "Load the amdgpu driver; give a container --device=/dev/kfd --device=/dev/dri."
        return (Note("bad-environment", "/dev/kfd", "there is no /dev/kfd, so HIP finds no GPU.", fix),)
    dri = os.path.join(devices, "dri")
    render_nodes = [os.path.join(dri, name) for name in sysfs.names(dri) if name.startswith("renderD")]
    for name, paths in (("/dev/kfd", [kfd]), ("/dev/dri/renderD*", render_nodes)):
        if paths and not any(os.access(path, os.R_OK | os.W_OK) for path in paths):
            fix = "Join its group (sudo usermod -aG render,video $USER), and log in again."
            return (Note("bad-environment", name, f"you have no permission on {name}, so HIP finds no GPU.", fix),)
    return ()


PART = RocmAdvice()
