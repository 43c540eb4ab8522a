"""Prints the result of `path`."""

from pathlib import Path

from offloadarch.commands import output
from offloadarch.commands.path.options import PathRequest
from offloadarch.core import catalog
from offloadarch.support import installation


def run(request: PathRequest) -> None:
    root = Path(installation.root())
    schema = Path(catalog.data_path("schema"))
    places = {"cmake": root / "cmake", "hook": root / "cmake/hook.cmake", "meson": root, "schema": schema}
    output.lines([places[request.what].as_posix()])
