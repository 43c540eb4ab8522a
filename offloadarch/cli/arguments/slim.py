"""The arguments of `slim`."""

from typing import Annotated, Literal

from typer import Argument, Option

from offloadarch.cli.arguments.shared import Words, selection_option
from offloadarch.commands.resolve import text as resolve


def slim_command(
    paths: Annotated[list[str], Argument(metavar="PATH", help="Programs, libraries, objects, wheels or folders.")],
    runs_on: Annotated[Words, selection_option("The GPUs whose code stays. Required.")] = None,
    output: Annotated[str | None, Option(metavar="DIR", help="Put a copy of each PATH in this folder.")] = None,
    in_place: Annotated[bool, Option("--in-place", help="Replace the files themselves.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would save.")] = False,
    keep_ptx: Annotated[bool, Option("--keep-ptx", help="Also keep PTX and SPIR-V, for later GPUs.")] = False,
    ignore: Annotated[Words, Option(metavar="GLOB", help="Leave these files as they are. Repeatable.")] = None,
    form: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="json lists each file.")
    ] = "text",
) -> None:
    """Remove the device code that some GPUs would never load.

    Example: offloadarch slim build --runs-on mi300x --dry-run
    """
    from offloadarch.commands.slim import text as slim
    from offloadarch.commands.slim.request import SlimRequest

    selection = resolve.given(runs_on)
    slim.run(SlimRequest(tuple(paths), selection, output, in_place, dry_run, keep_ptx, tuple(ignore or ())), form)
