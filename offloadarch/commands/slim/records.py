"""Finds the RECORDs of installed packages that some changes would make untrue."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from offloadarch.commands.slim import pip_record
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.tree import NamedPaths
from offloadarch.formats.filesystem import Disk, folders_above
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, open_file
from offloadarch.judge.paths import damaged


class PackageRecord(NamedTuple):
    place: str
    content: bytes
    # The places of the files whose lines have to change, by their paths in the record.
    outdated: dict[str, str]

    def corrected(self, paths: Mapping[str, str]) -> bytes:
        """Return the new content. `paths` says where each file that was not removed can now be read."""
        contents: dict[str, Region | None] = dict.fromkeys(self.outdated)
        for path, place in self.outdated.items():
            if place in paths:
                with open_file(paths[place]) as region:
                    contents[path] = region
        return pip_record.with_changes(self.content, contents)


def inside(tree: NamedPaths) -> list[str]:
    places = (item.place for item in tree.files.values() if os.path.basename(item.place) == "RECORD")
    return [place for place in places if os.path.dirname(place).endswith(".dist-info")]


def above(tree: NamedPaths) -> list[str]:
    """Return the records beside the named paths or their folders, as for site-packages/torch."""
    folders = {folder for top in tree.tops for folder in folders_above(top.place)}
    patterns = (os.path.join(glob.escape(folder), "*.dist-info", "RECORD") for folder in sorted(folders))
    return [place for pattern in patterns for place in sorted(glob.glob(pattern))]


def outdated(changes: DiskChanges, places: Iterable[str]) -> Iterator[PackageRecord]:
    for place in dict.fromkeys(places):
        try:
            content = Disk().read(place)
            sizes = pip_record.sizes(content)
        except Unreadable as error:
            raise damaged(place, str(error)) from None
        home = os.path.dirname(os.path.dirname(place))
        files = {path: os.path.normpath(os.path.join(home, path)) for path in sizes}
        lines = {path: file for path, file in files.items() if _is_outdated(changes, file, sizes[path])}
        if lines:
            yield PackageRecord(place, content, lines)


def _is_outdated(changes: DiskChanges, place: str, listed_size: str) -> bool:
    if place in changes.replaced or place in changes.removed:
        return True
    # An earlier run may have been stopped after it slimmed the file, and before it came to the record.
    return place in changes.with_code and listed_size not in ("", str(changes.tree.by_place[place].size))
