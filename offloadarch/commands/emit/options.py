"""The options of the three `emit` commands."""

from typing import Annotated, NamedTuple

from offloadarch.commands.resolve.options import CompressOption
from offloadarch.selection.request import Request
from offloadarch.support.options import Option

_FileOption = Annotated[str | None, Option("Write here, not to stdout.", "FILE", short_flag="-o")]


class CMakeRequest(NamedTuple):
    """Write a CMake module that sets the list.

    Example: offloadarch emit cmake cdna3 -o targets.cmake
    """

    resolve: Request
    output: _FileOption = None
    compress: CompressOption = False


class MesonRequest(NamedTuple):
    """Write a meson.build, for subdir(), that sets the list.

    Example: offloadarch emit meson cdna3 -o targets/meson.build
    """

    resolve: Request
    output: _FileOption = None
    compress: CompressOption = False


class HeadersRequest(NamedTuple):
    """Write offloadarch/arch.h, hwid.h and host.h. With a selection, host.h has it as its list.

    Example: offloadarch emit headers cdna3 -o include
    """

    output: Annotated[str, Option("The include folder.", "DIR", short_flag="-o")]
    resolve: Request | None = None
