"""The options of `slim`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.selection.request import selection_option
from offloadarch.support.options import Option, repeatable


class SlimRequest(NamedTuple):
    """Remove the device code that some GPUs would never load.

    Example: offloadarch slim build --runs-on mi300x --dry-run
    """

    paths: Annotated[
        tuple[str, ...], repeatable("Programs, libraries, objects, wheels or folders.", "PATH", positional=True)
    ]
    runs_on: Annotated[str | None, selection_option("The GPUs whose code stays. Required.")] = None
    output: Annotated[str | None, Option("Put a copy of each PATH in this folder.", "DIR")] = None
    in_place: Annotated[bool, Option("Replace the files themselves.")] = False
    dry_run: Annotated[bool, Option("Only say what it would save.")] = False
    keep_ptx: Annotated[bool, Option("Also keep PTX and SPIR-V, for later GPUs.")] = False
    ignore: Annotated[tuple[str, ...], repeatable("Leave these files as they are. Repeatable.", "GLOB")] = ()
    format: Annotated[Literal["text", "json"], Option("json lists each file.")] = "text"
