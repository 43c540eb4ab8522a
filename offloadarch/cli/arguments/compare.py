"""The arguments of `compare`."""

from typing import Annotated, Literal

from typer import Argument, Option

from offloadarch.cli.arguments.shared import Words, selection_option
from offloadarch.commands.resolve import text as resolve


def compare_command(
    paths: Annotated[Words, Argument(metavar="PATH", help="Built files; or with -p, the sources to compile.")] = None,
    build_dir: Annotated[
        str | None, Option("-p", metavar="BUILD_DIR", help="Compile the sources in compile_commands.json there.")
    ] = None,
    targets: Annotated[Words, selection_option("The list to compare, in place of the build's or the files'.")] = None,
    jobs: Annotated[
        int | None, Option("-j", metavar="N", help="Run N compilers at once; by default, one for each core.")
    ] = None,
    ignore: Annotated[Words, Option("--ignore", metavar="GLOB", help="Leave out these kernels. Repeatable.")] = None,
    form: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="json has every kernel.")
    ] = "text",
) -> None:
    """Say which targets a project's kernels really need, and print the shortest safe list.

    Each target is compared with the one that would load in its place: its generic, or an older cubin.

    Example: offloadarch compare -p build
    """
    from offloadarch.commands.compare import text as compare
    from offloadarch.commands.compare.model import CompareRequest

    compare.run(CompareRequest(tuple(paths or ()), build_dir, resolve.given(targets), tuple(ignore or ()), jobs), form)
