"""Turns symbols into the names that C++ spells."""

import contextlib
import re
import shutil
from collections.abc import Iterable

from offloadarch.support.binary_tools import ToolFailed, find_llvm_tool, output_lines, response_file


def demangle(symbols: Iterable[str], folders: Iterable[str] = ()) -> dict[str, str]:
    """Return each symbol's name. With no demangler in these folders or on the PATH, a symbol is its own name."""
    names = {symbol: symbol for symbol in symbols}
    mangled = [symbol for symbol in names if re.fullmatch(r"_Z[\w.$]+", symbol, re.ASCII)]
    program = mangled and (find_llvm_tool("llvm-cxxfilt", folders) or shutil.which("c++filt"))
    if program:
        with contextlib.suppress(ToolFailed):
            lines = output_lines([program, "--no-strip-underscore", "@symbols"], {"symbols": response_file(mangled)})
            names.update(zip(mangled, "".join(lines).splitlines(), strict=False))
    return names


def without_result(name: str) -> str:
    """Only a template's name states its result. A kernel's is void, which it may spell with enable_if."""
    return re.sub(r"^(void|[\w:]*enable_if<.*?, void>::type) ", "", name)


def bare_name(name: str) -> str:
    """Return a kernel's name without its result, template arguments and parameters: ns::f for `void ns::f<1>(int)`."""
    return re.split(r"[<(]", without_result(name).replace("(anonymous namespace)::", ""), maxsplit=1)[0]
