"""Applies the keep rule to the images of a bundle."""

from collections.abc import Iterable

from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.formats.device import readers
from offloadarch.formats.model import Bundle, Image
from offloadarch.formats.rewriting import rewriters

# The formats from which a program or a linker picks, and not the runtime.
_CHOSEN_BY_OTHERS = ("single", "relocatable", "kpack")


def entry_of(image: Image) -> Entry | None:
    """Return an image as the keep rule takes it. The host's entry, and code of a kind that is not known, have none."""
    if image.target is None or not image.size:
        return None
    entry = Entry(image.target, image.needs, image.flaw)
    rewriter = rewriters.by_vendor().get(image.target.vendor)
    return rewriter.entry_of(image, entry) if rewriter else entry


def code_of(bundle: Bundle) -> frozenset[Entry]:
    return frozenset(filter(None, map(entry_of, bundle.images)))


def kept_indexes(bundle: Bundle, rule: KeepRule) -> list[int]:
    """Return which of a bundle's images stay."""
    entries = list(map(entry_of, bundle.images))
    code = frozenset(filter(None, entries))
    if bundle.format in _CHOSEN_BY_OTHERS:
        kept = frozenset(entry for entry in code if rule.may_use(entry.target))
    else:
        kept = rule.kept(code)
    indexes = [index for index, entry in enumerate(entries) if entry is None or entry in kept]
    machine_code = [index for index, entry in enumerate(entries) if entry and not entry.target.ptx]
    if machine_code and set(machine_code).isdisjoint(indexes) and readers.is_stub(bundle):
        # One empty image stays, to show `doctor` that this unit never had a kernel.
        return sorted([*indexes, machine_code[0]])
    return indexes


def spare_bytes(some: Iterable[Bundle], rule: KeepRule) -> int:
    """Return the bytes that the images which need not stay take up."""
    return sum(
        sum(image.stored_size for image in bundle.images)
        - sum(bundle.images[index].stored_size for index in kept_indexes(bundle, rule))
        for bundle in some
    )


def gpus_served(bundle: Bundle, rule: KeepRule) -> set[TargetId]:
    """Return the named GPUs that some of a bundle's code fits."""
    return {gpu for entry in code_of(bundle) for gpu in rule.fitted_by(entry.target)}
