"""Counts a kernel's matrix, dot and FP8 instructions, with the vendor's disassembler."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from offloadarch.core.catalog.model import VendorName
from offloadarch.core.target_id import TargetId, facts
from offloadarch.formats.device.kernels import Kernel, Piece
from offloadarch.support import binary_tools
from offloadarch.support.notes import Note

KINDS = ("matrix", "dot", "FP8")
# For each kind, a pattern that finds it in a mnemonic. NVIDIA's HFMA2.MMA is a plain multiply-add, despite its name.
_MNEMONICS: dict[VendorName, tuple[str, str, str]] = {
    "amd": (r"^v_(s?mfma|s?wmma)", r"^v_(dual_)?dot", r"fp8|bf8|f8f6f4"),
    "nvidia": (r"^[A-Z]*MMA(\.|$)", r"^IDP(\.|$)", r"\.E4M3|\.E5M2"),
}
_TOOL_NAMES: dict[VendorName, str] = {"amd": "llvm-objdump", "nvidia": "nvdisasm"}
# From this processor on, NVIDIA's instructions have 16 bytes, of which the first 12 bits are the opcode.
_FIRST_WITH_FIXED_OPCODES = (7, 0)
_OPCODE_MASK = 0xFFF
# From this one on, the instruction that packs floats may make FP8, which only a suffix shows.
_FIRST_WITH_FP8 = (8, 9)


class InstructionCounter:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self.has_failed = False
        # For each of NVIDIA's targets: the opcodes that have been disassembled, and are of none of the kinds.
        self._ordinary: dict[TargetId, set[int]] = defaultdict(set)

    @cached_property
    def tools(self) -> dict[VendorName, str | None]:
        return {"amd": binary_tools.find_llvm_tool("llvm-objdump"), "nvidia": binary_tools.find_nvdisasm()}

    def can_count(self, target: TargetId) -> bool:
        """Return whether there is a disassembler for this target. If not, leave a note."""
        if not self.tools[target.vendor]:
            self._note(target, f"there is no {_TOOL_NAMES[target.vendor]} on the PATH")
        return bool(self.tools[target.vendor])

    def count(self, target: TargetId, image: bytes, kernels: Sequence[Kernel]) -> list[Counter[str]] | None:
        """Return the counts of these kernels of one image, or None if the disassembler fails."""
        pieces = [piece for kernel in kernels for piece in kernel.pieces]
        counts: dict[Piece, Counter[str]] = defaultdict(Counter)
        instructions = self._amd_instructions if target.vendor == "amd" else self._nvidia_instructions
        try:
            for piece, mnemonic in instructions(target, image, pieces):
                for kind in _kinds_of(target.vendor, mnemonic):
                    counts[piece][kind] += 1
        except binary_tools.ToolFailed as error:
            self.has_failed = True
            self._note(target, str(error))
            return None
        return [sum((counts[piece] for piece in kernel.pieces if piece in counts), Counter()) for kernel in kernels]

    def _amd_instructions(self, _: TargetId, image: bytes, pieces: Sequence[Piece]) -> Iterator[tuple[Piece, str]]:
        if not pieces:
            return
        by_place = {(piece.symbol, piece.number): piece for piece in pieces}
        symbols = sorted({piece.symbol for piece in pieces})
        for symbol, address, mnemonic in binary_tools.disassemble_amd(self.tools["amd"] or "", image, symbols):
            if (symbol, address) in by_place:
                yield by_place[symbol, address], mnemonic

    def _nvidia_instructions(
        self, target: TargetId, image: bytes, pieces: Sequence[Piece]
    ) -> Iterator[tuple[Piece, str]]:
        """Yield the instructions of those pieces that may have one of a counted kind.

        nvdisasm is slow, so a piece is passed over if all its opcodes have already been seen to be ordinary.
        """
        has_opcodes = facts(target).version >= _FIRST_WITH_FIXED_OPCODES
        ordinary = self._ordinary[target]
        by_name = {each.symbol: each for each in pieces if not (has_opcodes and _opcodes(image, each) <= ordinary)}
        if not by_name:
            return
        indexes = [piece.number for piece in by_name.values()]
        for name, offset, mnemonic in binary_tools.disassemble_nvidia(self.tools["nvidia"] or "", image, indexes):
            piece = by_name.get(name)
            if piece is None:
                continue
            if has_opcodes and _is_ordinary(target, mnemonic):
                start = piece.offset + offset
                ordinary.add(int.from_bytes(image[start : start + 2], "little") & _OPCODE_MASK)
            yield piece, mnemonic

    def _note(self, target: TargetId, cause: str) -> None:
        tool = _TOOL_NAMES[target.vendor]
        if all(note.subject != tool for note in self.notes):
            reason = f"lost matrix, dot and FP8 instructions go unnoticed, as {cause}."
            self.notes.append(Note("caveat", tool, reason, f"Put a current {tool} on the PATH."))


@cache
def _kinds_of(vendor: VendorName, mnemonic: str) -> tuple[str, ...]:
    return tuple(kind for kind, pattern in zip(KINDS, _MNEMONICS[vendor], strict=True) if re.search(pattern, mnemonic))


def _is_ordinary(target: TargetId, mnemonic: str) -> bool:
    """Return whether no instruction with this one's opcode is of a counted kind."""
    if mnemonic.startswith("F2FP"):
        return facts(target).version < _FIRST_WITH_FP8
    return not _kinds_of(target.vendor, mnemonic)


def _opcodes(image: bytes, piece: Piece) -> set[int]:
    code = memoryview(image)[piece.offset : piece.offset + piece.size // 16 * 16]
    return {first_word & _OPCODE_MASK for first_word in set(code.cast("H")[::8])}
