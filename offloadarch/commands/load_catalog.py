"""Every command starts by loading the catalog, with the user's overlay as it is at that moment."""

import os

from offloadarch.core import catalog

# The path, time and size of the overlay that the catalog's caches were made from, or nothing if there is none. It is
# None while they hold one that has not passed its checks.
_loaded: tuple[object, ...] | None = ()


def load_catalog() -> None:
    """Read the overlay again if it has changed since the last call. Raises OffloadArchError if it is faulty."""
    global _loaded
    path = catalog.overlay_path()
    current = _state_of(path) if path else ()
    if current == _loaded:
        return
    catalog.forget()
    _loaded = None
    if path:
        _check(path)
    _loaded = current


def _state_of(path: str) -> tuple[object, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return (path,)  # reading it will report the cause
    return path, status.st_mtime_ns, status.st_size


def _check(path: str) -> None:
    from offloadarch.core.catalog import overlay, validation
    from offloadarch.selection import vocabulary

    problems = validation.problems() or vocabulary.hidden_words()
    if problems:
        raise overlay.refusal(path, problems[0])
