"""Runs the command that was typed. typer is slow to start, so it gets only help, completion and mistakes."""

import os
import sys
from contextlib import suppress
from typing import Any

from offloadarch.cli import commands
from offloadarch.commands import options, output
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.support.errors import AnswerIsNo, OffloadArchError, as_error

# Flags of nvcc and clang that name targets. People paste them, and they are part of the selection.
_NVCC_FLAGS = ("-gencode", "-arch", "-code", "--generate-code", "--gpu-architecture", "--gpu-code")
_CLANG_FLAGS = ("-mcpu", "--amdgpu-target", "--cuda-gpu-arch")
# What shells report for a program that SIGINT has ended.
_INTERRUPTED = 130


def main() -> None:
    output.guard_streams()
    try:
        _run(_with_target_flags_as_items(sys.argv[1:]))
    except SystemExit as stop:
        # typer exits with 1 for a closed pipe, but 1 is how we say "no".
        sys.exit(OffloadArchError.exit_code if stop.code == AnswerIsNo.exit_code else stop.code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as caught:
        error = as_error(caught)
        output.error(error)
        sys.exit(error.exit_code)


def _run(arguments: list[str]) -> None:
    if arguments[:1] != ["path"]:  # `path schema` helps to mend a faulty overlay, so it must work with one
        load_catalog()
    end = arguments.index("--") if arguments[:1] == ["run"] and "--" in arguments else len(arguments)
    name, values = _read(arguments[:end])
    if name == "run":
        values["command"] = tuple(arguments[end + 1 :])
    request = options.make_request(commands.table(name), values)
    commands.action(name)(request)
    # All output is flushed. Python's own shutdown is a noticeable part of a short command.
    os._exit(0)


def _read(arguments: list[str]) -> tuple[str, dict[str, Any]]:
    """Return the command's name, and the value of each option that was typed."""
    words = 2 if arguments[:1] == ["emit"] else 1
    name = " ".join(arguments[:words])
    if name in commands.TABLES:
        with suppress(OffloadArchError):
            return name, options.read(commands.table(name), arguments[words:])
    from offloadarch.cli import app

    return app.read(arguments)


def _with_target_flags_as_items(arguments: list[str]) -> list[str]:
    """Put a space before each flag such as `-arch=sm_86`, so that it is not taken for an option of ours."""
    result = list(arguments)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    for index in range(1, end):
        word = arguments[index]
        if word.startswith(_NVCC_FLAGS + _CLANG_FLAGS) and arguments[index - 1] != "--compiler-flag":
            result[index] = f" {word}"
    return result
