"""Starts the user's command. It has our terminal, signals and exit status, and no time-out, as a build takes long."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from typing import NoReturn

from offloadarch.builds.steering import command_line, parent
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted

# Linux's si_code for a signal that the kernel sent, as it does for a terminal's Ctrl-C.
_SENT_BY_KERNEL = 0x80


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
    for number in _ignored_only_by_python():
        signal.signal(number, signal.SIG_DFL)
    with _starting(command[0]):
        os.execvpe(command[0], command, variables)


def run_or_end(command: list[str], variables: Mapping[str, str]) -> None:
    """Run the command, and return only if it succeeds. Otherwise this process ends with its status or its signal."""
    if sys.platform == "win32":
        status = _run_on_windows(command, variables)
        # A status such as 0xC0000005 is unsigned, and _exit takes the same bits as a signed number.
        if status:
            os._exit(status - 2**32 if status >= 2**31 else status)
        return
    status = _run_and_forward_signals(command, variables)
    if status < 0:
        _die_of(-status)
    if status:
        os._exit(status)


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


def _run_on_windows(command: list[str], variables: Mapping[str, str]) -> int:
    import shutil
    import subprocess

    # Windows itself looks only for an .exe, and so would miss hipcc.bat.
    program = shutil.which(command[0]) or command[0]
    # The console sends Ctrl-C to the command as well, which decides what comes of it.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with _starting(command[0]):
            return subprocess.call([program, *command[1:]], env=variables)
    finally:
        signal.signal(signal.SIGINT, previous)


def _run_and_forward_signals(command: list[str], variables: Mapping[str, str]) -> int:
    """Return the command's exit status, or minus the number of the signal that killed it."""
    forwarded = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
    awaited = {signal.SIGCHLD, *forwarded}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, the command's status would be lost.
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        with _starting(command[0]):
            child = os.posix_spawnp(
                command[0], command, variables, setsigmask=callers_mask, setsigdef=_ignored_only_by_python()
            )
        while True:
            number, is_ctrl_key = _next_signal(awaited)
            if number in forwarded and not is_ctrl_key:
                os.kill(child, number)
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, callers_mask)


def _next_signal(awaited: set[signal.Signals]) -> tuple[int, bool]:
    """Wait for a signal. Return it, and whether it is a terminal's Ctrl-C or Ctrl-\\, which the command has got too."""
    if sys.platform != "linux":
        return signal.sigwait(awaited), False
    sent = signal.sigwaitinfo(awaited)
    return sent.si_signo, sent.si_code == _SENT_BY_KERNEL and sent.si_signo in (signal.SIGINT, signal.SIGQUIT)


def _die_of(number: int) -> NoReturn:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Our core dump would overwrite the command's.
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)


def _ignored_only_by_python() -> list[signal.Signals]:
    """Return the signals that Python ignores as it starts, and that our caller did not ask to have ignored.

    Python keeps no record of how it found them. A shell or a make hands on what it ignores itself, so under those the
    parent's own state tells. Other parents, such as Python, ignore SIGPIPE for themselves alone.
    """
    caller = parent.status()
    hands_on = caller.get("Name") in (*command_line.SHELLS, *command_line.MAKES)
    ignored_bits = int(caller["SigIgn"], 16) if hands_on else 0
    return [number for number in (signal.SIGPIPE, signal.SIGXFSZ) if not ignored_bits & (1 << (number - 1))]
