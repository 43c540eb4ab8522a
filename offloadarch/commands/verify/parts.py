"""Parts: the narrower lists that a project builds some of its kernels for, and what they leave in a linked file."""

from collections.abc import Collection, Sequence

from offloadarch.core.loading import modes
from offloadarch.core.rules import clash
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.judge import inspection
from offloadarch.judge.library import Library

Part = Sequence[TargetId]


def is_part_of(whole: Sequence[TargetId], part: Part) -> bool:
    """Return whether a narrower list is only for GPUs of the whole one, so that its code is there on purpose."""
    gpus = [mode for device in inspection.machine_for(whole).devices for mode in modes(device.target_id)]
    # A kernel that is built as "8.0+PTX" has its cubin too, even if the GPUs load only the PTX.
    needed = {code.processor for code in part if code in whole or any(code.loads_on(gpu) for gpu in gpus)}
    return all(code.processor in needed for code in part)


def without_parts(libraries: Sequence[Library], whole: Sequence[TargetId], parts: Sequence[Part]) -> list[Library]:
    """Return the libraries without the units that hold exactly one of the narrower lists."""
    kept = []
    for library in libraries:
        vendor = library.vendor or ""
        narrower = {frozenset(of_vendor(part, vendor)) for part in parts} - {frozenset(of_vendor(whole, vendor))}
        units = tuple(unit for unit in library.units if unit.targets not in narrower)
        if library.unread or any(unit.must_load for unit in units):
            kept.append(library.but(units=units))
    return kept


def expected_with_parts(
    whole: Sequence[TargetId], parts: Sequence[Part], held: Collection[TargetId], compiled: Collection[TargetId]
) -> list[TargetId]:
    """Return the list that the other units must hold. A link of relocatable code mixes the parts into them.

    `held` is what those units have. `compiled` is what the target's own sources were compiled for, if that is known.
    """
    from_parts = {target for part in parts for target in part if target in held}
    vendors_compiled = {target.vendor for target in compiled}

    def may_be_absent(target: TargetId) -> bool:
        if any(clash(target, form) for form in from_parts):
            return True  # the link takes sm_90 code into its image for sm_90a
        # PTX is not linked, so the check of each source's object answers for it.
        return target.vendor in vendors_compiled and (target.ptx or target not in compiled)

    return sorted(from_parts | {target for target in whole if target in held or not may_be_absent(target)})
