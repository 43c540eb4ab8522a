"""The arguments of `resolve`."""

from typing import Annotated

from typer import Context, Option

from offloadarch.cli.arguments.shared import CompressOption, ToolOption, request
from offloadarch.commands.resolve import text as resolve


def resolve_command(
    context: Context,
    form: Annotated[resolve.Format, Option("--format", case_sensitive=False, help="How to print the list.")] = "lines",
    explain: Annotated[bool, Option("--explain", help="Also say where each target came from.")] = False,
    tool: ToolOption = None,
    compress: CompressOption = False,
) -> None:
    """Turn a selection into a list of target IDs.

    Example: offloadarch resolve 'cdna;rdna3;no-igpu' --rocm 7.2
    """
    resolve.run(request(context, compress), form, explain, tool=tool)
