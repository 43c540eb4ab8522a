"""Names a few of the units that a GPU loads nothing from, so that the user can tell whether they matter."""

import re
from collections.abc import Iterable
from itertools import islice

from offloadarch.commands.doctor.libraries import Library
from offloadarch.commands.doctor.verdicts import Ruling
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import Image

_MOST_NAMES = 3
_MAX_IMAGE_BYTES = 16 << 20
# nvcc builds the names of a file's private symbols from a hash, a length and the source's name.
_SOURCE = re.compile(rb"(?:_INTERNAL_|_GLOBAL__N__)[0-9a-f]{8}_([0-9]{1,3})_(\w+)")
# A cubin has a section for each kernel, and AMD's code object has a descriptor.
_KERNEL = re.compile(rb"\0\.text\.(\w+)\0|\0(\w+)\.kd\0")
_NAME_LENGTH = re.compile(r"L?([0-9]{1,3})")


def for_rulings(rulings: Iterable[Ruling]) -> dict[tuple[Library, object], list[str]]:
    """Return some names for each library and each set of units that it misses."""
    samples = {(each.library, each.fit.missed): each for each in rulings}
    images = {key: _samples(ruling) for key, ruling in samples.items()}
    # In the order of the file, so that a member of a wheel is inflated only once more.
    distinct = {id(image): image for some in images.values() for image in some}
    names = {key: _name(image) for key, image in sorted(distinct.items(), key=lambda pair: pair[1].span)}
    return {key: list(dict.fromkeys(filter(None, (names[id(each)] for each in some)))) for key, some in images.items()}


def _samples(ruling: Ruling) -> list[Image]:
    """Return the smallest image of the first unit of each kind that is missed, the commonest kinds first."""
    library = ruling.library
    kinds = sorted(ruling.fit.missed, key=lambda code: -library.units[code])[:_MOST_NAMES]
    found = []
    for code in kinds:
        targets = {entry.target for entry in code}
        alike = (each for each in library.bundles if {image.target for image in each.images} - {None} == targets)
        for bundle in islice(alike, _MOST_NAMES if len(kinds) == 1 else 1):
            compiled = [image for image in bundle.images if image.target and not image.target.ptx]
            found += sorted(compiled, key=lambda image: image.size)[:1]
    return [image for image in found if image.size <= _MAX_IMAGE_BYTES]


def _name(image: Image) -> str | None:
    try:
        code = image.read()
    except Unreadable:
        return None
    source = _SOURCE.search(code)
    if source:
        stem, _, suffix = source[2][: int(source[1])].decode().rpartition("_")
        return f"{stem}.{suffix}"
    kernel = _KERNEL.search(code)
    return plain_name((kernel[1] or kernel[2]).decode()) if kernel else None


def plain_name(symbol: str) -> str:
    """Return a C++ symbol's name without its arguments: ns::fill for _ZN2ns4fillIfEEvPT_."""
    is_nested = symbol.startswith("_ZN")
    if not symbol.startswith("_Z"):
        return symbol
    parts: list[str] = []
    position = 3 if is_nested else 2
    while is_nested or not parts:
        length = _NAME_LENGTH.match(symbol, position)
        if not length:
            break
        position = length.end() + int(length[1])
        parts.append(symbol[length.end() : position])
    return "::".join(part for part in parts if not part.startswith("_GLOBAL__N")) or symbol
