"""Finds and runs the programs that turn machine code and symbols into text: disassemblers and a demangler."""

import contextlib
import glob
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

_SECONDS = 1800


class ToolFailed(Exception):
    """A program could not start, failed or ran out of time. The message says which."""


def find_llvm_tool(name: str) -> str | None:
    """Return the path of a tool such as llvm-objdump.

    Only a new one knows new GPUs. So the highest of Debian's numbered names comes first, and then ROCm's copy.
    """
    numbered = {}
    for folder in reversed(os.get_exec_path()):
        for path in glob.glob(os.path.join(glob.escape(folder), f"{name}-[0-9][0-9]")):
            numbered[path[-2:]] = path
    if numbered:
        return numbered[max(numbered)]
    rocm = os.environ.get("ROCM_PATH") or os.environ.get("HIP_PATH") or "/opt/rocm"
    return shutil.which(name, path=os.path.join(rocm, "llvm", "bin")) or shutil.which(name)


def find_nvdisasm() -> str | None:
    """Return the path of nvdisasm, the program that cuobjdump runs to disassemble."""
    beside = [os.path.dirname(os.path.realpath(path)) for path in map(shutil.which, ("cuobjdump", "nvcc")) if path]
    return shutil.which("nvdisasm", path=os.pathsep.join([*os.get_exec_path(), *beside]))


def disassemble_amd(objdump: str, image: bytes, symbols: Sequence[str]) -> Iterator[tuple[str, int, str]]:
    """Yield the symbol, the symbol's address and the mnemonic of each instruction under these symbols."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "image").write_bytes(image)
        # The names are too long for a command line.
        quoted = (re.sub(r"""([\\\s"'])""", r"\\\1", symbol) for symbol in symbols)
        Path(folder, "options").write_text("".join(f"--disassemble-symbols={name}\n" for name in quoted), "utf-8")
        symbol, address = "", 0
        with _output_of([objdump, "--no-show-raw-insn", "@options", "image"], folder) as lines:
            for line in lines:
                if line.startswith("\t"):
                    words = line.split(maxsplit=1)
                    yield symbol, address, words[0] if words else ""
                    if " :: " in line:  # two instructions that are issued together
                        yield symbol, address, line.partition(" :: ")[2].split()[0]
                elif line.endswith(">:\n"):
                    number, _, name = line.partition(" <")
                    symbol, address = name.removesuffix(">:\n"), int(number, 16)


def disassemble_nvidia(nvdisasm: str, image: bytes, indexes: Sequence[int]) -> Iterator[tuple[str, int, str]]:
    """Yield the function, the offset in it and the mnemonic of each instruction of the symbols with these indexes."""
    section = re.compile(r"\s*\.section\s+\.text\.([^,\s]+)")
    instruction = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(?:\{\s*)?(?:@\S+\s+)?([A-Z][\w.]*)")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "image").write_bytes(image)
        command = [nvdisasm, "--print-code", "--no-dataflow", "--cuda-function-index", ",".join(map(str, indexes))]
        function = ""
        with _output_of([*command, "image"], folder) as lines:
            for line in lines:
                found = instruction.match(line)
                if found:
                    yield function, int(found[1], 16), found[2]
                    continue
                found = section.match(line)
                if found:
                    function = found[1]


def demangle(symbols: Sequence[str]) -> dict[str, str]:
    """Return each symbol's name as C++ spells it. With no demangler on this machine, a symbol is its own name."""
    names = {symbol: symbol for symbol in symbols}
    mangled = [symbol for symbol in names if re.fullmatch(r"_Z[\w.$]+", symbol, re.ASCII)]
    program = find_llvm_tool("llvm-cxxfilt") or shutil.which("c++filt")
    if program and mangled:
        text = "".join(f"{symbol}\n" for symbol in mangled)
        with contextlib.suppress(ToolFailed), _output_of([program, "--no-strip-underscore"], None, text) as lines:
            names.update(zip(mangled, (line.rstrip("\n") for line in lines), strict=False))
    return names


@contextlib.contextmanager
def _output_of(command: Sequence[str], folder: str | None, given: str = "") -> Iterator[IO[str]]:
    """Run a command, and yield its output as a file. A disassembly can be too large to hold in memory."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        try:
            done = subprocess.run(
                command, cwd=folder, input=given.encode(), stdout=output, stderr=subprocess.PIPE, timeout=_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ToolFailed(f"{command[0]} did not run to its end ({type(error).__name__})") from None
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
            raise ToolFailed(f"{command[0]} failed ({complaint or done.returncode})")
        output.seek(0)
        yield output
