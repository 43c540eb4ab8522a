"""Carries out `--in-place`."""

import contextlib
import os

from offloadarch.commands.slim import records
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.writing import Writer, reporting
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress


def apply(changes: DiskChanges, progress: Progress) -> None:
    """Replace files, then correct the RECORDs, and only then remove files. A second run can go on from any point."""
    tree = changes.tree
    outdated = list(records.outdated(changes, records.inside(tree) + records.above(tree)))
    _check_may_write([*changes.replaced, *changes.removed, *(record.place for record in outdated)])
    writer = Writer()
    items = [tree.by_place[place] for place in changes.replaced]
    for _, item in zip(progress([item.path for item in items]), items, strict=True):
        writer.slimmed(item, changes.replaced[item.place], item.path)
    for record in outdated:
        staying = {place: place for place in record.outdated.values() if place not in changes.removed}
        writer.record(record.corrected(staying), record.place, record.place)
    for item in changes.removed.values():
        with reporting(item.path):
            os.remove(item.path)
    for folder in changes.emptied_folders():
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _check_may_write(places: list[str]) -> None:
    for folder in sorted(set(map(os.path.dirname, places))):
        if not os.access(folder, os.W_OK):
            reason = f"can't write to {folder}, so nothing was changed."
            raise failure("bad-file", folder, reason, "Run it as the folder's owner, or use {}.", "output")
