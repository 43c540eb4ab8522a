"""Carries out `--in-place`."""

import contextlib
import os
from collections.abc import Sequence

from offloadarch.commands.slim import records
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.records import PackageRecord
from offloadarch.commands.slim.tree import changed_meanwhile
from offloadarch.commands.slim.writing import Writer, reporting
from offloadarch.formats.filesystem import Disk
from offloadarch.support import replacing
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress


def apply(changes: DiskChanges, all_records: Sequence[PackageRecord], progress: Progress) -> None:
    """Replace files, then correct the records, and only then remove files. A second run can go on from any point."""
    tree = changes.tree
    corrections = records.corrections(all_records, changes)
    folders = {os.path.dirname(place) for place in [*changes.replaced, *changes.removed]}
    folders.update(os.path.dirname(record.place) for record, _ in corrections)
    _check_may_write(sorted(folders))
    for folder in folders | tree.folders_with_drafts:
        replacing.remove_abandoned_drafts(folder)
    writer = Writer()
    items = [tree.by_place[place] for place in changes.replaced]
    for _, item in zip(progress([item.path for item in items]), items, strict=True):
        with reporting(item.path):
            writer.slimmed(item, changes.replaced[item.place], item.path)
    for record, content in corrections:
        with reporting(record.place), replacing.replacing(record.place) as draft:
            draft.write(content)
            if Disk().read(record.place) != record.content:  # a run on other files of the package may have written it
                raise changed_meanwhile(record.place)
    for item in changes.removed.values():
        with reporting(item.path):
            os.remove(item.path)
    for folder in changes.emptied_folders():
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _check_may_write(folders: Sequence[str]) -> None:
    for folder in folders:
        if not os.access(folder, os.W_OK):
            reason = f"can't write to {folder}, so nothing was changed."
            raise failure("bad-file", folder, reason, "Run it as the folder's owner, or use {}.", "output")
