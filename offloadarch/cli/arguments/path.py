"""The arguments of `path`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from offloadarch.commands import output
from offloadarch.core import catalog
from offloadarch.support import installation

_PLACES = {"cmake": "cmake", "hook": "cmake/hook.cmake", "meson": ""}


def path_command(
    what: Annotated[
        Literal["cmake", "hook", "meson", "schema"],
        Argument(
            case_sensitive=False,
            help="cmake is the value for OffloadArch_DIR, hook the CMake file that steers an unmodified project, "
            "meson the subproject, and schema the JSON schema of an OFFLOADARCH_CATALOG file.",
        ),
    ],
) -> None:
    """Print where the CMake and Meson files are.

    Example: offloadarch path cmake
    """
    path = Path(catalog.data_path("schema")) if what == "schema" else Path(installation.root(), _PLACES[what])
    output.lines([path.as_posix()])
