"""Finds the compiler's commands among a Ninja build's custom commands, which compile_commands.json leaves out.

Meson has no HIP language, so its projects often call the compiler from a `generator` or a `custom_target`.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.support.errors import failure

# The names that CMake and Meson give the rules of custom commands.
_RULES = ("CUSTOM_COMMAND", "CUSTOM_COMMAND_DEP")
_COMPILER = re.compile(r"(?:(?:amd)?clang(?:\+\+)?|hipcc|nvcc)(?:-[\d.]+)?(?:\.exe)?")
_SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx")
_SECONDS = 300


def read(build_dir: str) -> list[Compilation]:
    """Return a command for each source that a custom command compiles. Only Ninja can list them."""
    if not os.path.isfile(os.path.join(build_dir, "build.ninja")):
        return []
    found: list[Compilation] = []
    for entry in json.loads(_ask_ninja(build_dir)):
        if _COMPILER.search(entry["command"]):
            found += _compilations(shlex.split(entry["command"]), entry["directory"])
    return found


def _ask_ninja(build_dir: str) -> bytes:
    ninja = os.environ.get("NINJA") or shutil.which("ninja") or shutil.which("ninja-build") or "ninja"
    command = [ninja, "-t", "compdb", *_RULES]
    try:
        return subprocess.run(command, cwd=build_dir, capture_output=True, check=True, timeout=_SECONDS).stdout
    except (OSError, subprocess.SubprocessError) as error:
        reason = f"can't ask Ninja for the custom commands in {build_dir}: {str(error).rstrip('.')}."
        fix = "Put ninja on the PATH, or name the folder's compile_commands.json to do without them."
        raise failure("bad-environment", build_dir, reason, fix) from None


def _compilations(words: Sequence[str], folder: str) -> Iterator[Compilation]:
    """Yield the compilations in a shell's command line, such as `cd gpu && cmake -E env A=1 hipcc -c a.hip`."""
    for _, group in groupby(words, key=lambda word: word == "&&"):
        step = list(group)
        if step[0] == "cd":
            folder = os.path.join(folder, step[-1])
            continue
        starts = [index for index, word in enumerate(step) if _COMPILER.fullmatch(os.path.basename(word))]
        command = step[starts[0] :] if starts else []
        sources = [word for before, word in pairwise(command) if _is_source(word) and before not in ("-o", "-include")]
        for source in sources:
            arguments = tuple(word for word in command if word == source or word not in sources)
            yield Compilation(folder, os.path.join(folder, source), arguments)


def _is_source(word: str) -> bool:
    return word.endswith(_SOURCE_SUFFIXES) and not word.startswith("-")
