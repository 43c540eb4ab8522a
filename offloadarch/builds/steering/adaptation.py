"""Finds the nearest list that a tool can take. That list loads on every GPU that the user's list loads on."""

from collections.abc import Collection, Sequence

from offloadarch.core import catalog
from offloadarch.core.catalog.tools import Dialect, Tool
from offloadarch.core.target_id import TargetId, bare
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.vendor import SPIRV
from offloadarch.vendors.nvidia import rules as nvidia


def adapt(targets: Sequence[TargetId], tool: Tool, dialect: Dialect) -> list[TargetId]:
    """Return what the tool will build when it is asked for these targets, or raise an error if a GPU would be lost.

    The targets are all of one vendor. Generics that the tool can't take have been expanded already.
    """
    if TargetId(processor=SPIRV) in targets and "spirv" not in dialect.takes:
        raise refusal(tool, f"takes no {SPIRV}", "Name the processors instead.")
    adapted = {_nearest_known(target, dialect) for target in _with_known_features(targets, dialect)}
    _check_processors(adapted, tool, dialect)
    adapted = _with_tools_ptx(_specialised(adapted, dialect), dialect)
    lost = lost_gpus(targets, adapted)
    if lost:
        reason = f"can't be given that PTX, and would not load on {listed(lost)}"
        raise refusal(tool, reason, "Name those GPUs instead of the PTX.")
    return sorted(adapted)


def difference(asked: Sequence[TargetId], adapted: Sequence[TargetId]) -> str:
    """Return what a tool gets, as the end of a sentence: "sm_80 in place of sm_89"."""
    gone = [target for target in asked if target not in adapted]
    new = [target for target in adapted if target not in asked]
    if gone and new:
        return f"{listed(new)} in place of {listed(gone)}"
    if new:
        return f"{listed(new)} as well"
    return f"no {listed(gone)} of its own, as the rest covers it"


def refusal(tool: Tool, reason: str, fix: str) -> OffloadArchError:
    """Return the error that the tool can't take the list. `reason` continues a sentence that starts with its name."""
    return failure("unsupported", tool.name, f"{tool.name} {reason}.", fix)


def _with_known_features(targets: Sequence[TargetId], dialect: Dialect) -> Sequence[TargetId]:
    """Return the targets without the features that the tool can't take.

    All IDs of such a processor lose theirs, because gfx90a and gfx90a:xnack+ can't be in one list.
    """
    if "features" in dialect.takes:
        return targets
    stripped = {target.processor for target in targets if target.features and str(target) not in dialect.takes}
    return [bare(target) if target.processor in stripped else target for target in targets]


def _nearest_known(target: TargetId, dialect: Dialect) -> TargetId:
    """Return the target without a suffix that the tool lacks.

    If the tool does not know the processor, return the newest one that it knows and whose code loads there.
    """
    if target.suffix and target.suffix not in dialect.takes:
        target = _with_suffix(target, "")
    if not dialect.only or target.processor in dialect.only:
        return target
    known = (TargetId(processor=name, ptx=target.ptx) for name in dialect.only)
    return max((code for code in known if code.loads_on(bare(target))), default=target)


def _check_processors(targets: Collection[TargetId], tool: Tool, dialect: Dialect) -> None:
    unknown = {target.processor for target in targets} - set(dialect.only)
    if dialect.only and unknown:
        raise refusal(tool, f"does not build {listed(sorted(unknown))}", f"It knows {listed(dialect.only)}.")
    machine_code = _machine_code(targets)
    if dialect.one and len(machine_code) > 1:
        raise refusal(tool, f"builds for one GPU, and the list has {listed(machine_code)}", "Make a build for each.")


def _machine_code(targets: Collection[TargetId]) -> list[TargetId]:
    """Return the targets in order, with each PTX replaced by its cubin."""
    return sorted({nvidia.cubin(target) for target in targets})


def _specialised(targets: set[TargetId], dialect: Dialect) -> set[TargetId]:
    """Return the targets with a suffix on those that the tool would turn into their "a" form.

    That form is taken where no GPU is lost by it. Otherwise the tool is given the "f" form, which it leaves alone and
    which loads on the whole family: sm_120f keeps the GB10, which sm_120a would lose.
    """
    plain = {target for target in targets if str(target) in dialect.specialises}
    suffixed = {target: _with_suffix(target, "a") for target in plain}
    for target in sorted(plain):
        if lost_gpus([target], {*(targets - plain), *suffixed.values()}):
            suffixed[target] = _with_suffix(target, "f")
    return {*(targets - plain), *suffixed.values()}


def _with_suffix(target: TargetId, suffix: str) -> TargetId:
    return TargetId(processor=target.processor, suffix=suffix, ptx=target.ptx)


def _with_tools_ptx(targets: set[TargetId], dialect: Dialect) -> set[TargetId]:
    """Return the targets with the PTX that the tool really makes."""
    if dialect.ptx == "free":
        return targets
    if dialect.ptx == "once":
        return _with_one_ptx(targets)
    cubins = _machine_code(targets)
    with_ptx = {
        "beside": [cubin for cubin in cubins if nvidia.twin(cubin) in targets],
        "always": cubins,
        "newest": cubins[-1:],
        "never": [],
    }
    return {*cubins, *map(nvidia.twin, with_ptx[dialect.ptx])}


def _with_one_ptx(targets: set[TargetId]) -> set[TargetId]:
    """Return the cubins, the PTX of each "f" cubin, and of the other PTX the one that runs on the most GPUs."""
    cubins = {target for target in targets if not target.ptx}
    of_families = {nvidia.twin(cubin) for cubin in cubins if cubin.suffix == "f"}
    widest_first = sorted(targets - cubins - of_families, key=lambda ptx: (ptx.suffix != "", ptx))
    return {*cubins, *of_families, *widest_first[:1]}


def lost_gpus(asked: Collection[TargetId], adapted: Collection[TargetId]) -> list[TargetId]:
    """Return the GPUs that `asked` loads on and `adapted` does not."""
    dropped = [target for target in asked if target not in adapted]
    return sorted(reached(dropped) - reached(adapted)) if dropped else []


def reached(code: Collection[TargetId]) -> set[TargetId]:
    """Return the known GPUs that this code loads on."""
    return {gpu for target in code for gpu in _gpus() if target.loads_on(gpu)}


@catalog.derived
def _gpus() -> list[TargetId]:
    return [TargetId(processor=processor.name) for processor in catalog.processors().values() if processor.is_concrete]
