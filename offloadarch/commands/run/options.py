"""The options of `run`."""

from typing import Annotated, NamedTuple

from offloadarch.commands.env.options import SetOption
from offloadarch.commands.resolve.options import ToolOption
from offloadarch.selection.request import Request
from offloadarch.support.options import repeatable


class RunRequest(NamedTuple):
    """Run the command after -- so that it builds for this list.

    Example: offloadarch run mi300x -- cmake -B build
    """

    resolve: Request
    tool: ToolOption = None
    own_variables: SetOption = ()
    verify: Annotated[
        tuple[str, ...],
        repeatable("Afterwards, exit 1 unless this loads on every GPU of the list. Repeatable.", "PATH"),
    ] = ()
    # The words after --.
    command: tuple[str, ...] = ()
