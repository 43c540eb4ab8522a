"""Device code that awaits its link (-fgpu-rdc, OpenMP). After `ld -r`, no header says which images are one unit."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from offloadarch.core.runtime import Flaw
from offloadarch.formats.hosts.elf import Elf
from offloadarch.formats.model import BuiltFile, Bundle, Identity, Image


def group(bundles: Iterable[Bundle]) -> list[list[Image]]:
    """Return the images of each translation unit, told apart by their identity. If one has a flaw, all get it."""
    images = [image for bundle in bundles if bundle.format == "relocatable" for image in bundle.images]
    flaws: dict[Identity, Flaw] = {}
    for image in images:
        flaws[image.identity] = flaws.get(image.identity) or image.flaw
    units: dict[tuple[Identity, int], list[Image]] = defaultdict(list)
    times_seen: Counter[tuple[Identity, str]] = Counter()
    for image in images:
        # No target comes twice in one unit, so a repeat belongs to another unit with the same identity.
        times_seen[image.identity, image.name] += 1
        units[image.identity, times_seen[image.identity, image.name]].append(image._replace(flaw=flaws[image.identity]))
    return list(units.values())


def is_grouping_doubtful(file: BuiltFile) -> bool:
    """Return whether `group` may have put images from different translation units together."""
    units = group(file.bundles)
    without_id = [images[0].identity for images in units if len(images) > 1 and not images[0].identity.cuid]
    if not without_id or file.kind != "elf":
        return False
    sources = Elf(file.region).source_names()
    if len(sources) < 2:
        return False
    target_lists = {frozenset(image.name for image in images) for images in units}
    grouping_matters = len(target_lists) > 1 or len(units) < len(sources)
    names_tell_apart = len(set(sources)) == len(sources) and all(identity.source for identity in without_id)
    return grouping_matters and not names_tell_apart
