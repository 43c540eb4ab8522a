"""Runs child processes, without a shell. Each but the user's own command has a time limit, and ends with its caller."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.support.progress import Progress
from offloadarch.support.wording import printable

_MAX_OUTPUT_BYTES = 4 << 20
# Popen.wait(timeout) naps for up to 50 ms, which is as long as a whole compiler run, so we poll instead.
_POLL_SECONDS = 0.002
# Linux's si_code for a signal that the kernel sent, as it does for a terminal's Ctrl-C.
_SENT_BY_KERNEL = 0x80


class Job(NamedTuple):
    """A command to run, in a folder and an environment. None means ours."""

    command: Sequence[str]
    folder: str | None = None
    environment: Mapping[str, str] | None = None
    # A file that takes stdout, with no limit on its size. The outcome then has only stderr.
    output_file: str | None = None


class Outcome(NamedTuple):
    status: int
    # What it printed on stdout and stderr, without control characters.
    output: str


class RanAway(OSError):
    """A child went past the limit of time or of output."""


class _Terminated(BaseException):
    """A fatal signal arrived. The argument is its number."""


@contextlib.contextmanager
def tidy_on_signals() -> Iterator[None]:
    """Let the block clean up before SIGTERM or SIGHUP ends the process.

    Within the block these signals raise an exception, so that `finally` clauses run. The signal is then sent again.
    A signal that the program has its own handler for, or ignores, is left alone.
    """

    def unwind(number: int, _: object) -> None:
        for each in ours:
            signal.signal(each, signal.SIG_IGN)
        raise _Terminated(number)

    fatal = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in fatal if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, unwind)
    try:
        yield
    except _Terminated as terminated:
        if ours:
            signal.signal(terminated.args[0], signal.SIG_DFL)
            signal.raise_signal(terminated.args[0])
        raise
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


class _Child:
    """A running job. Its output goes to a temporary file, so that it never waits for a reader."""

    def __init__(self, job: Job, seconds: float) -> None:
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as until_started:
            self._log = on_failure.enter_context(tempfile.TemporaryFile())
            output = until_started.enter_context(open(job.output_file, "wb")) if job.output_file else self._log
            self._process = subprocess.Popen(
                job.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=self._log,
                env=job.environment,
                cwd=job.folder,
                start_new_session=True,
            )
            on_failure.pop_all()

    def poll(self) -> Outcome | RanAway | None:
        """Return how the job ended, or None while it runs within its limits."""
        status = self._process.poll()
        if status is not None:
            self._log.seek(0)
            return Outcome(status, printable(self._log.read(_MAX_OUTPUT_BYTES).decode(errors="replace")))
        if time.monotonic() > self._deadline:
            return RanAway(f"it gave no answer in {self._seconds:g} seconds")
        if os.fstat(self._log.fileno()).st_size > _MAX_OUTPUT_BYTES:
            return RanAway(f"it printed more than the limit of {_MAX_OUTPUT_BYTES >> 20} MiB")
        return None

    def close(self) -> None:
        self._log.close()
        if self._process.poll() is not None:
            return
        if sys.platform == "win32":
            self._process.kill()
        else:
            os.killpg(self._process.pid, signal.SIGKILL)  # wrappers such as hipcc have children of their own
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)


def run_all(jobs: Sequence[Job], seconds: float) -> list[Outcome]:
    """Run a few jobs, all at once. Raises RanAway if one goes past a limit, and another OSError if one can't start."""
    outcomes = []
    for ending in run_many(jobs, seconds, at_once=len(jobs)):
        if isinstance(ending, RanAway):
            raise ending
        outcomes.append(ending)
    return outcomes


def run_one(job: Job, seconds: float) -> Outcome:
    return run_all([job], seconds)[0]


def run_many(
    jobs: Sequence[Job], seconds: float, at_once: int | None = None, progress: Progress = iter
) -> list[Outcome | RanAway]:
    """Run any number of jobs, by default one on each core, and return how each ended, in order.

    Each job has `seconds` from its own start. Raises OSError if one can't start.
    """
    results = {}
    with tidy_on_signals(), contextlib.closing(_as_they_end(jobs, seconds, at_once or core_count())) as endings:
        for _ in progress([job.command[0] for job in jobs]):
            index, ending = next(endings)
            results[index] = ending
    return [results[index] for index in range(len(jobs))]


def run_in_foreground(command: list[str], environment: Mapping[str, str]) -> int:
    """Run a command with our terminal and our signals. Return its status, or minus the signal that killed it."""
    if sys.platform == "win32":
        # The console sends Ctrl-C to the command as well, which decides what comes of it.
        previous = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            # Windows itself looks only for an .exe, and so would miss hipcc.bat.
            return subprocess.call([shutil.which(command[0]) or command[0], *command[1:]], env=environment)
        finally:
            signal.signal(signal.SIGINT, previous)
    forwarded = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
    awaited = {signal.SIGCHLD, *forwarded}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, the command's status would be lost.
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        python_ignores = (signal.SIGPIPE, signal.SIGXFSZ)
        child = os.posix_spawnp(command[0], command, environment, setsigmask=callers_mask, setsigdef=python_ignores)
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


def core_count() -> int:
    """Return the number of cores that this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _as_they_end(
    jobs: Sequence[Job], seconds: float, at_once: int
) -> Generator[tuple[int, Outcome | RanAway], None, None]:
    """Yield each job's index and ending. Closing the generator stops the jobs that still run."""
    waiting = deque(enumerate(jobs))
    running: dict[int, _Child] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                index, job = waiting.popleft()
                running[index] = _Child(job, seconds)
            time.sleep(_POLL_SECONDS)
            for index, child in list(running.items()):
                ending = child.poll()
                if ending is not None:
                    running.pop(index).close()
                    yield index, ending
    finally:
        for child in running.values():
            child.close()
