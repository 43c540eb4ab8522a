"""AMD's share of the C headers."""

from collections.abc import Mapping, Sequence
from typing import Any

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor
from offloadarch.core.headers import CONTINUED, HeaderSections, define, is_one_of

_DEVICE_PASSES = """\
#elif defined(__amdgcn_processor__)
#  define OFFLOADARCH_DEVICE 1
#  if OFFLOADARCH_DETAIL_BUILTIN(__builtin_amdgcn_ballot_w32)
#    define OFFLOADARCH_WAVE_SIZE 32
#  elif defined(__clang_major__) && __clang_major__ < 17
/* These may lack that builtin. Later ones warn at the mere mention of this macro. */
#    ifdef __AMDGCN_WAVEFRONT_SIZE
#      define OFFLOADARCH_WAVE_SIZE __AMDGCN_WAVEFRONT_SIZE
#    endif
#  else
#    define OFFLOADARCH_WAVE_SIZE 64
#  endif
/* HIP's host pass defines __AMDGCN__ and __SPIRV__ too. */
#elif defined(__SPIRV__) && (defined(__HIP_DEVICE_COMPILE__) || !defined(__HIP__))
#  define OFFLOADARCH_DEVICE 1 /* the wave size is not known until load */"""

_OWN_MACROS = """\
#if defined(__gfx906__) && defined(OFFLOADARCH_DETAIL_LIBRARY_LACKS_DEFAULT)
#  warning "offloadarch: this is compiled for gfx906, the compiler's default, but links a library with no code for it. \
Build for the library's list: its OFFLOADARCH_TARGETS property, or offloadarch_targets in its .pc file."
#endif

/* The major version. Before clang 15 there is no family macro. */
{major}

/* Generations, for tuning only: gfx1250 is CDNA 5 and has no MFMA. A generic has its oldest member's. */
{cdna}

{rdna}"""

# The first function reads the whole register of the first field. The second packs all the fields side by side.
_HW_ID = """\
#elif {condition}
#  define OFFLOADARCH_HAS_HW_ID 1
OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_hw_id(void) {{
  return {whole}; /* {register} */
}}
OFFLOADARCH_DETAIL_FUNCTION unsigned offloadarch_unit_id(void) {{
  return 0u
{packed};
}}
"""
# One part of a compute unit's place on the chip, the register or message that has it, and its highest and lowest bit.
_RegisterBits = tuple[str, str, int, int]


class AmdSections(HeaderSections):
    own_compiler = "defined(__HIP__)"
    name_prefix = "amdgcn-amd-amdhsa--"

    def device_passes(self, processors: Sequence[Processor]) -> str:
        return _DEVICE_PASSES

    def is_known(self, processors: Sequence[Processor]) -> str:
        return f"{is_one_of(processors)} ||{CONTINUED}(OFFLOADARCH_DEVICE && defined(__SPIRV__) && defined(__AMDGCN__))"

    def own_macros(self, processors: Sequence[Processor]) -> str:
        majors, cdna, rdna = (
            _conditions(processors, numbers) for numbers in zip(*map(self.generations, processors), strict=True)
        )
        majors = {major: f"defined(__GFX{major}__) ||{CONTINUED}{condition}" for major, condition in majors.items()}
        return _OWN_MACROS.format(
            major=define("GFX_MAJOR", majors), cdna=define("CDNA_VERSION", cdna), rdna=define("RDNA_VERSION", rdna)
        )

    def hw_id(self, processors: Sequence[Processor]) -> str:
        """These layouts were checked by disassembly, not on a GPU."""
        data = catalog.load("hw_id", "amd")
        return "\n".join(
            _hw_id_branch([each for each in processors if each.hw_id == layout], fields, data)
            for layout, fields in data["layouts"].items()
        )

    def generations(self, processor: Processor) -> tuple[int, int, int]:
        major = processor.version[0] if processor.version else 0
        return major, catalog.generation(processor, "cdna"), catalog.generation(processor, "rdna")

    def at_wave64(self, processor: Processor) -> Processor:
        if processor.is_portable:
            return processor
        held = (each for each in catalog.own_capabilities()["amd"].values() if each.name in processor.capabilities)
        stated = (each.name for each in held if not each.any_of and each.needs_wave != 32)
        return catalog.with_implied(processor._replace(wave=64), stated)


def _conditions(processors: Sequence[Processor], numbers: Sequence[int]) -> dict[int, str]:
    """Given a number for each processor, return the condition for each number but 0."""
    pairs = list(zip(processors, numbers, strict=True))
    return {
        wanted: is_one_of(each for each, number in pairs if number == wanted) for wanted in sorted({*numbers} - {0})
    }


def _hw_id_branch(processors: Sequence[Processor], fields: Sequence[_RegisterBits], data: Mapping[str, Any]) -> str:
    def read(source: str, high: int, low: int) -> str:
        width = high - low + 1
        if source in data["messages"]:
            return f"(__builtin_amdgcn_s_sendmsg_rtn({data['messages'][source]}) >> {low} & {(1 << width) - 1:#x}u)"
        return f"__builtin_amdgcn_s_getreg({width - 1} << 11 | {low} << 6 | {data['registers'][source]})"

    terms, shift = [], 0
    for part, source, high, low in fields:
        terms.append(f"      | {read(source, high, low)} << {shift} /* {part}: {source} {high}:{low} */")
        shift += high - low + 1
    register = fields[0][1]
    whole, packed = read(register, 31, 0), "\n".join(terms)
    return _HW_ID.format(condition=is_one_of(processors), register=register, whole=whole, packed=packed)


PART = AmdSections()
