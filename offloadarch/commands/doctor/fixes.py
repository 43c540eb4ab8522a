"""What to do about a GPU on which something fails, best first. A setting is offered only if it would work."""

from collections.abc import Iterator, Sequence

from offloadarch.commands.doctor.company import Company, is_vendors_own
from offloadarch.commands.doctor.machine import Gpu, Machine, in_same_mode
from offloadarch.commands.doctor.verdicts import Cause, Ruling
from offloadarch.core import catalog
from offloadarch.core.catalog.model import dotted
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import facts, with_features
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.detection.overrides import OVERRIDE
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.nvidia.vendor import oldest_driver

_MOST_NAMES = 3


def some_of(names: Sequence[str]) -> str:
    """Return the first few names, and how many more there are."""
    more = len(names) - _MOST_NAMES
    return f"{listed(names[:_MOST_NAMES])} and {more} more" if more > 0 else listed(names)


def for_gpu(rulings: Sequence[Ruling], gpu: Gpu, machine: Machine, company: Company) -> list[str]:
    failed = [ruling for ruling in rulings if ruling.verdict == "fails"]
    fixes = list(_other_builds(failed, gpu, machine))
    failed = _caused_by(failed, "code", "data", "driver")
    if not failed:
        return fixes
    is_amd = gpu.target.vendor == "amd"
    settings = list(_amd_settings(gpu, machine, company) if is_amd else _jit_settings(gpu, machine, company))
    if settings:
        return fixes + settings
    installations = [*_updates(failed, gpu, machine), *_kernel_files(failed, gpu), *_rebuilds(failed, gpu)]
    hiding = list(_hiding(gpu, machine, company))
    fixes += hiding + installations if _is_integrated(gpu) else installations + hiding
    # AMD's runtime for Windows does not read the override.
    if "windows" not in (machine.system, *(ruling.library.system for ruling in failed)):
        fixes += _override(gpu, machine, company)
    return fixes


def _caused_by(rulings: Sequence[Ruling], *causes: Cause) -> list[Ruling]:
    return [ruling for ruling in rulings if ruling.cause in causes]


def _is_integrated(gpu: Gpu) -> bool:
    return facts(gpu.real or gpu.target).kind == "igpu"


def _names(rulings: Sequence[Ruling]) -> str:
    """Name the packages, or else the files. The vendor's own packages come with the others, and go unnamed."""
    libraries = [ruling.library for ruling in rulings]
    wanted = [library for library in libraries if not is_vendors_own(library.package)] or libraries
    return some_of(list(dict.fromkeys(each.package.name if each.package else each.name for each in wanted)))


def _other_builds(failed: Sequence[Ruling], gpu: Gpu, machine: Machine) -> Iterator[str]:
    for_other_vendor = _caused_by(failed, "vendor")
    if for_other_vendor:
        yield f"Install the {'ROCm' if gpu.target.vendor == 'amd' else 'CUDA'} build of {_names(for_other_vendor)}."
    for_other_system = _caused_by(failed, "system")
    if for_other_system:
        platform = " ".join(filter(None, [machine.system and machine.system.title(), machine.cpu]))
        yield f"Install the {platform} build of {_names(for_other_system)}."


def _amd_settings(gpu: Gpu, machine: Machine, company: Company) -> Iterator[str]:
    if gpu.real and company.works(gpu.real, machine):
        yield f"Unset {OVERRIDE}."
    features = gpu.target.features
    if gpu.handles and "xnack" in features:
        wanted = not features["xnack"]
        can_be_set = not wanted or amd_facts(gpu.target.processor).retry == "per process"
        if can_be_set and company.works(with_features(gpu.target, features | {"xnack": wanted}), machine):
            yield f"Set HSA_XNACK={int(wanted)}: the code is built for that mode."


def _jit_settings(gpu: Gpu, machine: Machine, company: Company) -> Iterator[str]:
    switches = {name: name in machine.driver.switches for name in ("CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT")}
    set_now = [name for name, is_on in switches.items() if is_on]
    if set_now and company.works(gpu.target, machine._replace(driver=Runtime(machine.driver.release))):
        yield f"Unset {' and '.join(set_now)}."


def _updates(failed: Sequence[Ruling], gpu: Gpu, machine: Machine) -> Iterator[str]:
    held_back = _caused_by(failed, "driver")
    needs = max((ruling.needs for ruling in held_back), default=())
    if not needs:
        return
    if gpu.target.vendor == "amd":
        yield f"Use HIP {dotted(needs)} or later with {_names(held_back)}."
    elif machine.driver.release and machine.driver.release < needs:
        branch = oldest_driver(needs)
        wanted = f"one for CUDA {dotted(needs)}" + (f" ({branch} or later)" if branch else "")
        yield f"Update the NVIDIA driver to {wanted}, or use a build for CUDA {dotted(machine.driver.release)}."


def _kernel_files(failed: Sequence[Ruling], gpu: Gpu) -> Iterator[str]:
    lacking = _caused_by(failed, "data")
    yield from (ruling.fix for ruling in lacking if ruling.fix)
    owners = [ruling.library.kernel_files[-1].project or _names([ruling]) for ruling in lacking if not ruling.fix]
    if owners:
        processor = (gpu.real or gpu.target).processor
        names = some_of(list(dict.fromkeys(owners)))
        yield f"Install the {processor} kernels of {names}; a separate package may have them."


def _rebuilds(failed: Sequence[Ruling], gpu: Gpu) -> Iterator[str]:
    lacking = _caused_by(failed, "code")
    if lacking:
        processor = (gpu.real or gpu.target).processor
        yield (
            f"Get a build of {_names(lacking)} for {processor}, or rebuild with OFFLOAD_ARCH={processor} "
            f"(for another project's build: offloadarch run {processor} -- COMMAND)."
        )


def _hiding(gpu: Gpu, machine: Machine, company: Company) -> Iterator[str]:
    others = [other for other in _others(gpu, machine) if other.handles and company.works(other.target, machine)]
    if others:
        which = "this integrated GPU" if _is_integrated(gpu) else "this GPU"
        handles = sorted(handle for other in others for handle in other.handles)
        runtime = "HIP" if gpu.target.vendor == "amd" else "CUDA"
        yield f"Hide {which}, and use the others: {runtime}_VISIBLE_DEVICES={','.join(handles)}"


def _others(gpu: Gpu, machine: Machine) -> list[Gpu]:
    return [other for other in machine.gpus if other != gpu and other.target.vendor == gpu.target.vendor]


def _override(gpu: Gpu, machine: Machine, company: Company) -> Iterator[str]:
    real = gpu.real or gpu.target
    stand_in = facts(real).passes_for
    if not stand_in or not company.works(in_same_mode(stand_in, real.features), machine):
        return
    setting = f"{OVERRIDE}={dotted(catalog.processor(stand_in).version)}"
    # The override applies to every GPU that the runtime sees.
    if gpu.handles and _others(gpu, machine):
        setting += f" with HIP_VISIBLE_DEVICES={','.join(gpu.handles)}"
    yield f"This is unsupported, but {real.processor} has the instructions of {stand_in}: {setting}"
