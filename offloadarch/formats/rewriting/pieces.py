"""Joins regions and bytes into new regions."""

import bisect
import tempfile
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import IO, NamedTuple

from offloadarch.formats.io.region import CHUNK_BYTES, Region, Span, in_memory

Fragment = bytes | Region


class CannotRewrite(Exception):
    """A file can't be changed safely. The message says why, without the file's name."""


class Edit(NamedTuple):
    """What takes the place of a span. It need not have the same size."""

    span: Span
    content: Fragment


def overwrite(offset: int, data: bytes) -> Edit:
    return Edit(Span(offset, len(data)), data)


def joined(pieces: Iterable[Fragment]) -> Region:
    source = _Joined([in_memory(piece) if isinstance(piece, bytes) else piece for piece in pieces])
    return Region(source, source.size)


def edited(region: Region, edits: Iterable[Edit]) -> Region:
    pieces: list[Fragment] = []
    position = 0
    for span, content in sorted(edits, key=lambda edit: edit.span):
        if span.offset < position:
            raise CannotRewrite("its parts overlap")
        pieces += [region.part(position, span.offset - position, "a part of the file"), content]
        position = span.end
    return joined([*pieces, region.rest(position)])


def zeros(size: int) -> Region:
    return Region(_Zeros(), size)


def rounded_up(number: int, step: int) -> int:
    return (number + step - 1) // step * step


class Scratch:
    """A temporary file for the pieces that are too large to keep in memory, such as code that was compressed anew."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, chunks: Iterable[bytes]) -> Region:
        """Store some chunks, and return them as a region. Raises OSError."""
        start = self._size
        for chunk in chunks:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.seek(self._size)  # making the chunk may have read from this file
            self._size += self._file.write(chunk)
            self._file.flush()
        return Region(self, self._size - start, start)

    def add_written(self, write: Callable[[IO[bytes]], None]) -> Region:
        """Store what a function writes to a file of its own."""
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            return self.add(iter(lambda: file.read(CHUNK_BYTES), b""))

    def read_at(self, offset: int, size: int) -> bytes:
        if self._file is None:
            return b""
        self._file.seek(offset)
        return self._file.read(size)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


class _Zeros:
    def read_at(self, offset: int, size: int) -> bytes:
        return bytes(size)


class _Joined:
    def __init__(self, regions: list[Region]) -> None:
        self._regions = [region for region in regions if region.size]
        self._starts = list(accumulate((region.size for region in self._regions), initial=0))
        self.size = self._starts[-1]

    def read_at(self, offset: int, size: int) -> bytes:
        parts = []
        end = min(offset + size, self.size)
        index = bisect.bisect_right(self._starts, offset) - 1
        while offset < end:
            parts.append(self._regions[index].peek(offset - self._starts[index], end - offset))
            offset += len(parts[-1])
            index += 1
        return b"".join(parts)
