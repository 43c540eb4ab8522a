"""The result of `slim`: what each file and package saves, and what had to stay."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import packages
from offloadarch.commands.slim.changes import Changes
from offloadarch.commands.slim.plan import Left
from offloadarch.commands.slim.tree import Item
from offloadarch.core.target_id import TargetId
from offloadarch.formats.filesystem import Disk
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note, texts


class File(NamedTuple):
    """A file that gets smaller, or is removed."""

    file: str
    package: str | None
    before: int
    after: int
    saved: int
    removed: bool


class Package(NamedTuple):
    package: str
    saved: int


class Slimming(NamedTuple):
    """Sizes are in bytes, and lists have the largest first."""

    gpus: tuple[TargetId, ...]
    # Of all the files under the paths, with each counted once, however many names it has.
    before: int
    after: int
    saved: int
    packages: tuple[Package, ...]
    files: tuple[File, ...]
    left: tuple[Left, ...]
    details: tuple[Note, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)


def summary(gpus: Sequence[TargetId], changes: Changes, left: Iterable[Left], notes: Iterable[Note]) -> Slimming:
    tree = changes.tree
    files = sorted(_files(changes), key=lambda file: (-file.saved, file.file))
    before = sum(item.size for item in tree.files.values() if not tree.is_alias(item))
    saved = sum(file.saved for file in files)
    by_package: Counter[str] = Counter()
    for file in files:
        if file.package:
            by_package[file.package] += file.saved
    by_cause: Counter[tuple[str, str]] = Counter()
    for each in left:
        by_cause[each.file, each.reason] += each.bytes
    return Slimming(
        tuple(gpus),
        before,
        before - saved,
        saved,
        tuple(map(Package._make, by_package.most_common())),
        tuple(files),
        tuple(Left(file, size, reason) for (file, reason), size in by_cause.most_common()),
        tuple(dict.fromkeys(notes)),
    )


def _files(changes: Changes) -> Iterator[File]:
    tree = changes.tree
    owners = packages.Owners(Disk())

    def described(item: Item, after: int, is_removed: bool) -> File:
        package = packages.of_archive(Location(item.path)) or owners.of(item.place)
        is_freed = not is_removed or all(name.place in changes.removed for name in tree.names_of(item))
        saved = item.size - after if is_freed and not tree.is_alias(item) else 0
        return File(item.path, str(package) if package else None, item.size, after, saved, is_removed)

    for place, replacement in changes.replaced.items():
        yield described(tree.by_place[place], replacement.content.size, is_removed=False)
    for item in changes.removed.values():
        yield described(item, 0, is_removed=True)
