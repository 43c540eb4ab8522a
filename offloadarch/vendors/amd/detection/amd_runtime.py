"""Works out what AMD's runtime will make of the kernel's GPUs: which it lists, and in which sramecc and xnack modes."""

from collections.abc import Mapping

from offloadarch.core import catalog
from offloadarch.core.catalog.model import NEVER, dotted
from offloadarch.core.machines import pci, sysfs
from offloadarch.core.machines.model import Device, Findings
from offloadarch.core.target_id import TargetId, in_mode
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.detection.kfd import KfdNode, Topology
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.amd.vendor import CONFIRMED_HIP

# The bit of a node's capability that is set while SRAM ECC is on.
_SRAM_ECC_BIT = 0x04000000
# The runtime ignores any other value of HSA_XNACK and HSA_ENABLE_SRAMECC.
_SWITCH = {"0": False, "1": True}
# The names of the variables that the runtime reads begin with these.
_VARIABLES = ("HSA_", "ROCR_", "HIP_VISIBLE", "CUDA_VISIBLE")
_VEGA = (9,)
_LAST_BEFORE_VEGA = "gfx803"


def view(
    topology: Topology, root: str, environment: Mapping[str, str], release: Version | None, physical: bool
) -> Findings:
    """Return the devices that a program would see in this environment, with this release of HIP."""
    if not topology.nodes:
        return Findings(notes=tuple(topology.notes), absence=topology.absence)

    gpus, notes = topology.nodes, list(topology.notes)
    environment = {name: environment[name] for name in environment if name.startswith(_VARIABLES)}
    if environment:
        from offloadarch.vendors.amd.detection import overrides, visibility

        # Overrides come first, because a bad one stops the runtime even if its GPU is hidden.
        gpus, hidden = visibility.through_rocr([overrides.apply(gpu, environment) for gpu in gpus], environment)
        notes += hidden
    notes += [note for gpu in gpus if not gpu.processor for note in gpu.notes]
    gpus = [gpu for gpu in gpus if gpu.processor]
    notes += _notes_on_support(topology.nodes, gpus, release)

    # If the installed runtime knows none of the GPUs, the user must be running another one.
    numbered = [gpu for gpu in gpus if _rocr_knows(gpu.processor, release)] or gpus
    handles = {id(gpu): str(index) for index, gpu in enumerate(numbered)}
    if environment and (variable := visibility.hip_variable(environment)):
        gpus, hidden = visibility.through_hip(numbered, variable, environment[variable])
        notes += hidden
    notes += [note for gpu in gpus for note in gpu.notes]

    xnack = _xnack(topology.nodes, root, environment, physical)
    devices = tuple(_device(gpu, _sramecc(gpu, environment), xnack, handles.get(id(gpu), "")) for gpu in gpus)
    return Findings(devices, tuple(dict.fromkeys(notes)))


@catalog.derived
def _rocr_knows(name: str | None, release: Version | None) -> bool:
    if not name or name not in catalog.entries():
        return False
    return (amd_facts(name).rocr or catalog.outline(name).releases.toolkit).admits(release)


def _notes_on_support(nodes: list[KfdNode], visible: list[KfdNode], release: Version | None) -> list[Note]:
    """Return why HIP will not list some GPUs. They are reported all the same, as one may still build for them."""
    hip = f"HIP {dotted(release)}, which is installed," if release else f"HIP {dotted(CONFIRMED_HIP[1])}"
    notes = []
    for name in dict.fromkeys(node.processor for node in nodes):
        if name and catalog.outline(name).version < _VEGA and not _rocr_knows(_LAST_BEFORE_VEGA, release):
            reason = f"{hip} has dropped GPUs before Vega; with {name} present, it may list no GPU at all."
            notes.append(Note("unsupported", name, reason, "Use ROCm 6, or a container that is not given this GPU."))
    for name in dict.fromkeys(gpu.processor for gpu in visible):
        notes += _if_unlisted(name or "", release, hip)
    return notes


def _if_unlisted(name: str, release: Version | None, hip: str) -> list[Note]:
    processor = catalog.outline(name)
    if name not in catalog.entries():
        reason = f"{name} is newer than the catalog, so only its name is known. A runtime that lacks it skips it."
        return [Note("unknown-target", name, reason)]
    if processor.releases.toolkit == NEVER:
        return [Note("unsupported", name, f"no HIP runtime lists {name}.")]
    if not processor.releases.toolkit.admits(release):
        return [Note("unsupported", name, f"{hip} does not list {name}.")]
    return []


def _device(gpu: KfdNode, sramecc: bool | None, xnack: bool | None, handle: str) -> Device:
    target = _in_modes(gpu.processor, sramecc, xnack)
    real = _in_modes(gpu.real, sramecc, xnack) if gpu.real else None
    return Device(target, _product(gpu), gpu.compute_units, gpu.pci_address, gpu.uuid, gpu.is_partition, real, handle)


@catalog.derived
def _in_modes(processor: str | None, sramecc: bool | None, xnack: bool | None) -> TargetId:
    modes = {"sramecc": sramecc, "xnack": xnack}
    return in_mode(processor or "", {name: on for name, on in modes.items() if on is not None})


def _product(node: KfdNode) -> str | None:
    card = pci.card("amd", node.device_id)
    return card.product if card and card.processor == (node.real or node.processor) else None


def _sramecc(node: KfdNode, environment: Mapping[str, str]) -> bool | None:
    """Return whether a GPU runs with SRAM ECC, or None if that is not known."""
    requested = _SWITCH.get(environment.get("HSA_ENABLE_SRAMECC", ""))
    if requested is not None or node.capability is None:
        return requested
    return bool(node.capability & _SRAM_ECC_BIT)


def _xnack(nodes: list[KfdNode], root: str, environment: Mapping[str, str], physical: bool) -> bool | None:
    """Return whether a process runs with xnack, or None if that is not known.

    The mode belongs to the whole process, so it is on only if every GPU allows it, even a hidden one.
    """
    requested = _SWITCH.get(environment.get("HSA_XNACK", ""))
    noretry = sysfs.number(root, "sys/module/amdgpu/parameters/noretry")
    answers = {_allows_xnack(node, bool(requested), noretry, physical) for node in nodes}
    if requested is False or False in answers:
        return False
    if None in answers or physical:
        return None
    return True


def _allows_xnack(node: KfdNode, requested: bool, noretry: int | None, physical: bool) -> bool | None:
    """Return whether one GPU allows xnack. `noretry` is amdgpu's parameter; -1 means the chip's default."""
    rule = amd_facts(node.processor or "").retry
    if rule == "never":
        return False
    if rule is None or (physical and rule == "per process"):
        return None

    if rule == "per process" and requested:
        allowed = True
    elif noretry is None:
        return None
    elif noretry < 0:
        allowed = rule == "on"
    else:
        allowed = noretry == 0
    # The host of a virtual function may forbid xnack, and the guest can't tell.
    return None if allowed and _is_virtual_function(node) else allowed


def _is_virtual_function(node: KfdNode) -> bool:
    """Return whether a GPU is a virtual machine's share of a card. AMD ends the names of those with VF."""
    return (_product(node) or "").endswith(" VF")
