"""Fatbins that a library keeps among its ordinary data and loads by itself, as cuFFT and cuBLASLt do.

No table lists them, so finding them means reading all of the library's data.
"""

from collections.abc import Iterator

from offloadarch.formats.hosts.elf import Elf
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import CHUNK_BYTES, Region
from offloadarch.formats.model import BuiltFile, Bundle
from offloadarch.vendors.nvidia.device_code import fatbin

# The magic, version 1, and a header of 16 bytes.
_START = fatbin.MAGIC + b"\x01\0\x10\0"


def search(file: BuiltFile, skips_repeats: bool) -> Iterator[Bundle]:
    """Yield the fatbins in an ELF file's data sections, other than the sections that are meant for them.

    cuFFT has tens of thousands, each with one entry. `skips_repeats` leaves out those that add no new target or format.
    """
    if file.kind != "elf":
        return
    elf = Elf(file.region)
    usual_sections = {bundle.section for bundle in file.bundles}
    for section in elf.sections:
        name = elf.name(section).decode(errors="replace")
        if section.is_loaded_data and name not in usual_sections:
            yield from _in_section(elf.body(section), name, skips_repeats)


def _in_section(body: Region, name: str, skips_repeats: bool) -> Iterator[Bundle]:
    labels: set[tuple[int, ...]] = set()
    offset = 0
    while offset + len(_START) <= body.size:
        chunk = body.peek(offset, CHUNK_BYTES)
        # Where to go on if the chunk has no more starts. One may lie across its end.
        next_offset = offset + len(chunk) - len(_START) + 1
        position = chunk.find(_START)
        while position >= 0:
            size, label = fatbin.size_and_label(chunk, position)
            if label not in labels:
                try:
                    found = fatbin.read(body.rest(offset + position), name)
                except Unreadable:  # data that only looks like a start
                    size = 1
                else:
                    size = found.stored.size
                    labels.update([label] if label and skips_repeats else [])
                    yield found
            next_offset = max(next_offset, offset + position + size)
            position = chunk.find(_START, position + size)
        offset = next_offset
