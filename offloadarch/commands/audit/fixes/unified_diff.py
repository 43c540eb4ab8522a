"""Writes the changes to a file as a patch for `git apply`."""

import difflib
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from offloadarch.commands.audit.fixes.patch import ChangedFile

# As in difflib: what happens to the old lines from one index to another, and the indexes of the new lines.
_Opcode = tuple[Literal["replace", "delete", "insert", "equal"], int, int, int, int]
_CONTINUED = re.compile(r"\\[ \t]*\r?\n")


class _PairedLines(difflib.SequenceMatcher[str]):
    """Pairs the logical lines of two texts in their order. difflib's own search is quadratic."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_opcodes(self) -> list[_Opcode]:
        old, new = self._old, self._new
        opcodes: list[_Opcode] = []
        old_done = new_done = 0
        for (old_start, old_end), (new_start, new_end) in zip(_logical(old), _logical(new), strict=True):
            if old[old_start:old_end] == new[new_start:new_end]:
                continue
            # A condition may run over several lines, of which only some change.
            while old[old_start] == new[new_start]:
                old_start, new_start = old_start + 1, new_start + 1
            while old[old_end - 1] == new[new_end - 1]:
                old_end, new_end = old_end - 1, new_end - 1
            opcodes.append(("equal", old_done, old_start, new_done, new_start))
            opcodes.append(("replace", old_start, old_end, new_start, new_end))
            old_done, new_done = old_end, new_end
        return [*opcodes, ("equal", old_done, len(old), new_done, len(new))]


def of_file(name: str, file: ChangedFile) -> bytes:
    old, new = _lines(file.old_text), _lines(file.new_text)
    name = os.fsencode(name.replace(os.sep, "/")).decode("latin-1")
    rows = [f"--- {_quoted('a/' + name)}\n", f"+++ {_quoted('b/' + name)}\n"]
    for hunk in _PairedLines(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        rows.append(f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@\n")
        for kind, old_from, old_to, new_from, new_to in hunk:
            if kind == "equal":
                rows += _rows(" ", old[old_from:old_to])
            else:
                rows += _rows("-", old[old_from:old_to]) + _rows("+", new[new_from:new_to])
    return "".join(rows).encode("latin-1")


def _lines(text: str) -> list[str]:
    """Split a text as git does, at line feeds only."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _logical(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of lines that backslashes join."""
    ends = (number for number, line in enumerate(lines[:-1], 1) if "\\" not in line or not _CONTINUED.search(line))
    return pairwise([0, *ends, len(lines)])


def _rows(sign: str, lines: list[str]) -> list[str]:
    return [sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n" for line in lines]


def _quoted(name: str) -> str:
    """Spell a file's name as git does."""
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda character: f"\\{ord(character[0]):03o}", name)
    if escaped != name:
        return f'"{escaped}"'
    return f"{name}\t" if " " in name else name
