"""The result of `slim`: what each file and package saves, and what had to stay."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.tree import PathInfo
from offloadarch.core.target_id import TargetId
from offloadarch.formats import packages
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note, texts


class FileSaving(NamedTuple):
    """A file that gets smaller, or is removed."""

    file: str
    package: str | None
    before: int
    after: int
    saved: int
    removed: bool


class PackageSaving(NamedTuple):
    package: str
    saved: int


class LeftCode(NamedTuple):
    file: str
    bytes: int
    reason: str


class Slimming(NamedTuple):
    """Sizes are in bytes, and lists have the largest first."""

    gpus: tuple[TargetId, ...]
    # Of all the files under the paths, with each counted once, however many names it has.
    before: int
    after: int
    saved: int
    packages: tuple[PackageSaving, ...]
    files: tuple[FileSaving, ...]
    left: tuple[LeftCode, ...]
    details: tuple[Note, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)


def summary(gpus: Sequence[TargetId], changes: DiskChanges, notes: Iterable[Note]) -> Slimming:
    tree = changes.tree
    files = sorted(_files(changes), key=lambda file: (-file.saved, file.file))
    before = sum(item.size for item in tree.files.values() if tree.is_first_name(item))
    saved = sum(file.saved for file in files)
    by_package: Counter[str] = Counter()
    for file in files:
        if file.package:
            by_package[file.package] += file.saved
    return Slimming(
        tuple(gpus),
        before,
        before - saved,
        saved,
        tuple(map(PackageSaving._make, by_package.most_common())),
        tuple(files),
        tuple(LeftCode(file, size, reason) for (file, reason), size in changes.left.most_common()),
        tuple(dict.fromkeys(notes)),
    )


def _files(changes: DiskChanges) -> Iterator[FileSaving]:
    tree = changes.tree

    def described(item: PathInfo, after: int, is_removed: bool) -> FileSaving:
        package = packages.of_archive(Location(item.path)) or changes.owners.of(item.place)
        is_freed = not is_removed or all(name.place in changes.removed for name in tree.names_of(item))
        saved = item.size - after if is_freed and tree.is_first_name(item) else 0
        return FileSaving(item.path, str(package) if package else None, item.size, after, saved, is_removed)

    for place, replacement in changes.replaced.items():
        yield described(tree.by_place[place], replacement.content.size, is_removed=False)
    for item in changes.removed.values():
        yield described(item, 0, is_removed=True)
