"""A machine to judge for: its GPUs, its driver or HIP release, its CPU and its system."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from offloadarch.core.catalog.model import Processor, Version, dotted
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId, facts
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.detection import overrides
from offloadarch.vendors.amd.detection.kfd import Node
from offloadarch.vendors.amd.detection.overrides import OVERRIDE
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.nvidia.load_rule import NvidiaLoadRule


class Gpu(NamedTuple):
    # What the runtime takes it for.
    target: TargetId
    product: str | None = None
    # What it really is, if an override makes it pass for `target`.
    real: TargetId | None = None
    # On this machine: how HIP_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES refers to each device of this kind.
    handles: tuple[str, ...] = ()
    # Why the runtime would not list it at all.
    obstacles: tuple[Note, ...] = ()


class Machine(NamedTuple):
    """None means "not known", and then nothing fails for that reason."""

    # As the user gave it.
    name: str
    gpus: tuple[Gpu, ...]
    # NVIDIA's.
    driver: Runtime = Runtime()
    hip: Version | None = None
    cpu: str | None = None
    system: str | None = None
    # Whether it is the machine that offloadarch runs on.
    is_here: bool = False

    def has(self, vendor: str | None) -> bool:
        return any(gpu.target.vendor == vendor for gpu in self.gpus)


class Trouble(NamedTuple):
    """What is wrong with a GPU whatever the library."""

    problems: list[Note]
    # What may be wrong.
    doubts: list[Note]


def in_container(machine: Machine, environment: Mapping[str, str]) -> Machine:
    """Return the machine as a container sees it, whose environment variables take the place of the shell's."""
    driver = machine.driver._replace(
        switches=frozenset(name for name in NvidiaLoadRule.switches if environment.get(name) == "1")
    )
    gpus = tuple(_in_container(gpu, environment) if gpu.target.vendor == "amd" else gpu for gpu in machine.gpus)
    return machine._replace(gpus=gpus, driver=driver)


def _in_container(gpu: Gpu, environment: Mapping[str, str]) -> Gpu:
    real = gpu.real or gpu.target
    features = real.features
    if amd_facts(real.processor).retry == "per process" and environment.get("HSA_XNACK") in ("0", "1"):
        features = features | {"xnack": environment["HSA_XNACK"] == "1"}
    seen = overrides.apply(Node(real.processor), environment)
    target = in_same_mode(seen.processor or real.processor, features)
    if seen.processor is None:
        return gpu._replace(target=target, real=None, obstacles=(*gpu.obstacles, *seen.notes))
    return gpu._replace(target=target, real=real if seen.processor != real.processor else None)


def in_same_mode(processor: str, features: Mapping[str, bool]) -> TargetId:
    """Return a processor's ID with those of these features that it has."""
    selectable = facts(TargetId(processor=processor)).selectable
    return TargetId(processor=processor, features={name: on for name, on in features.items() if name in selectable})


def trouble(gpu: Gpu, hip_releases: Collection[Version | None]) -> Trouble:
    """Return what stands in a GPU's way, given the HIP releases that the libraries would use."""
    found = Trouble(list(gpu.obstacles), [])
    if gpu.target.vendor == "amd":
        _check_hip_lists(facts(gpu.target), hip_releases, found)
    if gpu.real:
        _check_override(facts(gpu.real), facts(gpu.target), found)
    return found


def _check_hip_lists(processor: Processor, releases: Collection[Version | None], found: Trouble) -> None:
    if not releases or any(processor.releases.toolkit.admits(release) for release in releases):
        return
    if processor.releases.toolkit.end is None:
        fix = f"Use ROCm {dotted(processor.releases.toolkit.first)} or later."
    else:
        fix = f"Use a ROCm before {dotted(processor.releases.toolkit.end)}." if processor.releases.toolkit.end else ""
    known = [release for release in releases if release]
    if known:
        reason = f"HIP {dotted(max(known))} does not list {processor.name}."
        found.problems.append(Note("unsupported", processor.name, reason, fix))
    else:
        found.doubts.append(Note("unsupported", processor.name, f"The newest HIP does not list {processor.name}.", fix))


def _check_override(real: Processor, pretended: Processor, found: Trouble) -> None:
    if real.passes_for == pretended.name:
        return
    reason = f"{OVERRIDE} passes {real.name} off as {pretended.name}, whose instructions differ"
    if real.kind and _instruction_set(real) != _instruction_set(pretended):
        found.problems.append(
            Note("override", OVERRIDE, f"{reason}: its code loads, and crashes.", f"Unset {OVERRIDE}.")
        )
    else:
        found.doubts.append(Note("override", OVERRIDE, f"{reason} in part, so some kernels may crash."))


def _instruction_set(processor: Processor) -> str:
    """Return a name that is the same for processors whose instructions are largely the same."""
    major = processor.version[0]
    return processor.generic or (processor.name if major >= 9 else f"gfx{major}")
