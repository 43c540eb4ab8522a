"""The options of `env`."""

from typing import Annotated, NamedTuple

from offloadarch.builds.steering.shells import Shell
from offloadarch.commands.resolve.options import ToolOption
from offloadarch.selection.request import Request
from offloadarch.support.options import Option, repeatable

_SET = "Also set a project's own variable, in a format of resolve (by default cmake). Repeatable."
SetOption = Annotated[tuple[str, ...], repeatable(_SET, "NAME[:FORMAT]")]


class EnvRequest(NamedTuple):
    """Print the variables that give any build this list.

    Example: offloadarch env mi300x --format dotenv
    """

    resolve: Request
    format: Annotated[Shell | None, Option("By default, the shell in use. dotenv is for Docker and CI.")] = None
    tool: ToolOption = None
    own_variables: SetOption = ()
