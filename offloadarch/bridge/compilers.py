"""Turns what CMake and Meson say about their compilers into the commands that the resolver asks."""

import os
from collections.abc import Iterable, Iterator, Sequence

from offloadarch.bridge.fields import Fields
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.vendor import vendors
from offloadarch.selection.request import Command
from offloadarch.support.errors import failure


def from_cmake(fields: Fields) -> Iterator[Command]:
    """Yield each vendor's compiler once for each configuration of the build, such as Debug and Release."""
    for vendor in vendors():
        program = fields[f"{vendor}_program"]
        if program in ("", "none"):
            continue
        first = fields[f"{vendor}_arguments"].split(";")
        last = fields["compiler_flags"].split(";") if fields["flags_vendor"] == vendor else []
        for line in fields.lines(f"{vendor}_flags") or [""]:
            flags = [flag for flag in (*first, *_split_flags(line), *last) if flag]
            yield _command(program, flags, vendor, fields[f"{vendor}_standing"] or "named")


def from_meson(fields: Fields) -> Iterator[Command]:
    for vendor in vendors():
        words = fields.lines(f"{vendor}_command")
        if words:
            yield _command(words[0], words[1:], vendor, fields[f"{vendor}_standing"] or "enabled")


def places_searched(commands: Iterable[Command]) -> Iterator[str]:
    """Yield the paths at which a change could make one of these commands start another program."""
    for command in commands:
        yield command.program
        if not os.path.dirname(command.program):
            for folder in os.get_exec_path():
                yield folder
                yield os.path.join(folder, command.program)


def _command(program: str, flags: Sequence[str], vendor: VendorName, standing: str) -> Command:
    model = "hip" if vendor == "amd" else "cuda"
    if standing == "named":
        return Command(program, tuple(flags), model, "named")
    return Command(program, tuple(flags), model, "found" if standing == "found" else "enabled")


def _split_flags(line: str) -> list[str]:
    import shlex

    try:
        return shlex.split(line, posix=os.name != "nt")
    except ValueError as error:
        reason = f"can't read the compiler's flags, {line.strip()}: {str(error).lower()}."
        raise failure("bad-option", line, reason, "Correct CMAKE_<LANG>_FLAGS.") from None
