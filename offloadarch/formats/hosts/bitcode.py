"""LLVM bitcode, as far as it can be read by the lengths of its outermost blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from offloadarch.formats.io.limits import MAX_TABLE_BYTES, OverLimit, Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Identity

MAGIC = b"BC\xc0\xde"

_STRINGS_BLOCK, _SYMBOLS_BLOCK = 23, 25
_ENTER_BLOCK = 1
_BLOCK_HEADER_BYTES = 8
_MAX_BLOCKS = 1_000_000
# Where the header of the symbol table gives the place of the source's name among the strings.
_SOURCE_NAME_AT = 52
_CUID = re.compile(rb"__hip_cuid_[0-9a-f]{1,16}")


class Module(NamedTuple):
    region: Region
    identity: Identity
    # From LLVM 5 on, a module ends with a table of strings. So one that lacks it is old, or was cut short.
    has_strings: bool = False


def modules(region: Region) -> Iterator[Module]:
    """Yield the modules, which `ld -r` puts one after another. Code that is not bitcode is taken as one module."""
    if region.peek(0, len(MAGIC)) != MAGIC:
        yield Module(region, Identity(cuid=_cuid(region.peek(0, MAX_TABLE_BYTES))))
        return
    start, offset = 0, len(MAGIC)
    blocks: dict[int, Region] = {}
    for _ in range(_MAX_BLOCKS):
        if offset + _BLOCK_HEADER_BYTES > region.size or region.peek(offset, 4) in (MAGIC, bytes(4)):
            yield Module(region.part(start, offset - start, "bitcode"), _identity(blocks), _STRINGS_BLOCK in blocks)
            start = region.skip_zeros(offset)
            if start + _BLOCK_HEADER_BYTES > region.size:
                return
            offset, blocks = start + len(MAGIC), {}
        head, words = region.unpack(offset, "<II", "a bitcode block")
        if head & 3 != _ENTER_BLOCK:
            raise Unreadable("it is corrupt: there is no bitcode block where one should begin")
        block_id = head >> 2 & 0x7F
        blocks[block_id] = region.part(offset + _BLOCK_HEADER_BYTES, 4 * words, "a bitcode block")
        offset += _BLOCK_HEADER_BYTES + 4 * words
    raise OverLimit(f"its bitcode has more than the limit of {_MAX_BLOCKS:,} blocks")


def _identity(blocks: dict[int, Region]) -> Identity:
    if _STRINGS_BLOCK not in blocks:
        return Identity()
    strings = _blob(blocks[_STRINGS_BLOCK]).peek(0, MAX_TABLE_BYTES)
    if _SYMBOLS_BLOCK not in blocks:
        return Identity(cuid=_cuid(strings))
    start, length = _blob(blocks[_SYMBOLS_BLOCK]).unpack(_SOURCE_NAME_AT, "<II", "a bitcode symbol table")
    return Identity(strings[start : start + length], _cuid(strings))


def _blob(block: Region) -> Region:
    """Return the bytes of a block that has only one record.

    They start on the first word boundary after 24 bits of abbreviation and a length. The length is written in groups
    of 6 bits, of which the highest says that another group follows.
    """
    bits = int.from_bytes(block.peek(0, 12), "little")
    position = 24
    while bits >> position & 0x20:
        position += 6
    words = (position + 6 + 31) // 32
    return block.rest(min(4 * words, block.size))


def _cuid(data: bytes) -> bytes:
    found = _CUID.search(data)
    return found[0] if found else b""
