"""A request to resolve a selection, in the same form whether it came from the command line, Python or a build."""

import os
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from offloadarch.core.catalog.model import VendorName


class Command(NamedTuple):
    """A compiler to ask, with its flags."""

    program: str
    flags: tuple[str, ...] = ()
    # The vendor whose targets it is asked about. None means every vendor that such a compiler builds for.
    vendor: VendorName | None = None
    # How sure we are that the build uses it. "named": the caller said so. "enabled": the build system has chosen it,
    # or will. "found": it is on the machine, and the build may use another.
    standing: Literal["named", "enabled", "found"] = "named"


class Request(NamedTuple):
    """A selection and the options of `resolve`. Those without a comment are as docs/selection.md describes them."""

    selection: str
    compilers: tuple[Command, ...] = ()
    llvm: str | None = None
    rocm: str | None = None
    cuda: str | None = None
    # The flags that count when `llvm` stands in for a compiler.
    compiler_flags: tuple[str, ...] = ()
    supported: str | None = None
    # The name and the list of each library to match. They act as `supported`, and stand in for an empty selection.
    libraries: tuple[tuple[str, str], ...] = ()
    require: tuple[str, ...] = ()
    generics: str = "keep"
    fallback: str | None = None
    skip_unsupported: bool = False
    strict: bool = False
    allow_empty: bool = False
    runs_on: str | None = None
    compress: bool = False
    # The user's CMAKE_CUDA_ARCHITECTURES, which replaces the NVIDIA targets that the selection has or may detect.
    cuda_architectures: str | None = None
    # A selection that is only checked for mistakes, such as a project's default when the user has asked for another.
    unused: str = ""
    cache_dir: str | None = None

    @property
    def amd_flags(self) -> tuple[str, ...]:
        """The flags with which AMD's targets are compiled."""
        return next((command.flags for command in self.compilers if command.vendor != "nvidia"), self.compiler_flags)


def joined(items: Iterable[object]) -> str:
    """Join a list of items, such as a command's arguments, into one selection."""
    return ";".join(_with_path_quoted(str(item)) for item in items)


def _with_path_quoted(item: str) -> str:
    """Keep the name of an existing file in one piece, so that a shell's "@my node.json" needs no more quotes."""
    names_a_file = item.startswith("@") and os.path.exists(item[1:])
    return f'@"{item[1:]}"' if names_a_file else item


def words(text: str) -> tuple[str, ...]:
    """Split text at semicolons, commas and white space."""
    return tuple(re.findall(r"[^\s;,]+", text))
