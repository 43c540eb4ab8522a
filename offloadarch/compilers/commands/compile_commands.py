"""Reads a build's compile_commands.json."""

import json
import os
import shlex
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from offloadarch.core.compiler import flag_lists
from offloadarch.support.errors import failure

_INCLUDE_FLAGS = ("-isystem", "-iquote", "-idirafter", "-I")


class Compilation(NamedTuple):
    """One entry of compile_commands.json: a command, the folder that it runs in, and the source that it compiles."""

    folder: str
    file: str
    arguments: tuple[str, ...]

    @property
    def compiler(self) -> tuple[str, ...]:
        """The words that start the compiler, such as `ccache hipcc`."""
        before_flags = takewhile(lambda word: not word.startswith("-"), self.arguments)
        return tuple(word for word in before_flags if os.path.basename(word) != os.path.basename(self.file))

    @property
    def program(self) -> str:
        """The compiler, without a launcher such as ccache."""
        program = self.compiler[-1]
        return os.path.join(self.folder, program) if os.path.dirname(program) else program

    @property
    def names_targets(self) -> bool:
        return any(flag_list.targets_after(self.arguments) for flag_list in flag_lists())

    @property
    def include_dirs(self) -> tuple[str, ...]:
        folders = []
        for word, next_word in pairwise([*self.arguments, ""]):
            for flag in _INCLUDE_FLAGS:
                if word.startswith(flag):
                    folders.append(os.path.join(self.folder, word.removeprefix(flag) or next_word))
        return tuple(folders)


def read(build_dir: str) -> dict[str, list[Compilation]]:
    """Return the commands of a build folder, or of the named JSON file, by the real path of each source."""
    path = build_dir if os.path.isfile(build_dir) else os.path.join(build_dir, "compile_commands.json")
    fix = "Name a build folder of Meson's, or of CMake's with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON."
    by_source: dict[str, list[Compilation]] = {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            entries = json.load(file)
        for entry in entries:
            compilation = _compilation(entry, os.path.dirname(os.path.abspath(path)))
            by_source.setdefault(os.path.realpath(compilation.file), []).append(compilation)
    except OSError as error:
        raise failure("bad-file", path, f"can't read {path}: {error.strerror}.", fix) from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise failure("bad-file", path, f"{path} is not a compilation database ({error!r}).", fix) from None
    return by_source


def _compilation(entry: dict[str, Any], build_dir: str) -> Compilation:
    folder = os.path.join(build_dir, entry["directory"])
    words = entry.get("arguments") or shlex.split(entry["command"] or "")
    return Compilation(folder, os.path.join(folder, entry["file"]), tuple(map(str, words)))
