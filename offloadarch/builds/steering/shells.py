"""Writes variables as the commands that set them in a shell, or as a dotenv file."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import Literal

from offloadarch.support.errors import failure

Shell = Literal["sh", "fish", "powershell", "cmd", "dotenv"]


# The shells that do not read sh's syntax, by the name of their program.
_BY_PROGRAM: Mapping[str, Shell] = {"fish": "fish", "pwsh": "powershell", "powershell": "powershell", "cmd": "cmd"}


def in_use() -> Shell:
    """Return the shell that started us.

    $SHELL can't tell: it names the user's login shell, also inside a script that another shell runs.
    """
    if sys.platform != "win32":
        try:
            with open(f"/proc/{os.getppid()}/comm", encoding="utf-8", errors="replace") as file:
                return _BY_PROGRAM.get(file.read().strip(), "sh")
        except OSError:
            return "sh"
    # On Windows our parent is pip's launcher, so the shell is further up.
    import shellingham  # type: ignore[import-untyped]

    try:
        program, _ = shellingham.detect_shell()
    except shellingham.ShellDetectionFailure:
        return "powershell"
    return _BY_PROGRAM.get(program, "sh")


def assignments(shell: Shell, variables: Mapping[str, str]) -> list[str]:
    return [_WRITERS[shell](name, value) for name, value in variables.items()]


def _sh(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _fish(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"set -gx {name} '{escaped}';"


def _powershell(name: str, value: str) -> str:
    # A quote is escaped by doubling it. PowerShell takes typographic quotes for plain ones.
    escaped = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", value)
    return f"$env:{name} = '{escaped}';"


def _cmd(name: str, value: str) -> str:
    # cmd has no escape that works both in a batch file and at the prompt. A quote ends the quoting around the rest.
    if re.search(r"[%!\r\n]", value) or re.search(r'".*[&|<>^]', value):
        reason = f"{name} has characters that cmd would not take as text."
        raise failure("bad-environment", name, reason, "Use PowerShell, or `offloadarch run`.")
    return f'set "{name}={value}"'


def _dotenv(name: str, value: str) -> str:
    if "\n" in value or "\r" in value:
        reason = f"{name} has a line break, which a dotenv file can't hold."
        raise failure("bad-environment", name, reason, "Put its value on one line.")
    return f"{name}={value}"


_WRITERS: Mapping[Shell, Callable[[str, str], str]] = {
    "sh": _sh,
    "fish": _fish,
    "powershell": _powershell,
    "cmd": _cmd,
    "dotenv": _dotenv,
}
