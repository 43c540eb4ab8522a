"""Turns the text of inline assembly into lines that the assembler can be given by themselves.

The compiler chooses registers by the operands' C++ types, which in a template are not known. So each instruction
comes with guesses, which try each operand at each plausible width.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

MAX_GUESSES = 5000
FOREIGN_OPERAND = "it has an operand of a kind that is not AMD's usual one"

# In registers. Most instructions take only the narrow ones, so those are tried first.
_NARROW_WIDTHS = (1, 2, 4)
_ALL_WIDTHS = {"v": (1, 2, 3, 4, 6, 8, 16, 32), "a": (1, 2, 4, 16, 32), "s": (1, 2, 4, 8, 16)}
_IMMEDIATE_CONSTRAINTS = "inIJABC"

_COMMENT = re.compile(r"/\*.*?\*/|(?:;|//)[^\n]*", re.DOTALL)
_LABEL = re.compile(r"^\s*([\w.$]+):(?=\s|$)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"%(?:%|(?P<modifier>[a-z]?)(?:(?P<number>[0-9]{1,3})|\[(?P<name>\w+)\]))")
_INTEGER = re.compile(r"-?(?:0x[0-9a-f]+|[0-9]+)", re.IGNORECASE)


class UnknownAssembly(Exception):
    """The instructions of a statement can't be worked out. The text says why, in words that follow "since"."""


class Operand(NamedTuple):
    name: str | None
    constraint: str
    expression: str


class Instruction(NamedTuple):
    # One line, such as `v_add_f32 %0, %1, %1`. Its operands are numbered from 0, in their order in this line.
    text: str
    # For each operand: "v", "s" or "a" for a kind of register, "r" for any, "i" for any number, or the number itself.
    kinds: tuple[str, ...] = ()

    def guesses(self, narrow_only: bool) -> list[str]:
        """Return the line with its operands filled in, in each plausible way. With too many ways, return none."""
        choices = [list(_spellings(kind, position, narrow_only)) for position, kind in enumerate(self.kinds)]
        if prod(map(len, choices)) > MAX_GUESSES:
            return []
        form = re.sub(r"%([0-9]+)", r"{\1}", self.text.replace("{", "{{").replace("}", "}}")) if choices else None
        return [form.format(*chosen) for chosen in product(*choices)] if form else [self.text]


def instructions(text: str, operands: Sequence[Operand] | None) -> tuple[Instruction, ...]:
    """Split an asm statement's text. `operands` is None if the statement has no colon. Raises UnknownAssembly."""
    text = _COMMENT.sub(" ", text.replace("%=", "0"))
    # Each line is assembled apart from the others, so a jump to a label becomes a jump by a number.
    for label in _LABEL.findall(text):
        use = rf"{label}[bf]" if label.isdigit() else re.escape(label)
        text = re.sub(rf"(?<![\w.$]){use}(?![\w.$:])", "0", text)
    lines = [" ".join(line.split()) for line in _LABEL.sub("", text).splitlines() if line.strip()]
    for line in lines:
        if line.startswith((".", "#")):
            raise UnknownAssembly(f"it has the assembler directive {line.split()[0]}")
    return tuple(Instruction(line) if operands is None else _with_operands(line, operands) for line in lines)


def _with_operands(line: str, operands: Sequence[Operand]) -> Instruction:
    names = [operand.name for operand in operands]
    kinds: dict[int, str] = {}

    def renumbered(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%" or placeholder["modifier"] == "l":
            return "%" if placeholder[0] == "%%" else "0"
        if placeholder["name"] and placeholder["name"] not in names:
            raise UnknownAssembly(f"it has no operand {placeholder[0]}")
        number = names.index(placeholder["name"]) if placeholder["name"] else int(placeholder["number"])
        kinds[number] = _kind(number, operands)
        return f"%{list(kinds).index(number)}"

    return Instruction(_PLACEHOLDER.sub(renumbered, line), tuple(kinds.values()))


def _kind(number: int, operands: Sequence[Operand]) -> str:
    if number >= len(operands):
        raise UnknownAssembly(f"it has no operand %{number}")
    _, constraint, expression = operands[number]
    letters = constraint.lstrip("=+&")
    if letters.isdecimal() and int(letters) < number:  # it shares the register of an output
        return _kind(int(letters), operands)
    if letters in ("v", "s", "a", "r"):
        return letters
    if len(letters) == 1 and letters in _IMMEDIATE_CONSTRAINTS:
        return expression if _INTEGER.fullmatch(expression) else "i"
    raise UnknownAssembly(FOREIGN_OPERAND)


def _spellings(kind: str, position: int, narrow_only: bool) -> Iterator[str]:
    if kind == "i":
        yield from ("0", "1")
    elif kind == "r":
        yield from _spellings("s", position, narrow_only)
        yield from _spellings("v", position, narrow_only)
    elif kind in _ALL_WIDTHS:
        # Each operand gets registers of its own, aligned for any width.
        first = position * 16 % 96 if kind == "s" else position * 32 % 256
        for width in _NARROW_WIDTHS if narrow_only else _ALL_WIDTHS[kind]:
            yield f"{kind}{first}" if width == 1 else f"{kind}[{first}:{first + width - 1}]"
    else:
        yield kind
