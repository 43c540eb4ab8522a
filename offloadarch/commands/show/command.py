"""The `show` command: says what the catalog knows about a name, or lists all its targets."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from offloadarch.commands.resolve.command import resolve
from offloadarch.core import catalog, groups
from offloadarch.core.catalog import products
from offloadarch.core.catalog import releases as toolkits
from offloadarch.core.catalog.model import Processor
from offloadarch.core.rules import rules
from offloadarch.core.target_id import TargetId, facts, fault, has, releases
from offloadarch.core.vendor import features as all_features
from offloadarch.core.vendor import vendors
from offloadarch.selection.items import Item, parse
from offloadarch.selection.request import Request, joined
from offloadarch.support.wording import listed


class Paragraph(NamedTuple):
    """A heading, and facts by their labels."""

    heading: str
    facts: Mapping[str, object] = {}


def overview() -> list[Processor]:
    """Return every processor, with those that a reader most likely looks for first, and the newest first among them."""
    current = {name for toolkit in toolkits.titles() for name in toolkits.known(toolkit)[-1].supported}

    def section(processor: Processor) -> int:
        if processor.products:
            return 0 if processor.name in current else 1
        return 3 if processor.is_concrete else 2

    newest_first = sorted(catalog.processors().values(), key=lambda processor: processor.version, reverse=True)
    return sorted(newest_first, key=lambda processor: (section(processor), processor.vendor))


def explain(name: str) -> Iterator[Paragraph]:
    """Yield the paragraphs for a capability, or for anything that may stand in a selection."""
    word = name.lower()
    if word in catalog.capabilities() or word in all_features():
        yield _capability(word)
        return
    # A selection refuses "Radeon 840M" because it covers two processors. As one word, it shows both.
    if " " in word and products.key(word) in products.by_key():
        name = products.key(word)
    for item in parse(joined([name])):
        yield from _explain_item(item)


def _capability(name: str) -> Paragraph:
    summary = f"{name} is selectable in the ID" if name in all_features() else catalog.capabilities()[name].summary
    return Paragraph(f"{name}: a capability: {summary}", {"targets": listed(having(name))})


def having(capability: str) -> Iterator[TargetId]:
    """Yield each processor that has a capability. Where only some of its forms do, yield those."""
    for processor in catalog.processors().values():
        plain = TargetId(processor=processor.name)
        forms = [plain] if has(plain, capability) else rules(processor).forms(processor)
        yield from (form for form in forms if has(form, capability) and not form.ptx)


def _explain_item(item: Item) -> Iterator[Paragraph]:
    if item.negated:
        removed = item.text[len("no-") :]
        yield Paragraph(f"{item.text}: removes {removed}, wherever it stands")
        if item.name != "generic":
            yield from explain(removed)
    elif item.is_group or not item.targets:
        yield Paragraph(f"{item.text}: {_kind_of_group(item)}", {"targets": listed(_targets(item))})
    else:
        titles = dict(item.products)
        for target in _targets(item):
            if target.processor in titles:
                yield Paragraph(f"{titles[target.processor]} is {target.processor}.")
            yield _target(target)


def _kind_of_group(item: Item) -> str:
    group = groups.by_name().get(item.name or "")
    if group:
        return group.summary
    if item.path:
        return "the targets in a file"
    return "the GPUs here" if item.name == "native" else "a group"


def _targets(item: Item) -> list[TargetId]:
    """Return an item's targets. The resolver is asked only where it must be, as it drops those too old to build."""
    group = groups.by_name().get(item.name or "")
    targets = [TargetId(processor=name) for name in group.brings] if group else list(item.targets)
    are_valid = all(target.processor in catalog.processors() and not fault(target) for target in targets)
    if targets and are_valid and not item.features:
        return targets
    return list(resolve(Request(item.text, allow_empty=True)).targets)


def _target(target: TargetId) -> Paragraph:
    processor = facts(target)
    if processor.name not in catalog.processors():
        return Paragraph(f"{target}: not in the catalog")
    known = {
        "aliases": listed(processor.aliases),
        "products": listed(processor.products),
        "LLVM": releases(target).llvm if releases(target).llvm.first else None,
        "successor": processor.successor,
        "wave size": processor.wave,
        "capabilities": listed(name for name in catalog.capabilities() if has(target, name)),
        **rules(target).describe(target),
    }
    return Paragraph(f"{target}: {_summary(target)}", {label: value for label, value in known.items() if value})


def _summary(target: TargetId) -> str:
    processor = facts(target)
    if target.is_generic:
        return "a generic target"
    if not processor.is_concrete:
        return f"SPIR-V, which the runtime compiles at load for any {vendors()[target.vendor].title} GPU"
    summary = listed(filter(None, [processor.architecture, processor.kind]))
    return f"{summary}, PTX" if target.ptx else summary
