"""The generated sections of the headers for device code: <offloadarch/arch.h> and <offloadarch/hwid.h>."""

from collections.abc import Sequence

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Capability, Processor
from offloadarch.core.headers import CONTINUED, any_of, define, header_sections, is_one_of

# The wave size of a host pass whose list has none, or several. It only lets kernel bodies parse.
_STAND_IN_WAVE_SIZE = 64


def sections() -> dict[str, str]:
    """Return the text for each marker of arch.h.in and hwid.h.in."""
    everything = list(catalog.processors().values())
    shares = [
        (own, [each for each in everything if each.vendor == vendor]) for vendor, own in header_sections().items()
    ]
    return {
        "DEVICE_PASSES": "\n".join(own.device_passes(processors) for own, processors in shares),
        "HOST_WAVE_SIZE": host_wave_size(everything),
        "KNOWN": define("KNOWN", {1: f" ||{CONTINUED}".join(own.is_known(processors) for own, processors in shares)}),
        "GENERIC": define("GENERIC", {1: is_one_of(catalog.generics())}),
        "OWN_MACROS": "\n\n".join(filter(None, (own.own_macros(processors) for own, processors in shares))),
        "CAPABILITIES": "\n\n".join(map(_define_capability, _capabilities_in_order())),
        "HW_ID": "\n".join(own.hw_id(processors) for own, processors in shares),
    }


def host_wave_size(processors: Sequence[Processor]) -> str:
    """Return the lines that define the wave size of a host pass, for a list with these processors.

    A vendor's own compiler looks at that vendor's part of the list, and any other compiler at all of it.
    """
    sections = header_sections()
    parts = [(own.own_compiler, [each for each in processors if each.vendor == name]) for name, own in sections.items()]
    lines: list[str] = []
    for condition, part in [*parts, ("1", processors)]:
        at_wave64 = [sections[each.vendor].at_wave64(each) for each in part]
        for flag, built in ((" && defined(OFFLOADARCH_WAVE64)", at_wave64), ("", part)):
            sizes = {each.wave for each in built}
            size = sizes.pop() if len(sizes) == 1 else None
            lines.append(f"{'#elif' if lines else '#if'} ({condition}){flag}")
            lines.append(f"#  define OFFLOADARCH_DETAIL_HOST_WAVE_SIZE {size or _STAND_IN_WAVE_SIZE}")
    return "\n".join([*lines, "#endif"])


def _capabilities_in_order() -> list[Capability]:
    """Return the capabilities so that each macro is defined before another one uses it.

    The wave sizes come first, and those that stand for any of several others come last.
    """
    return sorted(catalog.capabilities().values(), key=lambda each: (not each.wave, bool(each.any_of)))


def _define_capability(capability: Capability) -> str:
    summary = f"{capability.wave} lanes a wave in this pass" if capability.wave else capability.summary
    return f"/* {summary} */\n" + define(f"HAS_{capability.name.upper()}", {1: _has(capability)})


def _has(capability: Capability) -> str:
    """Return the condition under which the target of a compiler pass has the capability."""
    if capability.any_of:
        return any_of(f"OFFLOADARCH_HAS_{name.upper()}" for name in capability.any_of)
    if capability.wave:
        return f"OFFLOADARCH_DEVICE && defined(OFFLOADARCH_WAVE_SIZE) && OFFLOADARCH_WAVE_SIZE == {capability.wave}"
    capable = is_one_of(processor for processor in catalog.with_macros() if processor.has(capability.name))
    condition = f"({capable}) &&{CONTINUED}OFFLOADARCH_DETAIL_BUILTIN({capability.builtin})"
    if capability.needs_wave:
        condition += f" && OFFLOADARCH_HAS_WAVE{capability.needs_wave}"
    return condition
