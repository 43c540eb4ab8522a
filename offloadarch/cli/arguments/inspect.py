"""The arguments of `inspect`."""

from typing import Annotated, Literal

from typer import Argument, Option

from offloadarch.cli.arguments.shared import (
    Words,
    selection_option,
)
from offloadarch.commands.resolve import text as resolve


def inspect_command(
    files: Annotated[list[str], Argument(metavar="PATH", help="Programs, libraries, objects, packages or folders.")],
    expect: Annotated[Words, selection_option("Exit 1 unless each file holds exactly this list.")] = None,
    runs_on: Annotated[Words, selection_option("Say what each of these GPUs would load; exit 1 on a gap.")] = None,
    form: Annotated[
        Literal["lines", "json", "table"],
        Option("--format", case_sensitive=False, help="A table adds the size of each target."),
    ] = "lines",
) -> None:
    """List the targets that built files hold.

    Example: offloadarch inspect build --runs-on mi300x
    """
    from offloadarch.commands.inspect import text as inspect
    from offloadarch.commands.inspect.command import InspectRequest

    inspect.run(InspectRequest(tuple(files), resolve.given(expect), resolve.given(runs_on)), form)
