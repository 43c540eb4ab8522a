"""Finds the processor behind a product's name, as people type it and as tools and schedulers print it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from offloadarch.core import catalog
from offloadarch.core.vendor import vendor_of

# The words at the start of a name that people leave out: a Radeon RX 7900 XTX is also a 7900 XTX.
BRANDS = (
    "amd",
    "nvidia",
    "radeon",
    "instinct",
    "geforce",
    "tesla",
    "quadro",
    "jetson",
    "rx",
    "rtx",
    "gtx",
    "ai",
    "pro",
)
MAX_WORDS = 12
_MAX_CHARACTERS = 200
_MIN_DISTINCTIVE_CHARACTERS = 3

# Other ways to write the same thing, each with the catalog's way. They apply in this order.
_RESPELLINGS = (
    (r"\((tm|r)\)|[\u2122\u00ae]", " "),
    # A virtual GPU is named for its card and its share of it, as in GRID A100D-40C and L40S-48Q.
    (r"^(?:grid[-_ ])?(.*?[0-9]s?)(?:d?x?|xm|l)(?:-[0-9])?[-_][0-9]{1,3}[abcq]$", r"\1"),
    (r"[-_\s]+", " "),
    (r"\b(mobile|with max q design|max q(?! workstation))\b", "laptop"),
    (r"laptop(( /)? laptop)+", "laptop"),
    (r"^ ?(amd|nvidia) ", ""),
    # People and old drivers add a brand that the name lacks, or shorten one: Tesla A100, Radeon 7900 XTX.
    (r"^radeon (?=instinct|firepro|(mi|w)?[0-9])|^tesla (?=[ahl][0-9])", ""),
)
# The words that tell boards of one chip apart, or say how a GPU is shared. Laptop, Ti and M are not among them.
_BOARD_WORDS = r"""(?x) [ ]? \([^()]*\) | [ ] (?:
    [0-9]{1,3}[ ]?gb? | hbm[0-9]e? | pcie | sxm[0-9]? | nvl | oam | mega | dgxs | pg[0-9]{3}[ ][0-9]{2,3}
    | nvl16 | 3e | cnx | fhhl | lc | ac | active | embedded | vf | hf | oem | lhr | lite[ ]hash[ ]rate | rev\.[ ]a
    | dual[ ]slot | ws | sff | 2048sp | graphics | gfx | series | gpu | accelerator | generation | developer[ ]kit
    | (?:(?:max[ ]q[ ])?workstation[ ]|server[ ])?edition
    | mig | [0-9]g[. ][0-9]{1,3}gb | shared
) (?![^ ])"""


def key(name: str) -> str:
    """Return a name in lower case and without separators, as `by_key` has it: rx7900xtx."""
    return "".join(_words(name))


@catalog.derived
def by_key() -> Mapping[str, Mapping[str, str]]:
    """Return every product under each way to shorten its name: radeonrx7900xtx, rx7900xtx and 7900xtx.

    A value maps each processor that has such a product to the product's full name. Most have one entry.
    """
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for processor in catalog.processors().values():
        vendor = processor.vendor
        for title in processor.products:
            for short in _short_names(vendor, title):
                table[short][processor.name] = title
    return dict(table)


def named(name: str) -> Mapping[str, str]:
    """Return the processors that a name stands for, each with the product's full name. An unknown name has none."""
    exact = by_key().get(key(name))
    if exact:
        return exact
    text = _respelled(name)
    if text.startswith("ryzen"):
        from offloadarch.vendors.amd import apus

        found = apus.named(text)
    else:
        found = _ignoring_board_words(text) or _alternatives(text)
    return _of_stated_vendor(found, name)


def resembling(name: str) -> list[tuple[str, str]]:
    """Return the products whose names hold every part of an incomplete name, each with its processor.

    "RTX 6000" gives the Quadro RTX 6000, the RTX A6000, the RTX 6000 Ada and the RTX PRO 6000.
    """
    parts = set(_parts(re.sub(_BOARD_WORDS, "", _respelled(name))))
    if parts <= set(BRANDS) or sum(map(len, parts)) < _MIN_DISTINCTIVE_CHARACTERS:
        return []
    processors = catalog.processors().values()
    return [(title, each.name) for each in processors for title in each.products if parts <= set(_parts(title))]


def starting_with(start: str) -> set[str]:
    """Return the processors that a name may mean if a tool has cut it short, as in "NVIDIA GeForce RTX 40"."""
    text = _respelled(start)
    prefix = key(text)
    longer = {name for short, found in by_key().items() if short.startswith(prefix) for name in found}
    processors = longer.union(named(start))
    # If no product's name goes on so, the cut is in a word for the board, such as "SXM4" or "Generation".
    whole_words, _, cut_word = text.rpartition(" ")
    if not processors and not "laptop".startswith(cut_word):
        return set(named(whole_words))
    return processors


def cpu_of(name: str) -> str | None:
    """Return the CPU that always comes with a product or a processor: "aarch64" for a GH200, and None for an H100."""
    meant = named(name) or {name.lower(): ""}
    cpus = set()
    for processor_name, title in meant.items():
        processor = catalog.processor(processor_name)
        cpus.add(processor.product_cpus.get(title, processor.cpu))
    return cpus.pop() if len(cpus) == 1 else None


def _words(name: str) -> list[str]:
    return name.lower().replace("-", " ").replace("_", " ").replace("+", " ").split()


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]+", name.lower())


def _short_names(vendor: str, title: str) -> Iterator[str]:
    words = [vendor, *_words(title)]
    for start, word in enumerate(words):
        short = "".join(words[start:])
        # A plain number is a compute capability, and "780M" by itself means the Radeon, not the GeForce.
        is_taken = short.isdecimal() or (vendor == "nvidia" and short.removesuffix("m").isdecimal())
        if not is_taken:
            yield short
        # Later cards have the rest of these names too: an "RTX 6000" need not be the Quadro.
        if word not in BRANDS or short.startswith(("quadrortx", "gtxtitan")):
            break


def _respelled(name: str) -> str:
    text = name[:_MAX_CHARACTERS].lower()
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _of_stated_vendor(found: Mapping[str, str], name: str) -> Mapping[str, str]:
    """Keep only the products of the vendor that a name begins with, if it does: "AMD H200" is no product."""
    stated = key(name)
    if not stated.startswith(("amd", "nvidia")):
        return found
    return {processor: title for processor, title in found.items() if stated.startswith(vendor_of(processor))}


def _ignoring_board_words(text: str) -> Mapping[str, str]:
    """Drop such words one at a time, from the end, as a few do name a chip: RX 6750 GRE 10GB and 12GB differ."""
    while key(text) not in by_key():
        board_words = list(re.finditer(_BOARD_WORDS, text))
        if not board_words:
            return {}
        last = board_words[-1]
        text = text[: last.start()] + text[last.end() :]
    return by_key()[key(text)]


def _alternatives(text: str) -> Mapping[str, str]:
    """Read a name such as "Instinct MI250X/MI250", in which every alternative must be known."""
    alternatives = [_ignoring_board_words(part.strip()) for part in text.split("/")]
    if not all(alternatives):
        return {}
    return {name: title for meant in alternatives for name, title in meant.items()}
