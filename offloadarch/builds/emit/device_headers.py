"""The generated sections of the headers for device code: <offloadarch/arch.h> and <offloadarch/hwid.h>."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Capability, Processor
from offloadarch.vendors.amd.hw_id import BitField, layouts

_TERMS_PER_LINE = 4
_CONTINUED = " \\\n    "


def arch_sections() -> dict[str, str]:
    """Return the text for each marker of arch.h.in."""
    cuda_versions = [processor.version for processor in catalog.processors().values() if processor.vendor == "nvidia"]
    majors = {
        major: f"defined(__GFX{major}__) ||{_CONTINUED}{condition}"
        for major, condition in _conditions_by_number(lambda processor: processor.version[0]).items()
    }
    return {
        "KNOWN_AMD": _is_one_of(catalog.with_macros()),
        "KNOWN_NVIDIA": _any_of(f"__CUDA_ARCH__ == {major}{minor}0" for major, minor in cuda_versions),
        "GENERIC": _define("GENERIC", {1: _is_one_of(catalog.generics())}),
        "GFX_MAJOR": _define("GFX_MAJOR", majors),
        "CDNA_VERSION": _define("CDNA_VERSION", _generations("cdna")),
        "RDNA_VERSION": _define("RDNA_VERSION", _generations("rdna")),
        "CAPABILITIES": "\n\n".join(map(_define_capability, _capabilities_in_order())),
    }


def hw_id_sections() -> dict[str, str]:
    """Return the text for each marker of hwid.h.in."""
    branches = [_hw_id_branch(name, fields) for name, fields in layouts().items()]
    return {"LAYOUTS": "\n".join(branches)}


def _any_of(conditions: Iterable[str]) -> str:
    """Return the preprocessor conditions joined with ||, a few to a line."""
    terms = list(conditions)
    lines = [" || ".join(terms[start : start + _TERMS_PER_LINE]) for start in range(0, len(terms), _TERMS_PER_LINE)]
    return f" ||{_CONTINUED}".join(lines) or "0"


def _is_one_of(processors: Iterable[Processor]) -> str:
    return _any_of(f"defined({processor.macro})" for processor in processors)


def _define(macro: str, conditions: Mapping[int, str]) -> str:
    """Return an #if chain that gives the macro the first value whose condition holds, or else 0."""
    lines: list[str] = []
    for value, condition in conditions.items():
        directive = "#elif" if lines else "#if"
        lines += [f"{directive} {condition}", f"#  define OFFLOADARCH_{macro} {value}"]
    lines += ["#else", f"#  define OFFLOADARCH_{macro} 0", "#endif"]
    return "\n".join(lines)


def _conditions_by_number(number_of: Callable[[Processor], int]) -> dict[int, str]:
    """Group AMD's processors by a number of theirs, and return the condition for each number but 0."""
    groups: dict[int, list[Processor]] = defaultdict(list)
    for processor in catalog.with_macros():
        groups[number_of(processor)].append(processor)
    return {number: _is_one_of(groups[number]) for number in sorted(groups) if number != 0}


def _generations(line: str) -> dict[int, str]:
    return _conditions_by_number(lambda processor: catalog.generation(processor, line))


def _capabilities_in_order() -> list[Capability]:
    """Return the capabilities so that each macro is defined before another one uses it.

    The wave sizes come first, and those that stand for any of several others come last.
    """
    return sorted(catalog.capabilities().values(), key=lambda each: (not each.wave, bool(each.any_of)))


def _define_capability(capability: Capability) -> str:
    summary = f"{capability.wave} lanes a wave in this pass" if capability.wave else capability.summary
    return f"/* {summary} */\n" + _define(f"HAS_{capability.name.upper()}", {1: _has(capability)})


def _has(capability: Capability) -> str:
    """Return the condition under which the target of a compiler pass has the capability."""
    if capability.any_of:
        return _any_of(f"OFFLOADARCH_HAS_{name.upper()}" for name in capability.any_of)
    if capability.wave:
        return f"OFFLOADARCH_DEVICE && defined(OFFLOADARCH_WAVE_SIZE) && OFFLOADARCH_WAVE_SIZE == {capability.wave}"
    capable = _is_one_of(processor for processor in catalog.with_macros() if processor.has(capability.name))
    condition = f"({capable}) &&{_CONTINUED}OFFLOADARCH_DETAIL_BUILTIN({capability.builtin})"
    if capability.needs_wave:
        condition += f" && OFFLOADARCH_HAS_WAVE{capability.needs_wave}"
    return condition


def _hw_id_branch(layout: str, fields: Sequence[BitField]) -> str:
    """Return the #elif branch for the processors that share one layout of the hardware ID.

    offloadarch_hw_id() reads the whole register of the first field. offloadarch_unit_id() packs all the fields
    side by side.
    """
    terms = []
    shift = 0
    for field in fields:
        terms.append(f"      | {_read(field)} << {shift} /* {field.part}: {field.source} {field.high}:{field.low} */")
        shift += field.high - field.low + 1
    whole_register = fields[0]._replace(high=31, low=0)
    lines = [
        f"#elif {_is_one_of(processor for processor in catalog.with_macros() if processor.hw_id == layout)}",
        "#  define OFFLOADARCH_HAS_HW_ID 1",
        "OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_hw_id(void) {",
        f"  return {_read(whole_register)}; /* {whole_register.source} */",
        "}",
        "OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_unit_id(void) {",
        "  return 0u",
        "\n".join(terms) + ";",
        "}\n",
    ]
    return "\n".join(lines)


def _read(field: BitField) -> str:
    """Return the C expression that reads the field."""
    source = "MESSAGE" if field.is_message else "REGISTER"
    return f"OFFLOADARCH_DETAIL_{source}({field.number}, {field.high}, {field.low})"
