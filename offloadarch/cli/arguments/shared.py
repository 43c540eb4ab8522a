"""The resolver's options, declared once for all the commands that take them."""

import re
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer
from typer.core import TyperCommand
from typer.main import get_command

from offloadarch.commands.resolve import text as resolve
from offloadarch.core import catalog, groups
from offloadarch.core.catalog import products
from offloadarch.core.catalog.model import FEATURES
from offloadarch.core.catalog.tools import tools
from offloadarch.selection.request import Request


def complete_name(incomplete: str) -> list[str]:
    words = [*catalog.processors(), *groups.by_name(), "native", *products.by_key()]
    return [word for word in words if word.startswith(incomplete.lower())]


def _complete_capability(incomplete: str) -> list[str]:
    return [word for word in (*catalog.capabilities(), *FEATURES) if word.startswith(incomplete.lower())]


def complete_tool(incomplete: str) -> list[str]:
    return [name for name in tools() if name.startswith(incomplete.lower())]


def selection_option(description: str) -> Any:
    return Option(metavar="SELECTION", help=description, autocompletion=complete_name, show_default=False)


CompressOption = Annotated[
    bool, Option("--compress", help="Add flags that compress device code, in a format that --rocm and --cuda can read.")
]
ToolOption = Annotated[
    str | None,
    Option(
        "--for",
        metavar="TOOL",
        help="Write the list as this tool takes it: torch, kokkos, spack, ...",
        autocompletion=complete_tool,
    ),
]
_shared = Typer(add_completion=False)
Words = list[str] | None


@_shared.command()
def _declare(
    selection: Annotated[
        Words,
        Argument(
            metavar="SELECTION",
            help="Targets (gfx90a:xnack+), families (cdna, gfx110X), products (RX 7900 XTX), "
            "releases (rocm7.2), all, native, @FILE, no-ITEM.",
            autocompletion=complete_name,
            show_default=False,
        ),
    ] = None,
    offload_arch: Annotated[
        Words, selection_option("More of the selection, so that you can paste a compiler's flags.")
    ] = None,
    compiler: Annotated[
        str | None, Option(metavar="PATH", help="Keep only what this clang, amdclang, hipcc or nvcc builds.")
    ] = None,
    compiler_flag: Annotated[Words, Option(metavar="FLAG", help="Pass this flag to that compiler. Repeatable.")] = None,
    llvm: Annotated[
        str | None, Option(metavar="RELEASES", help="Keep what these LLVM releases build: 19, '>=17,<23'.")
    ] = None,
    rocm: Annotated[
        str | None, Option(metavar="RELEASES", help="Keep what these ROCm releases build and load: 7.2, '>=6.4'.")
    ] = None,
    cuda: Annotated[
        str | None, Option(metavar="RELEASES", help="Keep what these CUDA toolkits build: 12.8, '>=12.4'.")
    ] = None,
    supported: Annotated[Words, selection_option("Keep only these targets, which the project supports.")] = None,
    require: Annotated[
        Words,
        Option(
            metavar="CAPABILITY",
            help="Keep only targets that have this, such as mfma. Repeatable.",
            autocompletion=_complete_capability,
        ),
    ] = None,
    generics: Annotated[
        resolve.Generics,
        Option(
            case_sensitive=False,
            help="Keep generic targets, expand them into processors, or fold processors into them.",
        ),
    ] = "keep",
    fallback: Annotated[
        Words, selection_option("What native means if there is no GPU. With none, native is left out.")
    ] = None,
    skip_unsupported: Annotated[
        bool, Option("--skip-unsupported", help="Leave out a named target that can't be built, and do not fail.")
    ] = False,
    strict: Annotated[
        bool, Option("--strict", help="Fail if a member of a family can't be built, and do not leave it out.")
    ] = False,
    allow_empty: Annotated[bool, Option("--allow-empty", help="Accept an empty list.")] = False,
    runs_on: Annotated[Words, selection_option("Exit 1 unless the list's code loads on these GPUs.")] = None,
) -> None:
    """This never runs. typer reads the options from its parameters, which are also those of `resolve.request`."""


SELECTION_PARAMETERS = get_command(_shared).params


class PlainCommand(TyperCommand):
    """A command whose help does not show Python's types beside its arguments."""

    def get_help(self, ctx: Any) -> str:
        return re.sub(r"<(list\[str\]|str)>", lambda found: " " * len(found[0]), super().get_help(ctx))


class TakesRequest(PlainCommand):
    """A command that takes the resolver's options besides its own. Its function gets them from `request`."""

    def __init__(self, *arguments: Any, params: list[Any], **options: Any) -> None:
        super().__init__(*arguments, params=[*SELECTION_PARAMETERS, *params], **options)

    def invoke(self, ctx: Any) -> Any:
        ctx.obj = {parameter.name: ctx.params.pop(parameter.name) for parameter in SELECTION_PARAMETERS}
        return super().invoke(ctx)


class TakesCommand(TakesRequest):
    """A command that also takes another command after `--`. Its function finds that in `context.meta["command"]`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def request(context: Context, compress: bool = False) -> Request:
    return resolve.request(**context.obj, compress=compress)
