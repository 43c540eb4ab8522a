"""Names a few of the units that a GPU loads nothing from, so that the user can tell whether they matter."""

import re
from collections.abc import Sequence
from itertools import islice

from offloadarch.commands.doctor.gpu_verdicts import GpuVerdict
from offloadarch.commands.doctor.installation import is_vendors_own
from offloadarch.commands.doctor.verdicts import LibraryVerdict
from offloadarch.formats.device import kernels
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import in_memory
from offloadarch.formats.model import Image
from offloadarch.support import demangling
from offloadarch.support.wording import listed

_MOST_NAMES = 3
_MAX_IMAGE_BYTES = 16 << 20
# The name of a file's private symbol may hold a hash, a length and the source's name.
_SOURCE = re.compile(rb"(?:_INTERNAL_|_GLOBAL__N__)[0-9a-f]{8}_([0-9]{1,3})_(\w+)")


def added_to(gpus: Sequence[GpuVerdict]) -> list[GpuVerdict]:
    samples = {id(verdict): _samples(verdict) for gpu in gpus for verdict in gpu.libraries}
    # In the order of the file, so that a member of a wheel is inflated only once more.
    images = sorted({id(image): image for some in samples.values() for image in some}.values(), key=lambda it: it.span)
    symbols = {id(image): _symbol(image) for image in images}
    names = demangling.demangle(symbols.values())

    def with_names(verdict: LibraryVerdict) -> LibraryVerdict:
        some = (demangling.bare_name(names[symbols[id(image)]]) for image in samples[id(verdict)])
        text = listed(dict.fromkeys(filter(None, some)))
        return verdict._replace(reason=f"{verdict.reason}, such as {text}") if text else verdict

    return [gpu._replace(libraries=list(map(with_names, gpu.libraries))) for gpu in gpus]


def _samples(verdict: LibraryVerdict) -> list[Image]:
    """Return the smallest image of the first unit of each kind that is missed, the commonest kinds first."""
    library, answer = verdict.library, verdict.answer
    # Reading an archive's member again is slow, and the names in a vendor's own libraries tell nothing.
    is_wanted = verdict.word == "partly" or library.location.is_on_disk
    if not (is_wanted and verdict.is_usable) or library.is_loose or is_vendors_own(library.package):
        return []
    bundles = [bundle for file in library.records if not file.is_scattered for bundle in file.bundles]
    kinds = sorted(answer.gaps, key=lambda code: -library.code[code])[:_MOST_NAMES]
    found = []
    for code in kinds:
        targets = {entry.target for entry in code}
        alike = (each for each in bundles if {image.target for image in each.images} - {None} == targets)
        for bundle in islice(alike, _MOST_NAMES if len(kinds) == 1 else 1):
            compiled = [image for image in bundle.images if image.target and not image.target.ptx]
            found += sorted(compiled, key=lambda image: image.size)[:1]
    return [image for image in found if image.size <= _MAX_IMAGE_BYTES]


def _symbol(image: Image) -> str:
    """Return the name of an image's source file, or else the symbol of one of its kernels."""
    reader = kernels.reader_of(image.target.vendor) if image.target else None
    try:
        code = image.read()
        source = _SOURCE.search(code)
        if source:
            stem, _, suffix = source[2][: int(source[1])].decode().rpartition("_")
            return f"{stem}.{suffix}"
        return min(reader.names(in_memory(code)), default="") if reader else ""
    except Unreadable:
        return ""
