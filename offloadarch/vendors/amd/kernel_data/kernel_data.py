"""Adds up the kernels that a library keeps as data files, by target. Only the files' names and sizes are read."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from offloadarch.core import groups
from offloadarch.core.catalog import products
from offloadarch.core.target_id import TargetId
from offloadarch.vendors.amd.kernel_data import aotriton
from offloadarch.vendors.amd.kernel_data import tensile_names as tensile

# By library: what its data is called, and where that is, from the library's folder.
KINDS = {
    "rocblas": ("Tensile files", "rocblas"),
    "hipblaslt": ("Tensile files", "hipblaslt"),
    "hipsparselt": ("Tensile files", "hipsparselt"),
    "aotriton": ("kernel images", "aotriton.images"),
    "miopen": ("databases", "../share/miopen/db"),
}
# Without its databases, MIOpen compiles and tunes at run time.
OPTIONAL = "miopen"

_LIBRARY = re.compile(rf"(?:lib)?({'|'.join(KINDS)})(?:_v[0-9])?(?:-[0-9a-f]{{8}})?\.(?:so|dll)\b", re.IGNORECASE)
_TARGET = r"(?P<processor>gfx(?:[0-9]+(?:-[0-9])?-generic|[0-9]{1,2}[0-9a-f]{2}))(?:-xnack(?P<xnack>[+-]))?"
_TENSILE = re.compile(r"(.*?\b(rocblas|hipblaslt|hipsparselt)/(?:[0-9.]+/)?library)/(?:gfx[^/]*/)?([^/]+)")
_TENSILE_CODE = re.compile(rf"(?:Kernels|TensileLibrary).*[-_]{_TARGET}\.(?:co|hsaco)(?:\.\w+)?")
_AOTRITON = re.compile(r"(.*\baotriton\.images)/amd-([^/]+)/.+")
# A database's name goes on with the number of compute units.
_MIOPEN = re.compile(r"(.*\bmiopen/db)/(gfx(?:[89][0-9a-f]{2}|1[0-9]{3}))[^/]*")


class Store:
    """One folder of kernel data."""

    def __init__(self, kind: str, place: str) -> None:
        self.kind, self.place = kind, place
        # The members of a family that a folder is named for, if AOTriton's table lacks it. They may have no kernels.
        self.presumed: set[TargetId] = set()
        self._sizes: Counter[TargetId] = Counter()
        # The processors that have an index. None stands for one index that serves them all.
        self._indexed: set[str | None] = set()

    def __str__(self) -> str:
        return KINDS[self.kind][0]

    def sizes(self) -> dict[TargetId, int]:
        """Return the bytes for each target that a GPU can be matched against."""
        common = self.common_sizes()
        return {target: size for target, size in self._reachable().items() if target not in common}

    def common_sizes(self) -> dict[TargetId, int]:
        """Return the bytes for plain targets such as gfx90a, where a GPU also needs the files for its xnack mode."""
        sizes = self._reachable()
        modal = {target.processor for target in sizes if target.features}
        return {target: size for target, size in sizes.items() if not target.features and target.processor in modal}

    def _reachable(self) -> dict[TargetId, int]:
        """Return the bytes for each target. Tensile finds a processor's code only through that processor's index."""
        needs_index = str(self) == "Tensile files" and None not in self._indexed
        sizes = sorted(self._sizes.items())
        return {target: size for target, size in sizes if not needs_index or target.processor in self._indexed}

    def add(self, name: str, size: int) -> None:
        """Count a file. `name` is the part of its path that `home` returns."""
        if not size:
            return
        if self.kind == "aotriton":
            self._add_images(name, size)
        elif self.kind == "miopen":
            self._sizes[TargetId(processor=name)] += size
        else:
            self._add_tensile_file(name, size)

    def _add_images(self, name: str, size: int) -> None:
        processors = aotriton.processors_in(f"amd-{name}") or tuple(products.named(name.lower()))
        family = None if processors else groups.by_name().get(name.lower())
        targets = [TargetId(processor=processor) for processor in (family.brings if family else processors)]
        if family:
            self.presumed.update(targets)
        self._sizes.update(dict.fromkeys(targets, size))

    def _add_tensile_file(self, name: str, size: int) -> None:
        code = _TENSILE_CODE.fullmatch(name)
        if code:
            features = {"xnack": code["xnack"] == "+"} if code["xnack"] else {}
            self._sizes[TargetId(processor=code["processor"], features=features)] += size
        elif tensile.is_index(name):
            self._indexed.add(tensile.index_processor(name))


def home(path: str) -> tuple[str, str, str] | None:
    """Return the kind and the place of the store that a file is in, and the part of its path that names a target."""
    path = path.replace(os.sep, "/")
    found = _TENSILE.fullmatch(path) if "/library/" in path else None
    if found:
        return found[2], found[1], found[3]
    for kind, folder, pattern in (("aotriton", "aotriton.images/", _AOTRITON), ("miopen", "miopen/db/", _MIOPEN)):
        found = pattern.fullmatch(path) if folder in path else None
        if found:
            return kind, found[1], found[2]
    return None


def beside(library: str) -> Iterator[str]:
    """Yield the folder where a library of this name keeps its kernel data, if it is there."""
    name = _LIBRARY.match(os.path.basename(os.path.realpath(library)))
    if name:
        real = os.path.realpath(library) if os.path.islink(library) else library
        folder = os.path.normpath(os.path.join(os.path.dirname(real), KINDS[name[1].lower()][1]))
        if os.path.isdir(folder):
            yield folder
