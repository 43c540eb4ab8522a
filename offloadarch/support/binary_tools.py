"""Finds and runs the programs that turn machine code and symbols into text, such as a disassembler."""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from offloadarch.support.process import Job, run_one

_SECONDS = 1800


class ToolFailed(Exception):
    """A program could not start, failed or ran out of time. The message says which."""


def find_llvm_tool(name: str, folders: Iterable[str] = ()) -> str | None:
    """Return the path of a tool such as llvm-objdump, preferring a new one.

    The highest of Debian's numbered names comes first, then these folders, and then the PATH.
    """
    numbered = {}
    for folder in reversed(os.get_exec_path()):
        for path in glob.glob(os.path.join(glob.escape(folder), f"{name}-[0-9][0-9]")):
            numbered[path[-2:]] = path
    if numbered:
        return numbered[max(numbered)]
    return shutil.which(name, path=os.pathsep.join([*folders, *os.get_exec_path()]))


def response_file(words: Iterable[str]) -> bytes:
    """Return the text that LLVM's and GNU's tools read as these words, when they are given @FILE."""
    return "\n".join(re.sub(r"""([\\\s"'])""", r"\\\1", word) for word in words).encode()


def output_lines(command: Sequence[str], files: Mapping[str, bytes]) -> Iterator[str]:
    """Run a command in a temporary folder that holds these files, and yield the lines that it prints."""
    with tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        output = os.path.join(folder, "output")  # a disassembly can be too large to hold in memory
        job = Job([os.path.abspath(command[0]), *command[1:]], folder, output_file=output)
        try:
            ending = run_one(job, _SECONDS)
        except OSError as error:
            raise ToolFailed(f"{command[0]} did not run to its end ({error})") from None
        if ending.status:
            complaint = ending.output.strip().partition("\n")[0][:200]
            raise ToolFailed(f"{command[0]} failed ({complaint or ending.status})")
        with open(output, encoding="utf-8", errors="replace") as lines:
            yield from lines
