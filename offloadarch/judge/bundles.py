"""Decides which of a file's bundles count as units, and what the load rule must know about their images."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from offloadarch.core.catalog.model import VendorName, Version
from offloadarch.core.target_id import TargetId
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import BuiltFile, Bundle, Image
from offloadarch.judge import relocatable
from offloadarch.judge.model import Code, Origin, Unit
from offloadarch.support.errors import OffloadArchError
from offloadarch.vendors.amd.vendor import SPIRV
from offloadarch.vendors.nvidia import rules as nvidia
from offloadarch.vendors.nvidia.device_code import cubin

# The first HIP release that is known to read a compressed bundle, by the version of its format.
_FIRST_HIP_RELEASE: dict[int, Version] = {3: (6, 4)}
# The first driver that reads a fatbin's entry that is compressed with zstd.
_FIRST_CUDA_WITH_ZSTD = (12, 4)


class UnitCode(NamedTuple):
    """A unit that has no place and number yet."""

    code: tuple[Code, ...]
    is_empty: bool = False
    emptied_vendor: VendorName | None = None


def numbered(origin: Origin, units: Iterable[UnitCode]) -> list[Unit]:
    counted = (unit for unit in units if unit.code or unit.emptied_vendor)
    return [
        Unit(origin, number, unit.code, unit.is_empty, emptied_vendor=unit.emptied_vendor)
        for number, unit in enumerate(counted, start=1)
    ]


def units_of(file: BuiltFile, finds_stubs: bool) -> list[UnitCode]:
    """Return a file's units. With `finds_stubs`, tiny cubins are opened to see whether they are empty."""
    units: list[UnitCode] = []
    for bundle in file.bundles:
        if bundle.format == "bundle" and all(_is_placeholder_for_host(image) for image in bundle.images):
            units.append(UnitCode((), emptied_vendor="amd"))
        elif bundle.format in ("bundle", "single"):
            units += by_vendor(code_in(bundle, bundle.images))
    for images in relocatable.group(file.bundles):
        units += by_vendor(code_in(None, images))
    return units + _fatbin_units(file, finds_stubs)


def _is_placeholder_for_host(image: Image) -> bool:
    return image.name.startswith("host-") and not image.size


def unread_in(file: BuiltFile) -> Iterator[str]:
    """Yield what the file holds that can't be counted, each as the rest of a sentence that starts with its name."""
    yield from file.unread
    if relocatable.is_grouping_doubtful(file):
        yield "was linked from several objects, and does not say which of its code is from which"


def code_in(bundle: Bundle | None, images: Iterable[Image]) -> list[Code]:
    """Describe those of the images that are code for a target."""
    return [code_of(bundle, image, image.target) for image in images if image.target and image.size]


def code_of(bundle: Bundle | None, image: Image, target: TargetId) -> Code:
    needs: Version = ()
    if image.ptx_version:
        needs = nvidia.release_of_ptx(image.ptx_version)
    elif bundle is not None:
        needs = _FIRST_HIP_RELEASE.get(bundle.version, ())
    if image.compression == "zstd" and bundle is not None and bundle.format == "fatbin":
        needs = max(needs, _FIRST_CUDA_WITH_ZSTD)
    flaw = image.flaw
    if bundle is not None and bundle.is_link_input:
        flaw = "unlinked"
    elif target.processor == SPIRV:
        flaw = ""  # the runtime compiles and links it
    return Code(target, image.size, needs, flaw, image.ptx_version, image.stored_size)


def by_vendor(code: Iterable[Code]) -> list[UnitCode]:
    """Make a unit for each vendor. An OpenMP object may hold code for both."""
    groups: dict[VendorName, list[Code]] = {}
    for each in code:
        groups.setdefault(each.target.vendor, []).append(each)
    return [UnitCode(tuple(group)) for group in groups.values()]


def is_stub(fatbin: Bundle) -> bool:
    """Return whether a fatbin's largest cubin has no function and no variable. In doubt, it has some."""
    cubins = [image for image in fatbin.images if image.name == "cubin"]
    largest = max(cubins, key=lambda image: image.size, default=None)
    if largest is None or max(largest.size, largest.stored.size) >= cubin.MAX_EMPTY_BYTES:
        return False
    try:
        return cubin.is_empty(largest.open())
    except (Unreadable, OffloadArchError):
        return False


def _fatbin_units(file: BuiltFile, finds_stubs: bool) -> list[UnitCode]:
    linked: list[UnitCode] = []
    unlinked: list[UnitCode] = []
    for bundle in file.bundles:
        if bundle.format == "fatbin":
            code = tuple(code_in(bundle, bundle.images))
            unit = UnitCode(code, finds_stubs and is_stub(bundle), None if bundle.images else "nvidia")
            (unlinked if bundle.is_link_input else linked).append(unit)
    if file.is_linked and linked and unlinked:
        return _with_ptx_of_objects(linked, unlinked)
    return linked + unlinked


def _with_ptx_of_objects(linked: list[UnitCode], objects: Sequence[UnitCode]) -> list[UnitCode]:
    """Add the objects' PTX to the result of their device link.

    nvcc's device link makes only cubins. On a later GPU, the driver links the objects' PTX itself.
    """
    results = [unit for unit in linked if not unit.is_empty and not any(code.target.ptx for code in unit.code)]
    if len(results) != 1:
        return linked
    in_every_object = set.intersection(*({code.target for code in unit.code if code.target.ptx} for unit in objects))
    borrowed = tuple(_linked_ptx(target, objects) for target in sorted(in_every_object))
    return [unit._replace(code=unit.code + borrowed) if unit is results[0] else unit for unit in linked]


def _linked_ptx(target: TargetId, objects: Sequence[UnitCode]) -> Code:
    parts = [code for unit in objects for code in unit.code if code.target == target]
    newest = max(parts, key=lambda code: code.needs)
    return newest._replace(bytes=sum(code.bytes for code in parts), stored=sum(code.stored for code in parts), flaw="")
