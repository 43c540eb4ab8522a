"""The options of `inspect`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.selection.request import selection_option
from offloadarch.support.options import Option, repeatable


class InspectRequest(NamedTuple):
    """List the targets that built files hold.

    Example: offloadarch inspect build --runs-on mi300x
    """

    paths: Annotated[
        tuple[str, ...], repeatable("Programs, libraries, objects, packages or folders.", "PATH", positional=True)
    ]
    expect: Annotated[str | None, selection_option("Exit 1 unless each file holds exactly this list.")] = None
    runs_on: Annotated[str | None, selection_option("Say what each of these GPUs would load; exit 1 on a gap.")] = None
    format: Annotated[Literal["lines", "json", "table"], Option("A table adds the size of each target.")] = "lines"
