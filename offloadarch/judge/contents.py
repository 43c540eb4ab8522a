"""What a set of files holds, in units. This is the one pass that judges the readers' records."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from offloadarch.core.target_id import TargetId
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.judge import bundles, kpack_archives
from offloadarch.judge.kpack_archives import Reference
from offloadarch.judge.model import Code, Origin, Unit
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.kernel_data import kernel_data


class Contents(NamedTuple):
    units: list[Unit]
    # What was recognised but not read. The code of a note is "bad-file" if the file is damaged, and else "unread".
    notes: list[Note]
    # Folders of kernel data, by their place.
    stores: dict[str, kernel_data.Store]
    references: list[Reference]
    # Every file and member that was looked into.
    names: list[str]

    @property
    def targets(self) -> list[TargetId]:
        return sorted({code.target for unit in self.units for code in unit.code})


def is_kernel_data(location: Location) -> bool:
    """Return whether a file is one that `gather` counts by its name, so that the walk need not open it."""
    return kernel_data.home(str(location)) is not None


def gather(files: Iterable[BuiltFile], finds_stubs: bool = True) -> Contents:
    """Count the units in some files. With `finds_stubs`, tiny cubins are opened to see whether they are empty."""
    contents = Contents([], [], {}, [], [])
    archives = []
    for file in files:
        home = kernel_data.home(str(file.location)) if file.kind == "data" else None
        if home:
            kind, place, name = home
            contents.stores.setdefault(place, kernel_data.Store(kind, place)).add(name, file.region.size)
            continue
        contents.names.append(str(file.location))
        if file.kind == "other" and not file.unread and not file.damage:
            continue
        contents.notes.extend(_notes(file))
        if file.kind == "kpack":
            archives.append(file)
        elif file.kpack_reference:
            contents.references.append(kpack_archives.locate(file.kpack_reference, origin_of(file)))
        else:
            contents.units.extend(bundles.numbered(origin_of(file), bundles.units_of(file, finds_stubs)))
    contents.units.extend(_kpack_units(contents.references, kpack_archives.Archives(archives)))
    contents.units.extend(filter(None, map(_store_unit, contents.stores.values())))
    return contents._replace(notes=list(dict.fromkeys(contents.notes)))


def merge(parts: Iterable[Contents]) -> Contents:
    whole = Contents([], [], {}, [], [])
    for part in parts:
        whole.units.extend(part.units)
        whole.notes.extend(part.notes)
        whole.stores.update(part.stores)
        whole.references.extend(part.references)
        whole.names.extend(part.names)
    return whole._replace(notes=list(dict.fromkeys(whole.notes)))


def origin_of(file: BuiltFile) -> Origin:
    if file.archive is not None:
        return Origin(file.location, "linked", file.archive)
    return Origin(file.location, "bare" if file.kind in ("device", "kpack") else "host")


def _notes(file: BuiltFile) -> Iterator[Note]:
    name = str(file.location)
    damage = file.damage
    try:
        for what in bundles.unread_in(file):
            yield Note("unread", name, f"{name} {what}.")
    except Unreadable as error:
        damage = str(error)
    if damage:
        yield Note("bad-file", name, f"can't read {name}: {damage}.")


def _kpack_units(references: Iterable[Reference], archives: kpack_archives.Archives) -> Iterator[Unit]:
    """Yield each library's units, and then those of the archives that no library names, which stand alone."""
    for reference in references:
        code = (bundles.code_in(None, images) for images in archives.units_for(reference))
        yield from bundles.numbered(reference.origin, (unit for each in code for unit in bundles.by_vendor(each)))
    for file in archives.unnamed():
        code = (bundles.code_in(None, bundle.images) for bundle in file.bundles)
        yield from bundles.numbered(
            Origin(file.location, "bare"), (unit for each in code for unit in bundles.by_vendor(each))
        )


def _store_unit(store: kernel_data.Store) -> Unit | None:
    def as_code(sizes: dict[TargetId, int]) -> tuple[Code, ...]:
        return tuple(Code(target, size, stored=size) for target, size in sizes.items())

    code = as_code(store.sizes())
    if not code:
        return None
    origin = Origin(Location(store.place), "cache" if store.kind == kernel_data.OPTIONAL else "data")
    return Unit(origin, 1, code, common_code=as_code(store.common_sizes()))
