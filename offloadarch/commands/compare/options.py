"""The options of `compare`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.selection.request import selection_option
from offloadarch.support.options import Option, repeatable


class CompareRequest(NamedTuple):
    """Say which targets a project's kernels really need, and print the shortest safe list.

    Each target is compared with the one that would load in its place: its generic, or an older cubin.

    Example: offloadarch compare -p build
    """

    paths: Annotated[
        tuple[str, ...], repeatable("Built files; or with -p, the sources to compile.", "PATH", positional=True)
    ] = ()
    build_dir: Annotated[str | None, Option("Compile the sources in compile_commands.json there.", "BUILD_DIR")] = None
    targets: Annotated[str | None, selection_option("The list to compare, in place of the build's or the files'.")] = (
        None
    )
    jobs: Annotated[int | None, Option("Run N compilers at once; by default, one for each core.", "N")] = None
    ignore: Annotated[tuple[str, ...], repeatable("Leave out these kernels. Repeatable.", "GLOB")] = ()
    format: Annotated[Literal["text", "json"], Option("json has every kernel.")] = "text"
    # With `build_dir`: compile only the sources of these object files, or of the objects in these folders.
    objects: tuple[str, ...] | None = None
