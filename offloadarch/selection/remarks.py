"""Notes on a finished list: what is valid in it, and yet may surprise."""

from collections.abc import Iterator, Sequence

from offloadarch.core import catalog
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import TargetId, facts
from offloadarch.support.notes import Note


def remarks_on(targets: Sequence[TargetId]) -> Iterator[Note]:
    generics = [target for target in targets if target.is_generic]
    for target in targets:
        if generics:
            from offloadarch.selection import folding

            yield from folding.ambiguities(target, generics)
        processor = facts(target)
        if processor.name not in catalog.entries():
            reason = f"{target} is not in the catalog, so it counts as having no capability."
            yield Note("unknown-target", str(target), reason)
        elif processor.successor and processor.releases.llvm.end:
            reason = f"{target} is retired: LLVM {dotted(processor.releases.llvm.end)} removed it."
            yield Note("retired", str(target), reason, f"Its successor is {processor.successor}.")
