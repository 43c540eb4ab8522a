"""Asks clang whether instructions assemble for an AMD target, and which builtins the target has."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from offloadarch.compilers.assembly.assembler_input import Instruction
from offloadarch.core import catalog
from offloadarch.support import process
from offloadarch.support.errors import failure

SECONDS = 120
# So many lines, each with an error, stay below the limit on a child's output.
_LINES_IN_A_FILE = 10_000
_ERROR = re.compile(r"\.s:([0-9]+):([0-9]+): error: (.*)")
_SOUND = Instruction("s_nop 0")


class Rejection(NamedTuple):
    """Why an instruction does not assemble."""

    # How far the assembler came in the line. It is 1 if the mnemonic is unknown, and 0 if the line was not judged.
    column: int
    reason: str
    # Whether it fails whatever the operands are. Otherwise the fault may lie in our guesses.
    is_certain: bool = False


class Assembler:
    def __init__(self, compiler: Sequence[str], at_once: int | None = None, folder: str | None = None) -> None:
        """`compiler` is the start of a command that runs clang or hipcc, in `folder`."""
        self.name = compiler[-1]
        self._compiler = compiler
        self._at_once = at_once
        self._folder = folder
        self._rejections: dict[tuple[str, Instruction], Rejection | None] = {}

    def known(self, targets: Collection[str]) -> list[str]:
        """Return those of these targets that the compiler can assemble for. Raises OffloadArchError."""
        self.ask(dict.fromkeys(targets, (_SOUND,)))
        return [target for target in targets if not self.rejection(target, _SOUND)]

    def rejection(self, target: str, instruction: Instruction) -> Rejection | None:
        """Return why an instruction that `ask` was given does not assemble, or None if it does."""
        return self._rejections[target, instruction]

    def ask(self, instructions: Mapping[str, Iterable[Instruction]]) -> None:
        """Assemble some instructions for each target, in as few runs as possible. Raises OffloadArchError."""
        asked = ((target, each) for target, its_own in instructions.items() for each in its_own)
        pending = [pair for pair in dict.fromkeys(asked) if pair not in self._rejections]
        for narrow_only in (True, False):
            guesses = {(target, each): each.guesses(narrow_only) for target, each in pending}
            errors = self._assemble({(target, line) for (target, _), lines in guesses.items() for line in lines})
            for (target, each), lines in guesses.items():
                if lines or narrow_only:
                    self._rejections[target, each] = _summed_up([errors.get((target, line)) for line in lines])
            pending = [pair for pair in pending if (found := self._rejections[pair]) and not found.is_certain]

    def builtins(self, target: str, names: Collection[str]) -> set[str]:
        """Return those of these builtins that a known target has. Raises OffloadArchError."""
        text = "".join(f"#if __has_builtin({name})\nhas {name}\n#endif\n" for name in names)
        (outcome,) = self._run([(target, text)], ".c", ["-E", "-P", "-x", "c"])
        return set(re.findall(r"^has (\w+)", outcome.output, re.MULTILINE))

    def _assemble(self, lines: Collection[tuple[str, str]]) -> dict[tuple[str, str], Rejection]:
        """Return the error of each target's line that has one."""
        by_target: dict[str, list[str]] = {}
        for target, line in sorted(lines):
            by_target.setdefault(target, []).append(line)
        files = [
            (target, its_lines[start : start + _LINES_IN_A_FILE])
            for target, its_lines in by_target.items()
            for start in range(0, len(its_lines), _LINES_IN_A_FILE)
        ]
        texts = [(target, "".join(f"{line}\n" for line in its_lines)) for target, its_lines in files]
        outcomes = self._run(texts, ".s", ["-c", "-o", os.devnull, "-x", "assembler"])
        errors = {}
        for (target, its_lines), outcome in zip(files, outcomes, strict=True):
            for line, error in _errors(its_lines, outcome).items():
                errors[target, line] = error
        return errors

    def _run(self, texts: Sequence[tuple[str, str]], suffix: str, flags: list[str]) -> list[process.Outcome]:
        """Give each text to the compiler, as a file for its target."""
        if not texts:
            return []
        with tempfile.TemporaryDirectory() as folder:
            jobs = []
            for number, (target, text) in enumerate(texts):
                path = os.path.join(folder, f"{number}{suffix}")
                with open(path, "w", encoding="latin-1") as file:
                    file.write(text)
                jobs.append(process.Job([*self._compiler, *_flags_for(target), *flags, path], self._folder))
            try:
                return [_finished(outcome) for outcome in process.run_many(jobs, SECONDS, self._at_once)]
            except OSError as error:
                reason = f"the compiler {self.name} can't be used: {error.strerror or error}."
                raise failure("broken-compiler", self.name, reason, "Name a clang with {}.", "compiler") from None


def _finished(outcome: process.Outcome | process.RanAway) -> process.Outcome:
    if isinstance(outcome, process.RanAway):
        raise outcome
    return outcome


def _flags_for(target: str) -> list[str]:
    # hipcc looks for a GPU unless it sees --offload-arch.
    flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", f"--offload-arch={target}", "-nogpulib", "-w"]
    if catalog.processor(target).kind == "generic":
        flags.append("-mcode-object-version=6")
    return flags


def _errors(lines: Sequence[str], outcome: process.Outcome) -> dict[str, Rejection]:
    found = _ERROR.findall(outcome.output)
    # After a crash, or a refusal of the target, the lines without an error were not judged either.
    if outcome.status != 0 and (outcome.status != 1 or not found):
        return dict.fromkeys(lines, Rejection(0, f"the compiler failed with exit status {outcome.status}"))
    return {
        lines[min(int(line), len(lines)) - 1]: Rejection(int(column), text.rstrip("."))
        for line, column, text in reversed(found)
    }


def _summed_up(answers: Sequence[Rejection | None]) -> Rejection | None:
    """Return None if any guess at an instruction's operands assembles, and else the most telling rejection."""
    if None in answers:
        return None
    # The guess with which the assembler came furthest is nearest to the truth.
    furthest = max(filter(None, answers), default=Rejection(0, "it has too many operands to try"))
    return furthest._replace(is_certain=furthest.column == 1 or (len(answers) == 1 and furthest.column > 0))
