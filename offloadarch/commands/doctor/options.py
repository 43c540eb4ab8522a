"""The options of `doctor`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.selection.request import selection_option
from offloadarch.support.options import Option, repeatable


class DoctorRequest(NamedTuple):
    """Say whether a program will run on a GPU, and if not, why.

    It explains "invalid device function" and "no kernel image".

    Example: offloadarch doctor build --runs-on mi300x
    """

    paths: Annotated[
        tuple[str, ...],
        repeatable(
            "Files, folders or container images. By default: the active environment, and ROCm.",
            "[PATH]",
            positional=True,
        ),
    ] = ()
    runs_on: Annotated[
        str | None, selection_option("The machines to ask about, one for each item; by default, native.")
    ] = None
    driver: Annotated[
        str | None, Option("NVIDIA's driver on machines that don't say: 535.104.05 or 12.2.", "VERSION")
    ] = None
    rocm: Annotated[str | None, Option("The ROCm release on machines that don't say.", "VERSION")] = None
    since: Annotated[
        tuple[str, ...], repeatable("List the GPUs lost and gained since this earlier release. Repeatable.", "OLD")
    ] = ()
    ignore: Annotated[tuple[str, ...], repeatable("Leave out the files that match. Repeatable.", "GLOB")] = ()
    strict: Annotated[bool, Option("Exit 1 on `unknown` too, and if there is no device code.")] = False
    all: Annotated[bool, Option("Cut nothing from the text.")] = False
    format: Annotated[
        Literal["text", "json", "table", "markdown"],
        Option("A table has a row for each package. json has every detail."),
    ] = "text"
