"""Decides whose selection counts. CMake and Meson both follow this order."""

from collections.abc import Sequence
from typing import NamedTuple


class Wish(NamedTuple):
    """A selection, and the place in which someone gave it."""

    place: str
    selection: str
    # How the user takes it back, such as "-UGPU_TARGETS".
    undo: str = ""


class Winner(NamedTuple):
    # It is empty if the libraries to match decide.
    selection: str
    # Where it came from, in words.
    source: str
    is_users: bool = False
    warnings: tuple[str, ...] = ()


def choose(
    options: Sequence[Wish], environment: str, default: Wish, match: Wish, projects_own: Sequence[Wish] = ()
) -> Winner:
    """Return the first that is given of these, or else `native`.

    They are our options, the environment's OFFLOAD_ARCH, the options that the project had before it took up
    offloadarch, its default, and the libraries to match.
    """
    from_environment = Wish("the environment's OFFLOAD_ARCH", environment, "an empty value")
    wishes = [wish for wish in (*options, from_environment, *projects_own) if wish.selection]
    if wishes:
        first = wishes[0]
        warnings = tuple(
            f"{wish.place}={wish.selection} is ignored, as {first.place}={first.selection} comes first. "
            f"Clear one of them; {wish.undo} clears the ignored one."
            for wish in wishes
            if wish.selection != first.selection
        )
        return Winner(first.selection, f"{first.place}: {first.selection}", True, warnings)
    if default.selection:
        return Winner(default.selection, f"{default.place}: {default.selection}")
    if match.selection:
        return Winner("", match.place)
    return Winner("native", "default: native")
