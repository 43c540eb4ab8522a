"""The rules that give one kernel its verdict, from the records of its two builds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from offloadarch.commands.compare.model import KernelVerdict
from offloadarch.core.catalog.occupancy import Limits
from offloadarch.formats.device.kernels import Kernel, Launch

# Code is padded to this, and a fixed prologue can be nearly as long. In a tiny kernel, that much growth means nothing.
_NEGLIGIBLE_BYTES = 128


class KernelEvidence(NamedTuple):
    """What is known about two builds of a kernel, beyond their records."""

    # Those of the GPU on which both would run, if the catalog has them.
    limits: Limits | None = None
    # For each kind of instruction, such as "matrix": how many the target has, and how many the replacement.
    instructions: Mapping[str, tuple[int, int]] = {}
    source_tells_apart: bool = False
    # Whether the build's list gives the replacement's code to the target's GPUs.
    is_relied_on: bool = False


def needs_evidence(own: Kernel | None, replacement: Kernel | None) -> bool:
    """Return whether the records alone leave it open if the verdict is `close` or `differs`."""
    if own is None or replacement is None:
        return False
    return _launches_alike(own, replacement) and own.digest != replacement.digest


def judge(name: str, own: Kernel | None, replacement: Kernel | None, evidence: KernelEvidence) -> KernelVerdict:
    """Return the verdict on running the replacement's build of a kernel in place of the target's own."""
    if own is None:
        return KernelVerdict(name, "differs", "only the replacement has it", 0)
    if replacement is None:
        return KernelVerdict(name, "unsafe", "the replacement lacks it", own.size)
    if not _launches_alike(own, replacement):
        return KernelVerdict(name, "unsafe", "; ".join(_launch_changes(own.launch, replacement.launch)), own.size)
    if own.digest == replacement.digest:
        return KernelVerdict(name, "same", "", own.size)
    losses = [*_launch_changes(own.launch, replacement.launch), *_losses(own, replacement, evidence)]
    if evidence.source_tells_apart and evidence.is_relied_on:
        return KernelVerdict(name, "unsafe", "; ".join(losses) + ", and the list relies on this pair", own.size)
    if losses:
        return KernelVerdict(name, "differs", "; ".join(losses), own.size)
    return KernelVerdict(name, "close", _change("bytes of code", own.size, replacement.size), own.size)


def _launches_alike(own: Kernel, replacement: Kernel) -> bool:
    """Return whether host code that launches one build of a kernel rightly does so for the other too."""
    if own.host_asks_the_code and replacement.host_asks_the_code:
        return own.launch.arguments == replacement.launch.arguments
    return own.launch == replacement.launch


def _launch_changes(own: Launch, replacement: Launch) -> Iterator[str]:
    if own.block_limit != replacement.block_limit:
        yield _change("block size limit", own.block_limit or "none", replacement.block_limit or "none")
    if own.block_shape != replacement.block_shape:
        yield _change("required block shape", _shape(own.block_shape), _shape(replacement.block_shape))
    if own.cluster_shape != replacement.cluster_shape:
        yield _change("cluster shape", _shape(own.cluster_shape), _shape(replacement.cluster_shape))
    if own.shared_bytes != replacement.shared_bytes:
        yield _change("bytes of shared memory", own.shared_bytes, replacement.shared_bytes)
    if own.arguments != replacement.arguments:
        yield _change("arguments (bytes@offset)", _arguments(own), _arguments(replacement))
    if own.wave_size != replacement.wave_size:
        yield _change("wave size", own.wave_size, replacement.wave_size)


def _losses(own: Kernel, replacement: Kernel, evidence: KernelEvidence) -> Iterator[str]:
    for kind, (before, after) in evidence.instructions.items():
        if after < before:
            yield _change(f"{kind} instructions", before, after)
    if replacement.spilled_registers > own.spilled_registers:
        yield _change("spilled registers", own.spilled_registers, replacement.spilled_registers)
    if replacement.stack_bytes > own.stack_bytes:
        yield _change("bytes of stack", own.stack_bytes, replacement.stack_bytes)
    yield from _fewer_waves(own, replacement, evidence.limits)
    growth = replacement.size - own.size
    if growth * 10 >= own.size and growth > _NEGLIGIBLE_BYTES:
        yield _change("bytes of code", own.size, replacement.size)
    if evidence.source_tells_apart:
        yield "the source tells the two targets apart"


def _fewer_waves(own: Kernel, replacement: Kernel, limits: Limits | None) -> Iterator[str]:
    if limits is None:
        # Without the GPU's limits, any further register may cost a wave.
        if replacement.registers > own.registers:
            yield _change("registers", own.registers, replacement.registers)
        return
    before, after = (
        limits.waves_that_fit(kernel.registers, kernel.scalar_registers, kernel.launch.wave_size)
        for kernel in (own, replacement)
    )
    if after < before:
        yield _change("waves that fit", before, after)


def _change(what: str, own: object, replacement: object) -> str:
    return f"{what} {own} -> {replacement}"


def _shape(sizes: tuple[int, ...]) -> str:
    return "x".join(map(str, sizes)) or "any"


def _arguments(launch: Launch) -> str:
    return " ".join(f"{size}@{offset}" for offset, size in launch.arguments) or "none"
