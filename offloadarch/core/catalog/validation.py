"""Checks what must hold between the catalog's entries. schema.json says what each entry may hold by itself."""

from collections import defaultdict
from collections.abc import Iterator

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor
from offloadarch.core.vendor import Name, naming, vendor_of
from offloadarch.support.wording import listed


def problems() -> list[str]:
    """Return a phrase for each contradiction in the catalog, with the user's overlay."""
    found = []
    for processor in catalog.processors().values():
        for check in (_check_name, _check_references, _check_override, _check_generic):
            found += [f"{processor.name}: {problem}" for problem in check(processor)]
    for family, (_, members) in catalog.foreign_families().items():
        found += [f"{family}: there is no processor {name}" for name in members if name not in catalog.entries()]
    return found + _shared_identifiers()


def _check_name(processor: Processor) -> Iterator[str]:
    vendor = naming(processor.name)
    if vendor.read_name(processor.name) != Name(processor.name):
        yield "this is not a processor's name"
    if processor.kind not in vendor.kinds or processor.is_concrete != vendor.is_a_chip(processor.name):
        yield f"its kind, {processor.kind}, does not go with its name"


def _check_references(processor: Processor) -> Iterator[str]:
    for key in ("generic", "successor", "family", "renamed", "passes_for"):
        name = getattr(processor, key)
        if name and name not in catalog.entries():
            yield f"its {key}, {name}, is not in the catalog"
    for name in sorted(processor.capabilities - set(catalog.capabilities())):
        yield f"there is no capability {name}"
    layouts = catalog.of_vendors("hw_id").get(processor.vendor, {}).get("layouts", ()) if processor.hw_id else ()
    if processor.hw_id and processor.hw_id not in layouts:
        yield f"there is no hw_id layout {processor.hw_id}"


def _check_override(processor: Processor) -> Iterator[str]:
    """A processor can pass for another only if it has all of the other's instructions."""
    if not processor.passes_for:
        return
    other = catalog.processor(processor.passes_for)
    has_everything = {*other.capabilities, *other.extras} <= {*processor.capabilities, *processor.extras}
    if other.generic != processor.generic or not has_everything:
        yield f"it can't pass for {other.name}"


def _check_generic(processor: Processor) -> Iterator[str]:
    """A generic needs members, and each member must have all that its generic has."""
    if processor.kind == "generic" and not catalog.members(processor.name):
        yield "it has no member"
    generic = catalog.processors().get(processor.generic or "")
    if generic is None:
        return
    if generic.kind != "generic":
        yield f"{generic.name} is not a generic target"
    for name in sorted({*generic.capabilities, *generic.selectable} - {*processor.capabilities, *processor.selectable}):
        yield f"it lacks {name}, which {generic.name} has"
    if generic.hw_id != processor.hw_id:
        yield f"its hw_id is not that of {generic.name}"


def _shared_identifiers() -> list[str]:
    """An ELF machine number, a hardware block version and a PCI ID must each lead to one processor."""
    owners = defaultdict(list)
    for name, entry in catalog.entries().items():
        pci_ids = " ".join(entry.get("pci", {}).values()).split()
        for kind, values in (("mach", [entry.get("mach")]), ("gc", entry.get("gc", ())), ("pci", pci_ids)):
            for value in filter(None, values):
                owners[vendor_of(name), kind, value].append(name)
    return [f"{listed(names)} share the {kind} {value}" for (_, kind, value), names in owners.items() if names[1:]]
