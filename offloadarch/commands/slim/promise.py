"""Reads a slimmed file back, and checks that each named GPU loads from it the same bytes as from the original."""

import hashlib
from collections.abc import Iterator, Sequence

from offloadarch.commands.slim import images
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.formats import walk
from offloadarch.formats.hosts.elf import Elf
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Image, Location
from offloadarch.formats.rewriting import references
from offloadarch.support.errors import failure


def check(location: Location, originals: Sequence[BuiltFile], rule: KeepRule, slimmed: Region) -> None:
    """Raise OffloadArchError unless the promise holds. `originals` are the file, or the members of a static archive."""
    try:
        difference = next(_differences(originals, list(walk.read_region(slimmed, location)), rule), None)
    except Unreadable as error:
        difference = str(error)
    if difference:
        reason = f"the slimmed copy of {location} failed its check, and was thrown away: {difference}."
        raise failure("error", location, reason, "Please report it. {} leaves the file out.", "ignore")


def _differences(originals: Sequence[BuiltFile], copies: Sequence[BuiltFile], rule: KeepRule) -> Iterator[str]:
    yield from (copy.damage for copy in copies if copy.damage)
    if [file.location for file in originals] != [file.location for file in copies]:
        yield "it has other members"
    for original, copy in zip(originals, copies, strict=True):
        if original.kind == "kpack":
            yield from _in_kpack_archive(original, copy, rule)
        elif original.bundles:
            yield from _in_file(original, copy, rule)


def _in_file(original: BuiltFile, copy: BuiltFile, rule: KeepRule) -> Iterator[str]:
    if len(original.bundles) != len(copy.bundles):
        yield "it has another number of units"
    for number, (old, new) in enumerate(zip(original.bundles, copy.bundles, strict=True), start=1):
        loads_the_same = rule.loaded(images.code_of(old)) == rule.loaded(images.code_of(new))
        if not loads_the_same or not _are_the_same(_needed(old, rule), _needed(new, rule)):
            yield f"a GPU would load other code from unit {number}"
    if original.kind == "elf" and _registered_units(original) != _registered_units(copy):
        yield "its host code would register other units"


def _in_kpack_archive(original: BuiltFile, copy: BuiltFile, rule: KeepRule) -> Iterator[str]:
    copies = {bundle.section: _needed(bundle, rule) for bundle in copy.bundles}
    for bundle in original.bundles:
        if not _are_the_same(_needed(bundle, rule), copies.get(bundle.section, [])):
            yield f"a GPU would load other code for {bundle.section}"


def _needed(bundle: Bundle, rule: KeepRule) -> list[Image]:
    return [bundle.images[index] for index in images.kept_indexes(bundle, rule)]


def _are_the_same(old: Sequence[Image], new: Sequence[Image]) -> bool:
    return len(old) == len(new) and all(map(_is_the_same, old, new))


def _is_the_same(old: Image, new: Image) -> bool:
    if (old.name, old.target, old.size, old.compression) != (new.name, new.target, new.size, new.compression):
        return False
    is_stored_alike = old.stored.size == new.stored.size and old.offset_in_stream == new.offset_in_stream
    if is_stored_alike and all(map(bytes.__eq__, old.stored.chunks(), new.stored.chunks())):
        return True
    return _digest(old) == _digest(new)


def _digest(image: Image) -> bytes:
    digest = hashlib.sha256()
    for chunk in image.chunks():
        digest.update(chunk)
    return digest.digest()


def _registered_units(file: BuiltFile) -> list[int | None]:
    """Return the number of the unit that each wrapper points at."""
    numbers: dict[int | None, int] = {bundle.span.offset: number for number, bundle in enumerate(file.bundles)}
    return [numbers.get(offset) for offset in references.wrapper_targets(Elf(file.region))]
