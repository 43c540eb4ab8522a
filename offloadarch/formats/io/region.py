"""Bounded views of a file. All reading goes through them, so no offset in a file can lead outside it."""

import _thread
import io
import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Protocol

from offloadarch.formats.io.limits import MAX_TABLE_BYTES, OverLimit, Unreadable

CHUNK_BYTES = 1 << 20


class Span(NamedTuple):
    """A range of bytes in a file."""

    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


class Source(Protocol):
    def read_at(self, offset: int, size: int) -> bytes:
        """Return the bytes at an offset. Fewer are returned only at the end of the data."""


class Region:
    """A part of a source. The `what` of each method names the thing being read, for the error message."""

    __slots__ = ("_source", "size", "start")

    def __init__(self, source: Source, size: int, start: int = 0) -> None:
        self._source = source
        self.size = size
        self.start = start

    @property
    def span(self) -> Span:
        return Span(self.start, self.size)

    def part(self, offset: int, size: int, what: str) -> "Region":
        self._check_end(offset + size, what)
        return Region(self._source, size, self.start + offset)

    def rest(self, offset: int) -> "Region":
        self._check_end(offset, "a header")
        return Region(self._source, self.size - offset, self.start + offset)

    def as_whole_file(self) -> "Region":
        """Return the same bytes as a file of their own, so that the spans of its parts count from its start."""
        return Region(self, self.size) if self.start else self

    def kept_in_memory(self) -> "Region":
        """Return the same span, with its bytes read now, so that it can be read later without going back."""
        return Region(_MemorySource(self.read(0, self.size, "the data"), self.start), self.size, self.start)

    def read(self, offset: int, size: int, what: str) -> bytes:
        self._check_end(offset + size, what)
        data = self._source.read_at(self.start + offset, size)
        if len(data) != size:
            raise Unreadable(f"it is truncated: {what} is cut short")
        return data

    def read_table(self, what: str) -> bytes:
        """Return the whole region, which must be small enough to hold in memory."""
        if self.size > MAX_TABLE_BYTES:
            raise OverLimit(f"{what} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        return self.read(0, self.size, what)

    def peek(self, offset: int, most: int) -> bytes:
        """Return up to `most` bytes: fewer if the region ends first."""
        return self.read(offset, max(0, min(most, self.size - offset)), "the data")

    def read_at(self, offset: int, size: int) -> bytes:
        return self.peek(offset, size) if offset < self.size else b""

    def unpack(self, offset: int, layout: str, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def chunks(self) -> Iterator[bytes]:
        for offset in range(0, self.size, CHUNK_BYTES):
            yield self.peek(offset, CHUNK_BYTES)

    def skip_zeros(self, offset: int) -> int:
        """Return the offset of the next byte that is not zero, or the size if there is none."""
        step = 4096
        while data := self.peek(offset, step):
            if data != bytes(len(data)):
                return offset + len(data) - len(data.lstrip(b"\0"))
            offset += len(data)
            step = min(2 * step, CHUNK_BYTES)
        return self.size

    def _check_end(self, end: int, what: str) -> None:
        if end > self.size:
            raise Unreadable(f"it is truncated or corrupt: {what} ends at byte {end} of {self.size}")


def in_memory(data: bytes) -> Region:
    return Region(_MemorySource(data, 0), len(data))


@contextmanager
def open_file(path: str) -> Iterator[Region]:
    """Yield a file on disk as a region. After the block it can still be read, but each read opens the file anew."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file" if os.access(path, os.R_OK) else "Permission denied")
        source = _DiskSource(path)
    except (OSError, ValueError) as error:
        raise Unreadable(getattr(error, "strerror", None) or error) from None
    try:
        yield Region(source, status.st_size)
    finally:
        source.close()


class _DiskSource:
    def __init__(self, path: str) -> None:
        self._path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        self._file: IO[bytes] | None = open(path, "rb", buffering=0)  # noqa: SIM115
        self._lock = _thread.allocate_lock()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            if self._file is not None and sys.platform != "win32":
                return os.pread(self._file.fileno(), size, offset)
            if self._file is not None:
                with self._lock:
                    self._file.seek(offset)
                    return self._file.read(size)
            with open(self._path, "rb") as file:
                file.seek(offset)
                return file.read(size)
        except OSError as error:
            raise Unreadable(error.strerror) from None


class _MemorySource(NamedTuple):
    data: bytes
    start: int

    def read_at(self, offset: int, size: int) -> bytes:
        return self.data[offset - self.start : offset - self.start + size]


class SourceFile(io.RawIOBase):
    """A source as a file object, for tarfile and zipfile, which read a header of whatever size it claims."""

    def __init__(self, source: Source, size: int, largest_read: int = MAX_TABLE_BYTES) -> None:
        self._source = source
        self._size = size
        self._largest_read = largest_read
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        base = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if base + offset < 0:
            raise OSError("an offset lies before the start")
        self._position = base + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        size = size if size >= 0 else max(0, self._size - self._position)
        if size > self._largest_read:
            raise OverLimit(f"a header is larger than the limit of {self._largest_read >> 20} MiB")
        data = self._source.read_at(self._position, size)
        self._position += len(data)
        return data
