"""Every command starts by loading the catalog, with the user's overlay as it is at that moment."""

import os
from typing import NamedTuple

from offloadarch.core import catalog


class _Overlay(NamedTuple):
    """What tells one state of the overlay from another. The defaults stand for having no overlay."""

    path: str = ""
    modified: int = 0
    size: int = 0


# The overlay that the catalog's caches were made from. None while they hold one that has not passed its checks.
_loaded: _Overlay | None = _Overlay()


def load_catalog() -> None:
    """Read the overlay again if it has changed since the last call. Raises OffloadArchError if it is faulty."""
    global _loaded
    current = _current_overlay()
    if current == _loaded:
        return
    catalog.forget()
    _loaded = None
    if current.path:
        _check(current.path)
    _loaded = current


def _current_overlay() -> _Overlay:
    path = catalog.overlay_path()
    if path is None:
        return _Overlay()
    try:
        status = os.stat(path)
    except OSError:
        return _Overlay(path)  # reading it will report the cause
    return _Overlay(path, status.st_mtime_ns, status.st_size)


def _check(path: str) -> None:
    from offloadarch.core.catalog import overlay, validation
    from offloadarch.selection import vocabulary

    problems = validation.problems() or vocabulary.hidden_words()
    if problems:
        raise overlay.refusal(path, problems[0])
