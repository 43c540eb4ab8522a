"""Applies the keep rule to the images of a bundle."""

from collections.abc import Iterable

from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.formats.model import Bundle, Image
from offloadarch.judge import bundles
from offloadarch.vendors.nvidia import rules as nvidia


def entry_of(bundle: Bundle, image: Image) -> Entry | None:
    """Return an image as the load rule takes it. The host's entry, and code of a kind that is not known, have none."""
    if image.target is None or not image.size:
        return None
    code = bundles.code_of(bundle, image, image.target)
    if image.name == "lto":  # like PTX, it can be compiled for later GPUs too
        return Entry(nvidia.twin(code.target), code.needs, code.flaw)
    return Entry(code.target, code.needs, code.flaw)


def code_of(bundle: Bundle) -> frozenset[Entry]:
    return frozenset(filter(None, (entry_of(bundle, image) for image in bundle.images)))


def kept_indexes(bundle: Bundle, rule: KeepRule) -> list[int]:
    """Return which of a bundle's images stay."""
    entries = [entry_of(bundle, image) for image in bundle.images]
    code = frozenset(filter(None, entries))
    if bundle.format in ("bundle", "fatbin"):
        kept = rule.kept(code)
    else:
        kept = frozenset(entry for entry in code if rule.may_use(entry.target))
    indexes = [index for index, entry in enumerate(entries) if entry is None or entry in kept]
    cubins = [index for index, image in enumerate(bundle.images) if image.name == "cubin"]
    if cubins and set(cubins).isdisjoint(indexes) and bundles.is_stub(bundle):
        # One empty cubin stays, to show `doctor` that this unit never had a kernel.
        return sorted([*indexes, cubins[0]])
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
