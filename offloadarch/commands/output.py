"""Printing. Results go to stdout and all else to stderr. Only a terminal gets styles and progress bars."""

import contextlib
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TextIO

from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note, as_json, texts
from offloadarch.support.options import as_flag
from offloadarch.support.wording import escaped, printable

ListFormat = Literal["lines", "cmake", "comma", "space", "flags", "json"]

_NARROWEST_TABLE = 120
_SECONDS_BEFORE_PROGRESS = 0.5


def guard_streams() -> None:
    """Stand in for stderr if it is closed. print() would otherwise put the notes on stdout, among the results."""
    if not sys.stderr:
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115


def result(text: str) -> None:
    """Write text to stdout, as UTF-8 whatever the locale is."""
    if not text:
        return
    if not sys.stdout:
        fix = f"To discard the result, send it to {os.devnull}."
        raise failure("bad-environment", "stdout", "stdout is closed.", fix)
    try:
        sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
        sys.stdout.buffer.flush()
    except OSError as error:
        _discard(sys.stdout)
        # With a closed pipe, the reader has seen enough. The exit status still tells the answer.
        if not isinstance(error, BrokenPipeError):
            raise failure("bad-environment", "stdout", f"can't write to stdout: {error.strerror}.") from None


def say(text: str) -> None:
    """Write a line to stderr. If that fails, the command goes on."""
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Point a broken stream at the null device, or Python would flush it as it exits and change the exit status."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def lines(texts: Iterable[object]) -> None:
    result("".join(f"{text}\n" for text in texts))


def document(notes: Sequence[Note], faults: Sequence[Note] = (), **fields: object) -> None:
    """Print a command's JSON: these fields, with the schema's number and the notes."""
    fields |= {"notes": texts(notes, as_flag), "details": as_json([*faults, *notes], as_flag)}
    lines([json.dumps(_plain({"schema": 1, **fields}), indent=2, default=str)])


def _plain(value: object) -> object:
    """Turn named tuples into dictionaries, at any depth. json would print them as arrays."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def notes(notes: Iterable[Note]) -> None:
    for text in texts(notes, as_flag):
        say(f"note: {escaped(text)}")


def error(failed: OffloadArchError) -> None:
    if failed.details:  # a plain "no" has none: the result has said it all
        say(f"error: {escaped(failed.text(as_flag))}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import shutil

    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(title, overflow="fold", no_wrap=title != header[-1]) for title in header)
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*("-" if cell is None or cell == "" else str(cell) for cell in row))
    terminal = bool(sys.stdout) and sys.stdout.isatty()
    # In a narrow terminal, rich would cut cells short. Long lines are better.
    width = max(shutil.get_terminal_size().columns, _NARROWEST_TABLE) if terminal else 10_000
    styled = terminal and not os.environ.get("NO_COLOR")
    page = io.StringIO()
    Console(file=page, markup=False, emoji=False, highlight=False, force_terminal=styled, width=width).print(grid)
    lines(line.rstrip() for line in page.getvalue().splitlines())


def with_progress(files: Sequence[str], label: str) -> Iterator[str]:
    """Yield each file. On a terminal, show a bar once the work has taken half a second."""
    if not sys.stderr.isatty():
        yield from files
        return
    import threading

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = progress.add_task(label, total=len(files))
    timer = threading.Timer(_SECONDS_BEFORE_PROGRESS, progress.start)
    timer.start()
    try:
        for file in files:
            yield file
            progress.advance(task)
    finally:
        timer.cancel()
        timer.join()
        if progress.live.is_started:
            progress.stop()
