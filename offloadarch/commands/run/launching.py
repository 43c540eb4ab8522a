"""Starts the user's command. It has our terminal, signals and exit status, and no time-out, as a build takes long."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from typing import NoReturn

from offloadarch.support.errors import OffloadArchError
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted


class CommandNotFound(OffloadArchError):
    exit_code = 127


class CommandNotRunnable(OffloadArchError):
    exit_code = 126


def callers_environment() -> dict[str, str]:
    """Return the environment without the LC_CTYPE that Python adds when it starts in the C locale.

    Only Linux can tell what it was before.
    """
    variables = dict(os.environ)
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        original = [entry for entry in os.fsdecode(file.read()).split("\0") if entry.startswith("LC_CTYPE=")]
        variables.pop("LC_CTYPE", None)
        if original:
            variables["LC_CTYPE"] = original[0].removeprefix("LC_CTYPE=")
    return variables


def become(command: list[str], variables: Mapping[str, str]) -> NoReturn:
    """Replace this process with the command."""
    if sys.platform == "win32":  # There, exec starts a new process and returns at once.
        run_or_end(command, variables)
        os._exit(0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these as it starts
        signal.signal(number, signal.SIG_DFL)
    with _starting(command[0]):
        os.execvpe(command[0], command, variables)


def run_or_end(command: list[str], variables: Mapping[str, str]) -> None:
    """Run the command, and return only if it succeeds. Otherwise this process ends with its status or its signal."""
    from offloadarch.support.process import run_in_foreground  # slow to import

    with _starting(command[0]):
        status = run_in_foreground(command, variables)
    if status < 0:
        _die_of(-status)
    if status:
        # On Windows a status such as 0xC0000005 is unsigned, and _exit takes the same bits as a signed number.
        os._exit(status - 2**32 if status >= 2**31 else status)


@contextlib.contextmanager
def _starting(program: str) -> Iterator[None]:
    """Turn the failure to start a program into the error, and the exit status, that a shell would give."""
    try:
        yield
    except (OSError, ValueError) as error:
        kind = CommandNotFound if isinstance(error, FileNotFoundError | ValueError) else CommandNotRunnable
        reason = f"can't run {quoted(program)}: {getattr(error, 'strerror', error)}."
        shell = "cmd /c ..." if sys.platform == "win32" else "sh -c '...'"
        raise kind(
            Note("bad-option", program, reason, f"It is run without a shell; for one, write: -- {shell}")
        ) from None


def _die_of(number: int) -> NoReturn:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Our core dump would overwrite the command's.
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
