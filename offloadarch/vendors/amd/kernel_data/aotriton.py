"""AOTriton's kernel images, which lie beside its library in one folder for each processor or group of them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.kernel_data import Shortfall
from offloadarch.formats.model import Location
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.kernel_data.folders import KernelFolder, first_folder, names_used_by

FOLDER = "aotriton.images"

# From AOTRITON_ARCH_TO_PACK in each release's gpu_targets.py: a folder's processors, with the release that added each.
_SHARED_FOLDERS: dict[str, dict[str, Version]] = {
    "amd-gfx11xx": {
        **dict.fromkeys(["gfx1100", "gfx1101", "gfx1150", "gfx1151"], ()),
        "gfx1102": (0, 11),
        **dict.fromkeys(["gfx1103", "gfx1152", "gfx1153"], (0, 11, 2)),
    },
    "amd-gfx110x": {"gfx1100": (), "gfx1101": (), "gfx1102": (0, 12), "gfx1103": (0, 12)},
    "amd-gfx115x": dict.fromkeys(["gfx1150", "gfx1151", "gfx1152", "gfx1153"], ()),
    "amd-gfx120x": {"gfx1200": (), "gfx1201": ()},
}
_SUPPORTED = {"gfx90a", "gfx942", "gfx950", "gfx1250"}.union(*_SHARED_FOLDERS.values())
_OWN_FOLDER = re.compile(r"amd-(gfx[0-9]{1,3}[0-9a-f])")


class AotritonImages(KernelFolder):
    project = "AOTriton"
    noun = "kernel images"
    # The library's release, if it is known.
    release: Version = ()

    @cached_property
    def _folders(self) -> Counter[str]:
        """The bytes in each of its folders that has any."""
        sizes: Counter[str] = Counter()
        for name, size in self._sizes.items():
            sizes[name.partition("/")[0]] += size
        return +sizes

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        held = [each for folder in self._folders for each in _processors_in(folder, self.release)]
        if gpu.processor in held:
            return None
        strange = [location.name for location in self.doubts()]
        if strange:
            return Shortfall(f"it is not known which GPUs the images in {listed(strange)} are for", "unknown")
        return Shortfall(
            self._has_none_for(gpu.processor, held), "fails" if gpu.processor in _SUPPORTED else "unsupported"
        )

    def sizes(self) -> dict[TargetId, int]:
        folders = self._folders.items()
        return {TargetId(processor=each): size for name, size in folders for each in _processors_in(name, self.release)}

    def spare(self, gpus: Collection[TargetId]) -> list[Location]:
        used = names_used_by(gpus)
        spare = {name for name in self._folders if _processors_in(name) and used.isdisjoint(_processors_in(name))}
        return [self._location(name) for name in self._sizes if name.partition("/")[0] in spare]

    def doubts(self) -> list[Location]:
        return [self._location(name) for name in self._folders if name.startswith("amd-") and not _processors_in(name)]


def of_library(files: FileSystem, folders: Sequence[str], release: Version) -> AotritonImages:
    images = AotritonImages(files, first_folder(files, folders, [FOLDER]))
    images.release = release
    return images


def _processors_in(folder: str, release: Version = ()) -> list[str]:
    """Return the processors whose kernels a release of AOTriton, or else the newest, keeps in a folder of this name."""
    if folder in _SHARED_FOLDERS:
        return [name for name, first in _SHARED_FOLDERS[folder].items() if not release or release >= first]
    own = _OWN_FOLDER.fullmatch(folder)
    return [own[1]] if own else []
