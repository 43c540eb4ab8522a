"""Variables such as CMAKE_ARGS and NVCC_APPEND_FLAGS, which hold many arguments, of which only some are ours.

The user's other arguments are kept exactly as they were written. Some readers split these variables as a shell does,
and others only at white space, so quoting them anew could change their meaning.
"""

import io
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from offloadarch.core.catalog.tools import tools


class Argument(NamedTuple):
    """One argument, or an option together with the value that follows it."""

    # Without its quotes, and with a separate value joined on: -DX=1 for `-D X=1`, -arch=sm_80 for `-arch sm_80`.
    meaning: str
    # As it stands in the variable, with the white space before it.
    written: str


class Split(NamedTuple):
    # The text that is left.
    kept: str
    # The arguments that choose targets.
    removed: list[Argument]


def split_cmake_args(text: str, also: Collection[str] = ()) -> Split:
    """Take out of CMAKE_ARGS the definitions of target lists and of the variables in `also`, and our own -C file."""
    names = {"OFFLOAD_ARCH", *also, *(each.name for each in tools()["cmake"].settings if each.kind == "cmake")}

    def is_ours(argument: str) -> bool:
        if argument.startswith("-D"):
            return re.split("[:=]", argument.removeprefix("-D"))[0] in names
        return argument.startswith("-C") and argument.endswith("/offloadarch-preload.cmake")

    return _split(_arguments(text, {"-D", "-C"}, joiner=""), is_ours)


def split_compiler_flags(text: str, target_options: Collection[str]) -> Split:
    """Take out of a compiler's flags the options that name targets."""
    arguments = _arguments(text, target_options, joiner="=")
    return _split(arguments, lambda argument: argument.partition("=")[0] in target_options)


def join(arguments: Iterable[str]) -> str:
    """Return the arguments as one text. Only those that need it are quoted, so that both kinds of reader agree."""
    return " ".join(shlex.quote(each) if re.search(r"""[\s"'\\]""", each) else each for each in arguments)


def _split(arguments: list[Argument], is_removed: Callable[[str], bool]) -> Split:
    kept = "".join(argument.written for argument in arguments if not is_removed(argument.meaning))
    return Split(kept.lstrip(), [argument for argument in arguments if is_removed(argument.meaning)])


def _arguments(text: str, options_with_value: Collection[str], joiner: str) -> list[Argument]:
    arguments: list[Argument] = []
    for word in _words(text):
        if arguments and arguments[-1].meaning in options_with_value:
            option = arguments.pop()
            word = Argument(option.meaning + joiner + word.meaning, option.written + word.written)
        arguments.append(word)
    return arguments


def _words(text: str) -> list[Argument]:
    """Return the words as a shell splits them or, if a quote is left open, as split at white space."""
    stream = io.StringIO(text + " ")
    lexer = shlex.shlex(stream, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    words = []
    start = 0
    try:
        for word in lexer:
            end = stream.tell() - 1  # The lexer has read the white space that ends the word.
            words.append(Argument(word, text[start:end]))
            start = end
    except ValueError:
        return [Argument(written.lstrip(), written) for written in re.findall(r"\s*\S+", text.rstrip())]
    return words
