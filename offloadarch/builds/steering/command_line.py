"""What can be told about a build from the command that starts it."""

import os
import re
import shlex
from collections.abc import Sequence

from offloadarch.core.catalog.tools import Tool
from offloadarch.core.compiler import compilers

# These give a compiler each file's own targets, to which nothing may be added.
BUILD_SYSTEMS = {"cmake", "ninja", "meson", "pip", "pipx", "uv", "python", "py", "conda", "mamba", "spack", "eb"}
MAKES = {"make", "gmake"}
SHELLS = {"sh", "bash", "dash", "ksh", "zsh", "fish"}
_BUILDERS = {*BUILD_SYSTEMS, *MAKES, *SHELLS}
# These run another command, which follows their own options.
_WRAPPERS = {"env", "exec", "ionice", "nice", "nohup", "srun", "stdbuf", "sudo", "taskset", "time", "timeout"}
# With one of these, cmake does something other than configure.
_CMAKE_ACTION = (
    r"--(build|install|open|workflow|find-package|list-presets|system-information|print-config-dir|license)(=.*)?"
    r"|--?(help|usage|version).*|-[EHNh]|-P.*|/[?V]"
)


def unwrapped(command: Sequence[str]) -> Sequence[str]:
    """Return the command without what only wraps it: `pip install .` for `env MAX_JOBS=4 nice pip install .`."""
    if command and (_name(command[0]) in _WRAPPERS or "=" in command[0]):
        for index, word in enumerate(command):
            if "=" not in word and _name(word) in {*_BUILDERS, *compilers()}:
                return command[index:]
    return command


def program(command: Sequence[str]) -> str:
    """Return the name of the program that gets any arguments added to the command, such as "pip" for pip3.exe."""
    return _name(unwrapped(command)[0]) if command else ""


def simple_commands(command: Sequence[str]) -> list[Sequence[str]]:
    """Return the commands that this one runs. For `sh -c SCRIPT`, they are those in the script."""
    command = unwrapped(command)
    if program(command) in SHELLS:
        for index, word in enumerate(command[:-1]):
            if re.fullmatch("-[a-z]*c[a-z]*", word):
                return [simple for part in _parts_of(command[index + 1]) for simple in simple_commands(part)]
    return [command] if command else []


def is_cmake_configure(command: Sequence[str]) -> bool:
    arguments = unwrapped(command)[1:]
    if program(command) != "cmake" or not arguments:
        return False
    return not any(re.fullmatch(_CMAKE_ACTION, argument) for argument in arguments)


def tools_in_use(command: Sequence[str], tools: Sequence[Tool]) -> list[Tool]:
    """Return the tools that the command names, or whose source is in the current folder or in one that it names."""
    words = [word for simple in simple_commands(command) for word in simple]
    packages = {_package(word) for word in words}
    folders = [os.curdir, *filter(os.path.isdir, words)] if words else []

    def is_shown(sign: str) -> bool:
        if "/" in sign:
            return any(os.path.exists(os.path.join(folder, sign)) for folder in folders)
        return sign in packages

    return [tool for tool in tools if any(map(is_shown, tool.signs))]


def _name(path: str) -> str:
    return os.path.basename(path).lower().removesuffix(".exe").rstrip("0123456789.")


def _package(word: str) -> str:
    """Return the name in a requirement, a file's name or a URL: flash-attn for flash_attn==2.8.3."""
    name = os.path.basename(word).lower().replace("_", "-")
    return re.split(r"[.=<>~!@\[]|-[0-9]", name)[0]


def _parts_of(script: str) -> list[list[str]]:
    """Return the words of a shell script, cut into commands at ;, &&, | and the like."""
    separators = "();|&\n"
    lexer = shlex.shlex(script, posix=True, punctuation_chars=separators)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    parts: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(separators):
                parts[-1].append(word)
            else:
                parts.append([])
    except ValueError:
        pass  # A quote is left open, which the shell will report.
    return parts
