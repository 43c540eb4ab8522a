"""Counts a kernel's matrix, dot and FP8 instructions, with its vendor's disassembler."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.kernels import CodeRange, Kernel, KernelReader, reader_of
from offloadarch.support.binary_tools import ToolFailed
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note


def reader_for(target: TargetId) -> KernelReader:
    reader = reader_of(target.vendor)
    if reader is None:
        reason = f"{target} can't be compared, as there is no reader for its vendor's kernels."
        raise failure("unread", target, reason, "Name the other targets with {}.", "targets")
    return reader


class InstructionCounter:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        # The path of each vendor's disassembler that has been looked for, or None if there is none.
        self.programs: dict[str, str | None] = {}

    def program(self, target: TargetId) -> str | None:
        if target.vendor not in self.programs:
            self.programs[target.vendor] = reader_for(target).find_disassembler()
        return self.programs[target.vendor]

    def count(self, target: TargetId, code: bytes, kernels: Sequence[Kernel]) -> list[Counter[str]] | None:
        """Return the counts of these kernels of one image, or None and leave a note if they can't be had."""
        reader, program = reader_for(target), self.program(target)
        ranges = [each for kernel in kernels for each in kernel.ranges]
        counts: dict[CodeRange, Counter[str]] = defaultdict(Counter)
        try:
            if program is None:
                raise ToolFailed(f"there is no {reader.disassembler} on the PATH")
            for each, kind in reader.special_instructions(program, target, code, ranges) if ranges else ():
                counts[each][kind] += 1
        except ToolFailed as error:
            self._note(reader.disassembler, error)
            return None
        return [sum((counts[each] for each in kernel.ranges if each in counts), Counter()) for kernel in kernels]

    def _note(self, tool: str, error: ToolFailed) -> None:
        if all(note.subject != tool for note in self.notes):
            reason = f"lost matrix, dot and FP8 instructions go unnoticed, as {error}."
            self.notes.append(Note("caveat", tool, reason, f"Put a current {tool} on the PATH."))
