"""The arguments of `detect`."""

from typing import Annotated

from typer import Option

from offloadarch.commands.detect import text as detect


def detect_command(
    form: Annotated[
        detect.Format,
        Option(
            "--format",
            case_sensitive=False,
            help="json saves the machine for @FILE, table describes each GPU, and the rest list processors.",
        ),
    ] = "lines",
    physical: Annotated[bool, Option("--physical", help="Ignore the variables that hide or override GPUs.")] = False,
    sysroot: Annotated[
        str | None,
        Option(
            metavar="DIR", help="Read a copy of a machine's /sys from this folder. OFFLOADARCH_SYSROOT does the same."
        ),
    ] = None,
) -> None:
    """List this machine's GPUs, as the runtime will see them.

    Example: offloadarch detect --format table
    """
    detect.run(form, physical, sysroot)
