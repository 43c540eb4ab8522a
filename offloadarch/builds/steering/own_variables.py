"""The variables that `--set NAME[:FORMAT]` names: a project's own, which no row of tools.json knows."""

import re
from collections.abc import Iterable, Mapping

from offloadarch.selection.resolution import Resolution
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.wording import listed, quoted

_FORMATS = ("cmake", "comma", "space", "lines", "flags", "json")
# These bring the hook into a build, and hold more than a list.
_RESERVED = ("OFFLOAD_ARCH", "CMAKE_ARGS", "CMAKE_TOOLCHAIN_FILE")


def parse(options: Iterable[str]) -> dict[str, str]:
    """Return the format of each variable that these values of --set name."""
    formats: dict[str, str] = {}
    for option in options:
        name, colon, form = option.partition(":")
        form = form.lower() if colon else "cmake"
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            raise _bad(
                option, f"{quoted(name)} is not a variable's name.", "Give {} NAME or NAME:FORMAT, with no value."
            )
        if name in _RESERVED:
            raise _bad(option, f"offloadarch sets {name} itself.", "Give {} a variable of the project's own.")
        if form not in _FORMATS:
            raise _bad(option, f"{quoted(form)} is not a format.", f"Those of {{}} are {listed(_FORMATS)}.")
        if formats.setdefault(name, form) != form:
            raise _bad(option, f"{name} is named with two formats.", "Give {} one of them.")
    return formats


def values(formats: Mapping[str, str], resolution: Resolution) -> dict[str, str]:
    """Return each variable's value: what `resolve --format` prints."""
    from offloadarch.builds.emit import EMITTERS
    from offloadarch.builds.emit.values import Values

    return {name: EMITTERS[form](Values(resolution)).rstrip("\n") for name, form in formats.items()}


def _bad(option: str, reason: str, fix: str) -> OffloadArchError:
    return failure("bad-option", option, reason, fix, "set")
