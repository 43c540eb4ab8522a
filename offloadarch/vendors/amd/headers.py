"""AMD's share of the C headers."""

from collections.abc import Sequence
from typing import NamedTuple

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


class BitField(NamedTuple):
    """The bits of a hardware register that give one part of a compute unit's place on the chip."""

    part: str
    source: str
    number: int
    # Whether the value is asked for with s_sendmsg_rtn, and not read with s_getreg.
    is_message: bool
    high: int
    low: int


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
        numbers = data["registers"] | data["messages"]
        branches = []
        for layout, rows in data["layouts"].items():
            fields = [
                BitField(part, source, numbers[source], source in data["messages"], high, low)
                for part, source, high, low in rows
            ]
            branches.append(_hw_id_branch([each for each in processors if each.hw_id == layout], fields))
        return "\n".join(branches)

    def generations(self, processor: Processor) -> tuple[int, int, int]:
        major = processor.version[0] if processor.version else 0
        return major, catalog.generation(processor, "cdna"), catalog.generation(processor, "rdna")

    def at_wave64(self, processor: Processor) -> Processor:
        if processor.is_portable:
            return processor
        held = (each for each in catalog.capabilities().values() if each.name in processor.capabilities)
        stated = (each.name for each in held if not each.any_of and not each.wave and each.needs_wave != 32)
        return processor._replace(wave=64, capabilities=catalog.with_implied(tuple(stated), 64))


def _conditions(processors: Sequence[Processor], numbers: Sequence[int]) -> dict[int, str]:
    """Given a number for each processor, return the condition for each number but 0."""
    pairs = list(zip(processors, numbers, strict=True))
    return {
        wanted: is_one_of(each for each, number in pairs if number == wanted) for wanted in sorted({*numbers} - {0})
    }


def _hw_id_branch(processors: Sequence[Processor], fields: Sequence[BitField]) -> str:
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
        f"#elif {is_one_of(processors)}",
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
    width = field.high - field.low + 1
    if field.is_message:
        return f"(__builtin_amdgcn_s_sendmsg_rtn({field.number}) >> {field.low} & {(1 << width) - 1:#x}u)"
    return f"__builtin_amdgcn_s_getreg({width - 1} << 11 | {field.low} << 6 | {field.number})"


PART = AmdSections()
