"""AOTriton's kernel images, which lie beside its library in one folder for each processor or group of them."""

import re

from offloadarch.core.catalog.model import Version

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
_OWN_FOLDER = re.compile(r"amd-(gfx[0-9]{1,3}[0-9a-f])")


def processors_in(folder_name: str, release: Version | None = None) -> tuple[str, ...]:
    """Return the processors whose kernels AOTriton keeps in a folder of this name. None means the newest release."""
    if folder_name in _SHARED_FOLDERS:
        return tuple(name for name, first in _SHARED_FOLDERS[folder_name].items() if not release or release >= first)
    own = _OWN_FOLDER.fullmatch(folder_name)
    return (own[1],) if own else ()
