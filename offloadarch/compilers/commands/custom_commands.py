"""Finds the compiler's commands among a build's custom commands, which compile_commands.json leaves out.

Meson has no HIP language, so its projects often call the compiler from a `generator` or a `custom_target`.
"""

import contextlib
import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.support.errors import failure
from offloadarch.support.process import Job, run_one

# The names that CMake and Meson give the rules of custom commands.
_RULES = ("CUSTOM_COMMAND", "CUSTOM_COMMAND_DEP")
_SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx")
_COMPILING_FLAGS = {"-c", "-dc", "--genco", "-cubin", "-fatbin", "-ptx"}
_SECONDS = 300


def read(build_dir: str, is_compiler: Callable[[str], bool]) -> list[Compilation]:
    """Return a command for each source that a custom command compiles."""
    found: list[Compilation] = []
    for folder, line in _command_lines(build_dir):
        if any(suffix in line for suffix in _SOURCE_SUFFIXES):
            with contextlib.suppress(ValueError):  # a script that only a shell can split is no plain compilation
                found += _compilations(shlex.split(line), folder, is_compiler)
    return found


def _command_lines(build_dir: str) -> Iterator[tuple[str, str]]:
    """Yield the folder and the text of each custom command, from Ninja or from the Makefiles that CMake wrote."""
    if os.path.isfile(os.path.join(build_dir, "build.ninja")):
        yield from ((entry["directory"], entry["command"]) for entry in json.loads(_ask_ninja(build_dir)))
        return
    for target_folder in _lines(Path(build_dir, "CMakeFiles", "TargetDirectories.txt")):
        for line in _lines(Path(target_folder, "build.make")):
            # CMake's own compilations use make's variables, and are in compile_commands.json.
            if line.startswith("\t") and "_FLAGS)" not in line:
                yield os.path.abspath(build_dir), line.replace("\\$$", "$")


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines() if path.is_file() else []


def _ask_ninja(build_dir: str) -> bytes:
    ninja = os.environ.get("NINJA") or shutil.which("ninja") or shutil.which("ninja-build") or "ninja"
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "commands.json")
        try:
            outcome = run_one(Job([ninja, "-t", "compdb", *_RULES], build_dir, output_file=str(listing)), _SECONDS)
            if outcome.status == 0:
                return listing.read_bytes()
            cause = outcome.output.strip()
        except OSError as error:
            cause = str(error)
    reason = f"can't ask Ninja for the custom commands in {build_dir}: {cause.rstrip('.')}."
    fix = "Put ninja on the PATH, or name the folder's compile_commands.json to do without them."
    raise failure("bad-environment", build_dir, reason, fix)


def _compilations(words: Sequence[str], folder: str, is_compiler: Callable[[str], bool]) -> Iterator[Compilation]:
    """Yield the compilations in a shell's command line, such as `cd gpu && cmake -E env A=1 hipcc -c a.hip`."""
    for _, group in groupby(words, key=lambda word: word == "&&"):
        step = list(group)
        if step[0] == "cd":
            folder = os.path.join(folder, step[-1])
            continue
        command = _from_the_compiler_on(step, folder, is_compiler)
        sources = [word for before, word in pairwise(command) if _is_source(word) and before not in ("-o", "-include")]
        for source in sources:
            arguments = tuple(word for word in command if word == source or word not in sources)
            yield Compilation(folder, os.path.join(folder, source), arguments)


def _from_the_compiler_on(step: list[str], folder: str, is_compiler: Callable[[str], bool]) -> list[str]:
    """Return a command without what launches its compiler, or nothing if it compiles no source.

    A program is asked what it is only if it is given a source, and a GPU target or a flag such as -c.
    """
    first_source = next((index for index, word in enumerate(step) if _is_source(word)), 0)
    if not first_source or not (
        _COMPILING_FLAGS.intersection(step) or Compilation(folder, "", tuple(step)).names_targets
    ):
        return []
    for index, word in enumerate(step[:first_source]):
        program = shutil.which(os.path.join(folder, word) if os.path.dirname(word) else word)
        if program and is_compiler(program):
            return step[index:]
    return []


def _is_source(word: str) -> bool:
    return word.endswith(_SOURCE_SUFFIXES) and not word.startswith("-")
