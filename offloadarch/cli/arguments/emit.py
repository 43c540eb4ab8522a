"""The arguments of `emit`."""

from typing import Annotated

from typer import Context, Option

from offloadarch.cli.arguments.shared import CompressOption, request
from offloadarch.commands.resolve import text as resolve

_File = Annotated[str | None, Option("-o", "--output", metavar="FILE", help="Write here, not to stdout.")]


def cmake_command(context: Context, file: _File = None, compress: CompressOption = False) -> None:
    """Write a CMake module that sets the list.

    Example: offloadarch emit cmake cdna3 -o targets.cmake
    """
    resolve.run(request(context, compress), "cmake module", file=file)


def meson_command(context: Context, file: _File = None, compress: CompressOption = False) -> None:
    """Write a meson.build, for subdir(), that sets the list.

    Example: offloadarch emit meson cdna3 -o targets/meson.build
    """
    resolve.run(request(context, compress), "meson snippet", file=file)


def headers_command(
    context: Context, folder: Annotated[str, Option("-o", "--output", metavar="DIR", help="The include folder.")]
) -> None:
    """Write offloadarch/arch.h, hwid.h and host.h. With a selection, host.h has it as its list.

    Example: offloadarch emit headers cdna3 -o include
    """
    has_request = any(
        value and value != "keep" for value in context.obj.values()
    )  # "keep" is the default of --generics
    resolve.write_headers(request(context) if has_request else None, folder)
