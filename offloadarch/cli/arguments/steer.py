"""The arguments of `env` and `run`."""

from typing import Annotated

from typer import Context, Option

from offloadarch.builds.steering.shells import Shell
from offloadarch.cli.arguments.shared import ToolOption, request
from offloadarch.commands.env import text as steer

_Format = Annotated[
    Shell | None,
    Option("--format", case_sensitive=False, help="By default, the shell in use. dotenv is for Docker and CI."),
]
_OwnVariables = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME[:FORMAT]",
        help="Also set a project's own variable, in a format of resolve (by default cmake). Repeatable.",
    ),
]
_Verify = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="Afterwards, exit 1 unless this loads on every GPU of the list. Repeatable."),
]


def env_command(context: Context, shell: _Format = None, tool: ToolOption = None, own: _OwnVariables = None) -> None:
    """Print the variables that give any build this list.

    Example: offloadarch env mi300x --format dotenv
    """
    steer.env(request(context), tool, shell, own or ())


def run_command(context: Context, tool: ToolOption = None, own: _OwnVariables = None, verify: _Verify = None) -> None:
    """Run the command after -- so that it builds for this list.

    Example: offloadarch run mi300x -- cmake -B build
    """
    steer.run(request(context), tool, context.meta["command"], own or (), verify or ())
