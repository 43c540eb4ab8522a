"""Reads the items of a selection that name one GPU in several words, such as "NVIDIA H100 80GB HBM3"."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.core.catalog import products
from offloadarch.core.target_id import TargetId, read_features, read_target
from offloadarch.core.vendor import vendor_of
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed, quoted


class Product(NamedTuple):
    target: TargetId
    # The catalog's name for the product, if it is known.
    title: str | None = None
    notes: tuple[Note, ...] = ()


def read(words: Sequence[str], unknown: Collection[str]) -> Product | None:
    """Return the GPU that all these words name together, or None. `unknown` has the words that are no items."""
    typed = " ".join(words).strip("\"'")
    text = typed.lower().removeprefix("no-")
    stated = _stated_id(words[-1])
    if stated and len(words) > 1:
        return _with_stated_id(typed, text.rpartition(" ")[0], stated, set(words[1:-1]) <= set(unknown))
    if any(_stated_id(word) for word in words):
        return None
    name, *settings = text.split(":")
    processors = products.named(name)
    if not processors or any(" " in setting for setting in settings):
        return None
    target = _only_target(typed, processors, read_features(name, settings))
    return Product(target, processors[target.processor])


def lspci_lines(selection: str) -> Iterator[re.Match[str]]:
    from offloadarch.core.machines.reports import lspci

    for line in re.finditer(lspci.line_pattern(), selection):
        if "[" in line[0] or "Corporation" in line[0]:
            yield line


def read_lspci_line(line: re.Match[str]) -> Product:
    from offloadarch.core.machines.reports import lspci
    from offloadarch.selection import advice

    typed = line[0].strip()
    processors = lspci.processors(line["chip"], line["names"], line["pci_id"])
    if not processors:
        raise advice.not_a_product(typed)
    return Product(_only_target(typed, processors, {}), lspci.product(line["names"], line["pci_id"]))


def _stated_id(word: str) -> TargetId | None:
    """Return the ID in a word such as "(gfx1151)", which PyTorch prints after a GPU's name."""
    text = word.strip("\"'").lower()
    if text.startswith("(") and text.endswith(")") and vendor_of(text[1:-1]):
        return read_target(text[1:-1])
    return None


def _with_stated_id(typed: str, name: str, target: TargetId, holds_no_item: bool) -> Product | None:
    """Take the ID, whatever the name before it is, so long as it is a name and not a list of other items."""
    processors = products.named(name)
    if not processors:
        is_a_name = holds_no_item and products.is_a_brand(name.split()[0])
        return Product(target) if is_a_name else None
    if target.processor in processors:
        return Product(target, processors[target.processor])
    reason = f"{quoted(typed)} counts as {target}, though that product is {listed(sorted(processors))}."
    return Product(target, notes=(Note("conflict", typed, reason),))


def _only_target(typed: str, processors: Collection[str], features: Mapping[str, bool]) -> TargetId:
    if len(processors) > 1:
        reason = f"{quoted(typed)} covers several processors: {listed(sorted(processors))}."
        raise failure("bad-selection", typed, reason, "Name the one that you have, which native finds, or all of them.")
    (processor,) = processors
    return TargetId(processor=processor, features=features)
