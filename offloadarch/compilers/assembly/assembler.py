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


class Verdict(NamedTuple):
    # The guesses at the operands with which the instruction assembles. If there is none, the assembler's reason.
    accepted: frozenset[str]
    error: str = ""
    # Whether it fails whatever the operands are. Otherwise the fault may lie in our guesses.
    is_certain: bool = False


class _Error(NamedTuple):
    column: int
    text: str


class Assembler:
    def __init__(self, compiler: Sequence[str], at_once: int | None = None, folder: str | None = None) -> None:
        """`compiler` is the start of a command that runs clang or hipcc, in `folder`."""
        self.name = compiler[-1]
        self._compiler = compiler
        self._at_once = at_once
        self._folder = folder
        self._verdicts: dict[tuple[str, Instruction], Verdict] = {}

    def known(self, targets: Collection[str]) -> list[str]:
        """Return those of these targets that the compiler can assemble for. Raises OffloadArchError."""
        self.ask(dict.fromkeys(targets, (_SOUND,)))
        return [target for target in targets if self.verdict(target, _SOUND).accepted]

    def verdict(self, target: str, instruction: Instruction) -> Verdict:
        """Return the verdict on an instruction that `ask` was given."""
        return self._verdicts[target, instruction]

    def ask(self, instructions: Mapping[str, Iterable[Instruction]]) -> None:
        """Assemble some instructions for each target, in as few runs as possible. Raises OffloadArchError."""
        asked = ((target, each) for target, its_own in instructions.items() for each in its_own)
        pending = [pair for pair in dict.fromkeys(asked) if pair not in self._verdicts]
        for narrow_only in (True, False):
            guesses = {(target, each): each.guesses(narrow_only) for target, each in pending}
            errors = self._assemble({(target, line) for (target, _), lines in guesses.items() for line in lines})
            for (target, each), lines in guesses.items():
                if lines or narrow_only:
                    self._verdicts[target, each] = _verdict({line: errors.get((target, line)) for line in lines})
            pending = [p for p in pending if not self._verdicts[p].accepted and not self._verdicts[p].is_certain]

    def builtins(self, target: str, names: Collection[str]) -> set[str]:
        """Return those of these builtins that a known target has. Raises OffloadArchError."""
        text = "".join(f"#if __has_builtin({name})\nhas {name}\n#endif\n" for name in names)
        (outcome,) = self._run([(target, text)], ".c", ["-E", "-P", "-x", "c"])
        return set(re.findall(r"^has (\w+)", outcome.output, re.MULTILINE))

    def _assemble(self, lines: Collection[tuple[str, str]]) -> dict[tuple[str, str], _Error]:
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


def _errors(lines: Sequence[str], outcome: process.Outcome) -> dict[str, _Error]:
    found = _ERROR.findall(outcome.output)
    # After a crash, or a refusal of the target, the lines without an error were not judged either.
    if outcome.status != 0 and (outcome.status != 1 or not found):
        return dict.fromkeys(lines, _Error(0, f"the compiler failed with exit status {outcome.status}"))
    return {
        lines[min(int(line), len(lines)) - 1]: _Error(int(column), text.rstrip("."))
        for line, column, text in reversed(found)
    }


def _verdict(errors: Mapping[str, _Error | None]) -> Verdict:
    """Sum up what the assembler said to each guess."""
    accepted = frozenset(line for line, error in errors.items() if error is None)
    if accepted or not errors:
        return Verdict(accepted, "" if accepted else "it has too many operands to try")
    # The guess with which the assembler came furthest is nearest to the truth.
    furthest = max(error for error in errors.values() if error)
    is_mnemonic = furthest.column == 1
    return Verdict(accepted, furthest.text, is_mnemonic or (len(errors) == 1 and furthest.column > 0))
