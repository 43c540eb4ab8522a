"""The options of `path`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.support.options import Option

_PLACES = (
    "cmake is the value for OffloadArch_DIR, hook the CMake file that steers an unmodified project, "
    "meson the subproject, and schema the JSON schema of an OFFLOADARCH_CATALOG file."
)


class PathRequest(NamedTuple):
    """Print where the CMake and Meson files are.

    Example: offloadarch path cmake
    """

    what: Annotated[Literal["cmake", "hook", "meson", "schema"], Option(_PLACES, positional=True)]
