"""Reads what a build says about one of its targets, for the commands that run after its configure."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def plan_for(target_file: str) -> dict[str, Any]:
    """Return what the plan has recorded for a CMake target, in the first line of its file."""
    return dict(json.loads(_lines(target_file)[0]))


def objects(target_file: str, meson_files: Sequence[str]) -> tuple[str, ...]:
    """Return a target's object files, or folders that hold them. They tell its commands from the build's others.

    CMake lists them in the target's file. Meson keeps them in a folder beside what the target builds, except that a
    custom target's file is the object itself.
    """
    if target_file:
        return tuple(line for line in _lines(target_file)[1:] if line)
    return tuple(path for file in meson_files for path in (file, f"{file}.p"))


def _lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8", "surrogateescape").splitlines()
