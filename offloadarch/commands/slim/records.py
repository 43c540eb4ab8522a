"""Keeps true the records in which pip and conda list the files of a package."""

import glob
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from offloadarch.commands.slim import record_formats
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.record_formats import CONDA, PIP, Checksum, ListedFiles, RecordFormat
from offloadarch.commands.slim.tree import NamedPaths
from offloadarch.formats.filesystem import Disk, folders_above
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import in_memory, open_file
from offloadarch.judge.reading import damaged


class PackageRecord(NamedTuple):
    place: str
    content: bytes
    format: RecordFormat
    files: ListedFiles


def read(tree: NamedPaths) -> list[PackageRecord]:
    """Return the records under the named paths and beside their folders, as for site-packages/torch."""
    return [_read(place, form) for form in (PIP, CONDA) for place in sorted(_places(tree, form.pattern))]


def installed_by_pip(records: Iterable[PackageRecord]) -> set[str]:
    return {place for record in records if record.format is PIP for place, _ in record.files.values()}


def corrections(records: Sequence[PackageRecord], changes: DiskChanges) -> list[tuple[PackageRecord, bytes]]:
    """Return the records that the changes make untrue, each with its new content, in the order of their writing.

    conda's records list pip's, so pip's are corrected first. They are written last, so that a run after a killed one
    still finds that something is out of date.
    """
    corrected: dict[str, bytes] = {}

    @cache
    def checksum(place: str) -> Checksum | None:
        if place in changes.removed:
            return None
        if place in changes.replaced:
            return record_formats.checksum(changes.replaced[place].content)
        if place in corrected:
            return record_formats.checksum(in_memory(corrected[place]))
        with open_file(place) as region:
            return record_formats.checksum(region)

    for record in records:
        outdated = {
            path: checksum(place)
            for path, (place, size) in record.files.items()
            if place in corrected or _is_outdated(changes, place, size)
        }
        if outdated:
            corrected[record.place] = record.format.with_changes(record.content, outdated)
    return [(record, corrected[record.place]) for record in reversed(records) if record.place in corrected]


def _places(tree: NamedPaths, pattern: str) -> set[str]:
    folders = {folder for top in tree.tops for folder in folders_above(top.place)}
    above = {place for folder in folders for place in glob.glob(os.path.join(glob.escape(folder), pattern))}
    # Few files have the right ending, and testing for that is much quicker than matching the pattern.
    ending = pattern.rpartition("*")[2].replace("/", os.sep)
    return above | {place for place in tree.by_place if place.endswith(ending) and PurePath(place).match(pattern)}


def _read(place: str, form: RecordFormat) -> PackageRecord:
    home = os.path.dirname(os.path.dirname(place))
    try:
        content = Disk().read(place)
        return PackageRecord(place, content, form, form.files(content, home))
    except Unreadable as error:
        raise damaged(place, str(error)) from None


def _is_outdated(changes: DiskChanges, place: str, listed_size: int | None) -> bool:
    if place in changes.replaced or place in changes.removed:
        return True
    # An earlier run may have been stopped after it slimmed the file, and before it came to the record.
    return place in changes.with_code and listed_size not in (None, changes.tree.by_place[place].size)
