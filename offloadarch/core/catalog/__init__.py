"""Every GPU fact, loaded from the JSON files beside this one."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

from offloadarch.core.catalog.model import NEVER, BitField, Capability, Processor, Releases, Window
from offloadarch.support.errors import failure

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_Arguments = ParamSpec("_Arguments")
_CACHES: list[Any] = []


def derived(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Cache a function whose result depends on the catalog, until the user's overlay changes."""
    cached = cache(function)
    _CACHES.append(cached)
    return cast(Callable[_Arguments, _Value], cached)


def forget() -> None:
    """Drop every `derived` result, so that the overlay is read again."""
    for cached in _CACHES:
        cached.cache_clear()


def unique(pairs: Iterable[tuple[_Key, _Value]], what: str) -> dict[_Key, _Value]:
    """Make a dictionary from pairs, and raise an error if a key comes twice. `what` says what the keys are."""
    table: dict[_Key, _Value] = {}
    for key, value in pairs:
        if key in table:
            raise failure("bad-file", key, f"the catalog has the {what} {key} twice.", "Remove or rename one.")
        table[key] = value
    return table


def processor(name: str) -> Processor:
    """Return the facts about a processor. One that the catalog lacks gets a record with no facts."""
    return find(name) or Processor(name)


def find(name: str) -> Processor | None:
    """Return the facts about a processor, or None if the catalog lacks it."""
    return _record(name) if name in _entries() else None


@derived
def processors() -> Mapping[str, Processor]:
    """Return every processor by its name, in the order in which lists are printed."""
    return {each.name: each for each in sorted(map(_record, _entries()), key=_print_order)}


def having(key: str) -> dict[str, Any]:
    """Return the value of one key of the data files, such as "pci", for each processor that has it.

    This spares `detect` the time that it takes to make every processor's record.
    """
    return {name: entry[key] for name, entry in _entries().items() if key in entry}


def overlay_path() -> str | None:
    """Return the absolute path of the user's overlay, if the environment names one."""
    named = os.environ.get("OFFLOADARCH_CATALOG")
    return os.path.abspath(os.path.expanduser(named)) if named else None


def other_name(name: str) -> Processor | None:
    """Return the same chip under its earlier or later name, as CUDA 13 renamed sm_101 to sm_110."""
    later_name = processor(name).renamed
    return next((other for other in processors().values() if other.renamed == name or other.name == later_name), None)


@derived
def gfx_targets() -> tuple[Processor, ...]:
    """Return AMD's real and generic processors, which each have a macro and machine code."""
    return tuple(p for p in processors().values() if p.name.startswith("gfx"))


def generics() -> list[Processor]:
    return [p for p in processors().values() if p.kind == "generic"]


@derived
def members(generic: str) -> tuple[Processor, ...]:
    """Return the processors that a generic target runs on. Any other name has none."""
    return tuple(p for p in processors().values() if p.generic == generic)


def generation(processor: Processor, line: str) -> int:
    """Return a processor's generation in the line "cdna" or "rdna", or 0. A generic has its oldest member's."""
    own_members = members(processor.name)
    oldest = own_members[0] if own_members else processor
    for architecture in oldest.architectures:
        if architecture.startswith(line):
            return int(architecture.removeprefix(line)[0])
    return 0


def at_wave64(names: frozenset[str]) -> frozenset[str]:
    """Return what becomes of these capabilities under -mwavefrontsize64."""
    held = (capability for capability in capabilities().values() if capability.name in names)
    stated = (capability for capability in held if not capability.any_of and not capability.wave)
    return _with_implied(tuple(capability.name for capability in stated if capability.needs_wave != 32), 64)


@derived
def primary_names() -> Mapping[str, str]:
    """Return a table from each processor's name, alias (fiji) or subarchitecture (amdgpu9.06) to its name."""
    names = ((other, p.name) for p in processors().values() for other in (p.name, *p.aliases, p.subarch) if other)
    return unique(names, "name")


@cache
def capabilities() -> Mapping[str, Capability]:
    return unique(((entry["name"], Capability(**frozen(entry))) for entry in load("capabilities")), "capability")


@cache
def foreign_families() -> Mapping[str, tuple[str, list[str]]]:
    """Return other tools' families by name, such as gfx110X-dgpu, each with that tool and its members there."""
    tools = load("families").items()
    return unique(((name, (tool, names)) for tool, families in tools for name, names in families.items()), "family")


@cache
def hw_id_layouts() -> Mapping[str, tuple[BitField, ...]]:
    """Return each layout of the hardware ID by name."""
    data = load("hw_id")
    numbers = data["registers"] | data["messages"]
    return {
        name: tuple(
            BitField(part, source, numbers[source], source in data["messages"], high, low)
            for part, source, high, low in fields
        )
        for name, fields in data["layouts"].items()
    }


def load(name: str) -> Any:
    """Return the content of one of the JSON files beside this module."""
    with open(data_path(name), encoding="utf-8") as file:
        return json.load(file)


def data_path(name: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), f"{name}.json")


def frozen(entry: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of an entry with tuples in place of its lists."""
    return {key: tuple(value) if type(value) is list else value for key, value in entry.items()}


def _print_order(processor: Processor) -> tuple[object, ...]:
    return processor.vendor, processor.kind == "spirv", not processor.is_concrete, processor.version, processor.name


@cache
def _window(*bounds: int | str) -> Window:
    return Window(*(tuple(map(int, str(bound).split("."))) for bound in bounds))


@derived
def _entries() -> Mapping[str, dict[str, Any]]:
    """Return each processor's entry in the data files, with the user's overlay laid over them."""
    entries = [entry for file in ("amd", "generics", "nvidia") for entry in load(file)]
    overlay_file = overlay_path()
    if overlay_file:
        from offloadarch.core.catalog import overlay

        entries = overlay.laid_over(entries, overlay_file, load("schema"))
    return unique(((entry["name"], entry) for entry in entries), "processor")


@derived
def _record(name: str) -> Processor:
    entry = _entries()[name]
    fields = frozen(entry)
    releases = Releases(llvm=_window(*fields.pop("llvm")), cuda=_window(*fields.pop("cuda", ())))
    fields["releases"] = releases
    fields["suffixes"] = {
        suffix: Releases(llvm=_window(first["llvm"]), cuda=Window(_window(first["cuda"]).first, releases.cuda.end))
        for suffix, first in entry.get("suffixes", {}).items()
    }
    for key in entry.keys() & {"rocm", "rocr", "generic_rocm"}:
        fields[key] = NEVER if entry[key] is None else _window(*entry[key])
    if "mach" in entry:
        fields["mach"] = int(entry["mach"], 16)
    fields["capabilities"] = _with_implied(fields.get("capabilities", ()), entry.get("wave"))
    return Processor(**fields)


@cache
def _with_implied(stated: tuple[str, ...], wave: int | None) -> frozenset[str]:
    """Return the stated capabilities, and those that follow from them or from the wave size."""
    found = set(stated)
    for capability in capabilities().values():
        has_its_wave = capability.wave is not None and capability.wave == wave
        if has_its_wave or any(name in stated for name in capability.any_of):
            found.add(capability.name)
    return frozenset(found)
