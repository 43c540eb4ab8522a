"""The arguments of `show`."""

from typing import Annotated

from typer import Argument

from offloadarch.cli.arguments.shared import (
    complete_name,
)


def show_command(
    name: Annotated[
        str | None,
        Argument(help="A target, family, product or capability.", autocompletion=complete_name, show_default=False),
    ] = None,
) -> None:
    """Print a table of all targets, or explain one name.

    Example: offloadarch show 'RX 7900 XTX'
    """
    from offloadarch.commands.show import text as show

    show.run(name)
