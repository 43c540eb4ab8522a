"""Works out why a build that succeeded did not take the list."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offloadarch.builds.steering import command_line
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import vendors
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.files import read_text

_BUILD_FILES = ("GNUmakefile", "Makefile", "makefile", "CMakeLists.txt", "setup.py")
# The start of a line that gives a variable its value, in make, in Python or in CMake.
_ASSIGNMENT = r"\s*(?:export\s+)?(?P<name>[A-Za-z_]\w*)\s*[?:+]?=|\s*(?i:set)\s*\(\s*(?P<cmake_name>[A-Za-z_]\w*)"
_INSTALLERS = {"pip", "pipx", "uv"}


class Finished(NamedTuple):
    """A command that has succeeded."""

    command: Sequence[str]
    # When it started, in seconds since the epoch.
    started: float
    # The list that it was given, and the same as the value of OFFLOAD_ARCH.
    targets: Sequence[TargetId]
    selection: str


def likely_cause(path: str, held: Sequence[TargetId], build: Finished) -> str:
    """Return the likely cause that the path holds these targets, and the fix."""
    words = [word for simple in command_line.simple_commands(build.command) for word in simple]
    folders = [os.curdir, os.path.dirname(path), *filter(os.path.isdir, words)]
    for folder in folders:
        if _configured_for_another_list(folder, build.selection):
            return (
                f"The CMake build in {folder or os.curdir} was not configured for this list: do that under `run` too."
            )
    strangers = [target for target in held if target not in build.targets]
    own_list = next(_own_lists(folders, strangers), "")
    if not _changed_since(path, build.started):
        stale = f"The command did not write {path}, so it was probably up to date from a build for another list"
        return f"{stale}: clean the build, and run it again. {own_list}".rstrip()
    if own_list:
        return own_list
    if _is_another_form(held, build.targets):
        return (
            "It has the list's processors, so the project probably decides on PTX, suffixes or features by itself: "
            "look for an option of its own."
        )
    if _INSTALLERS.intersection(words) or command_line.program(build.command) in _INSTALLERS:
        return (
            "The installer probably took a ready wheel, or one from its cache: pass it --no-cache-dir and --no-binary."
        )
    return (
        "Either some objects were up to date from a build for another list (clean the build), or the project has a "
        "variable of its own for the list (name it with --set), or a cache gave back an old object (switch it off)."
    )


def _is_another_form(held: Sequence[TargetId], targets: Sequence[TargetId]) -> bool:
    """Return whether a target of the list is wholly missing, although the processors are the same."""
    has_same_processors = {target.processor for target in held} == {target.processor for target in targets}
    return has_same_processors and not set(targets) <= set(held)


def _configured_for_another_list(folder: str, selection: str) -> bool:
    """Return whether the folder is a CMake build whose cache lacks this selection, which the hook leaves there."""
    entries = _lines(os.path.join(folder, "CMakeCache.txt"))
    ours = {f"OFFLOAD_ARCH:STRING={selection}", f"_OFFLOADARCH_ENVIRONMENT:INTERNAL={selection}"}
    return bool(entries) and ours.isdisjoint(entries)


def _changed_since(path: str, moment: float) -> bool:
    """Return whether the file, or any file in the folder, was written or put there since then."""
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = filter(os.path.exists, inside) if os.path.isdir(path) else [path]
    # A copy may keep its old time of modification, but not its time of change.
    return any(max(os.path.getmtime(file), os.path.getctime(file)) >= moment for file in files)


def _own_lists(folders: Sequence[str], strangers: Sequence[TargetId]) -> Iterator[str]:
    """Yield a sentence for each line of a build file that puts one of these targets into a variable."""
    processors = {target.processor for target in strangers}
    for file in dict.fromkeys(os.path.normpath(os.path.join(f, name)) for f in folders for name in _BUILD_FILES):
        for number, line in enumerate(_lines(file), 1):
            assignment = re.match(_ASSIGNMENT, line)
            if assignment and processors.intersection(re.findall(f"{_prefix()}[0-9a-z]+", line)):
                name = assignment["name"] or assignment["cmake_name"]
                yield f"The project has a list of its own at {file}:{number}: add --set {name}{_format_of(line)}."


def _prefix() -> str:
    """Return a pattern for the start of any processor's name."""
    return f"(?:{'|'.join(prefix for vendor in vendors().values() for prefix in vendor.prefixes)})"


def _lines(file: str) -> list[str]:
    try:
        return read_text(file).splitlines()
    except OffloadArchError:
        return []


def _format_of(line: str) -> str:
    """Return the ending of --set that writes a list the way this line does."""
    if re.search(r"-(offload-arch|gencode|arch)\b", line):
        return ":flags"
    if re.search(f"[0-9a-z+-],{_prefix()}", line):
        return ":comma"
    if re.search(rf"=.*[0-9a-z+-]\s+{_prefix()}", line):
        return ":space"
    return ""
