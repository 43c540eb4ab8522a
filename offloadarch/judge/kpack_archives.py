"""Gives each library whose code was moved into kpack archives the units that those archives hold for it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from offloadarch.formats.model import BuiltFile, Image, KpackReference
from offloadarch.judge.model import Origin

_PLACEHOLDER = "@GFXARCH@"


class Reference(NamedTuple):
    """A library whose code is in kpack archives."""

    origin: Origin
    name: str
    # The paths of its archives, in which @GFXARCH@ stands for a target.
    places: tuple[str, ...]

    def why_missing(self, processor: str) -> str:
        first = self.places[0]
        if _PLACEHOLDER in first:
            where = first.replace(_PLACEHOLDER, processor)
        else:
            where = f"in {os.path.dirname(first) or os.curdir}"
        return f"the kpack archive with its code for {processor} is not installed ({where})"


def locate(reference: KpackReference, origin: Origin) -> Reference:
    """Turn a library's search paths, which start from the folder that it really is in, into whole paths."""
    file = origin.file
    if origin.location.is_on_disk and os.path.islink(file):
        file = os.path.realpath(file)
    places = (os.path.normpath(os.path.join(os.path.dirname(file), path)) for path in reference.search_paths)
    return Reference(origin, reference.name, tuple(places))


def on_disk(references: Iterable[Reference]) -> list[str]:
    """Return the archives that exist for those of the libraries that are files on disk."""
    import glob

    places = dict.fromkeys(place for each in references if each.origin.location.is_on_disk for place in each.places)
    patterns = (glob.escape(place).replace(_PLACEHOLDER, "gfx*") for place in places)
    return list(dict.fromkeys(path for pattern in patterns for path in sorted(glob.glob(pattern))))


class Archives:
    """The kpack archives among some files, indexed by the libraries that they hold code for."""

    def __init__(self, files: Iterable[BuiltFile]) -> None:
        self._files = {os.path.normpath(str(file.location)): file for file in files}
        self._named: set[str] = set()
        self._paths_by_places: dict[tuple[str, ...], list[str]] = {}
        # By an archive's path and a library's name: the key and the images of each of the library's units.
        self._index: dict[tuple[str, str], list[tuple[str, tuple[Image, ...]]]] = defaultdict(list)
        for path, file in self._files.items():
            for bundle in file.bundles:
                for library in {bundle.section, bundle.section.rpartition("#")[0]}:
                    self._index[path, library].append((bundle.section, bundle.images))

    def units_for(self, reference: Reference) -> list[Sequence[Image]]:
        units: dict[str, dict[str, Image]] = defaultdict(dict)
        for path in self.paths_for(reference):
            for key, images in self._index.get((path, reference.name), ()):
                units[key].update((image.name, image) for image in images)
        return [list(images.values()) for images in units.values()]

    def paths_for(self, reference: Reference) -> list[str]:
        if reference.places not in self._paths_by_places:
            patterns = (re.escape(place).replace(_PLACEHOLDER, r"gfx[^/\\]*") for place in reference.places)
            paths = list(filter(re.compile("|".join(patterns)).fullmatch, self._files))
            self._paths_by_places[reference.places] = paths
            self._named.update(paths)
        return self._paths_by_places[reference.places]

    def unnamed(self) -> Iterator[BuiltFile]:
        """Yield the archives that no library has asked for so far."""
        return (file for path, file in self._files.items() if path not in self._named)
