"""The names that clang gives to the entries of a bundle, such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+."""

import re

from offloadarch.core import catalog
from offloadarch.core.target_id import TargetId, read_target
from offloadarch.formats.io.limits import Unreadable
from offloadarch.support.errors import OffloadArchError

_MAX_REMEMBERED = 1024


def decode(raw: bytes) -> str:
    if not raw or not raw.isascii() or not raw.decode().isprintable():
        raise Unreadable("it is corrupt: an entry's ID is not text")
    return raw.decode()


def target_of(name: str) -> TargetId | None:
    """Return the target that an entry's name spells, or None if it spells none."""
    known = _known_targets()
    if name not in known:
        if len(known) > _MAX_REMEMBERED:
            known.clear()
        known[name] = _parse(name)
    return known[name]


@catalog.derived
def _known_targets() -> dict[str, TargetId | None]:
    """Return the names that have been parsed so far. A library repeats the same few names thousands of times."""
    return {}


def _parse(name: str) -> TargetId | None:
    if not name[:1].isalpha():
        return None  # A user may write 90 for a target, but no tool does.
    # Code object versions 2 and 3 wrote gfx906+xnack.
    name = re.sub(r"\+(xnack|sram-?ecc)", lambda old: f":{old[1].replace('-', '')}+", name)
    try:
        return read_target(name)
    except OffloadArchError:
        return None
