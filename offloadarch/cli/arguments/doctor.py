"""The arguments of `doctor`."""

from typing import Annotated, Literal

from typer import Argument, Option

from offloadarch.cli.arguments.shared import Words, selection_option
from offloadarch.commands.doctor.request import DoctorRequest
from offloadarch.commands.resolve import text as resolve

Format = Literal["text", "json", "table", "markdown"]


def doctor_command(
    paths: Annotated[
        Words,
        Argument(
            metavar="[PATH]",
            help="Files, folders or container images. By default: the active environment, and ROCm.",
            show_default=False,
        ),
    ] = None,
    runs_on: Annotated[
        Words, selection_option("The machines to ask about, one for each item; by default, native.")
    ] = None,
    driver: Annotated[
        str | None, Option(metavar="VERSION", help="NVIDIA's driver on machines that don't say: 535.104.05 or 12.2.")
    ] = None,
    rocm: Annotated[str | None, Option(metavar="VERSION", help="The ROCm release on machines that don't say.")] = None,
    since: Annotated[
        Words, Option(metavar="OLD", help="List the GPUs lost and gained since this earlier release. Repeatable.")
    ] = None,
    ignore: Annotated[Words, Option(metavar="GLOB", help="Leave out the files that match. Repeatable.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit 1 on `unknown` too, and if there is no device code.")
    ] = False,
    shows_all: Annotated[bool, Option("--all", help="Cut nothing from the text.")] = False,
    form: Annotated[
        Format,
        Option("--format", case_sensitive=False, help="A table has a row for each package. json has every detail."),
    ] = "text",
) -> None:
    """Say whether a program will run on a GPU, and if not, why.

    It explains "invalid device function" and "no kernel image".

    Example: offloadarch doctor build --runs-on mi300x
    """
    from offloadarch.commands.doctor import text as doctor

    request = DoctorRequest(
        paths=tuple(paths or ()),
        runs_on=resolve.given(runs_on),
        driver=driver,
        rocm=rocm,
        strict=strict,
        ignore=tuple(ignore or ()),
        since=tuple(since or ()),
    )
    doctor.run(request, form, shows_all)
