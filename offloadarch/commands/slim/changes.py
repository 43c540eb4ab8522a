"""A plan as it applies to the disk, where one file may have several names."""

import os
from collections.abc import Iterator

from offloadarch.commands.slim.plan import SlimPlan
from offloadarch.commands.slim.tree import NamedPaths, PathInfo
from offloadarch.formats.filesystem import Disk
from offloadarch.formats.model import Location
from offloadarch.formats.packages import Owners


class DiskChanges:
    """What becomes of each name, by its place."""

    def __init__(self, tree: NamedPaths, plan: SlimPlan) -> None:
        self.tree = tree
        self.left = plan.left
        self.owners = Owners(Disk())
        self.removed = {tree.files[location].place: tree.files[location] for location in plan.removals}
        self.replaced = {name.place: new for file, new in plan.replacements.items() for name in self._names(file)}
        self.with_code = {name.place for file in plan.with_code for name in self._names(file)}

    def emptied_folders(self) -> list[str]:
        """Return the folders in which nothing is left, the innermost first. One that is named or linked stays."""
        staying = (item for item in self.tree.items if item.place not in self.removed)
        held = [item.place for item in staying if not item.is_folder or item.target]
        held += (os.path.join(item.real_place, "") for item in self.tree.items if item.is_folder and item.target)
        affected = _folders_above(list(self.removed))
        held += (item.place for item in self.tree.items if item.is_folder and item.place not in affected)
        emptied = affected - _folders_above(held)
        inner = (place for place in emptied if place in self.tree.by_place and not self.tree.by_place[place].is_named)
        return sorted(inner, reverse=True)

    def _names(self, file: Location) -> Iterator[PathInfo]:
        names = self.tree.names_of(self.tree.files[file]) if file in self.tree.files else []  # an image may be a folder
        return (name for name in names if name.place not in self.removed)


def _folders_above(places: list[str]) -> set[str]:
    found: set[str] = set()
    for place in places:
        while (place := os.path.dirname(place)) not in found:
            found.add(place)
    return found
