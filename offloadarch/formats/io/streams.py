"""Compressed files, read at any offset without being unpacked to disk."""

import importlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from offloadarch.formats.io.decompression import zstd
from offloadarch.formats.io.deflate import DeflateStream
from offloadarch.formats.io.limits import Unreadable, check_unpacked_size
from offloadarch.formats.io.region import CHUNK_BYTES, Region

# The module that reads each format, by the format's first bytes.
MODULES = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma", b"\x28\xb5\x2f\xfd": "zstd"}

_KEPT_BYTES = 8 << 20
_STEP_BYTES = 256 << 10
_MAX_CURSORS = 4
_MAX_STARTS = 32
_BYTES_BETWEEN_BOOKMARKS = 8 << 20
_MAX_BOOKMARKS = 128
_RESUMES_PER_BOOKMARK = 8
# A library's tables of names and relocations are at its start, and are read after its end.
_REMEMBERED_START_BYTES = 24 << 20

_Stream = IO[bytes] | DeflateStream


class _Bookmark(NamedTuple):
    """A copy of a stream, from which reading can be resumed."""

    offset: int
    stream: DeflateStream


class _Cursor:
    """One pass over the decompressed data. It only goes forward, and keeps the last few megabytes."""

    def __init__(self, stream: _Stream, start: int, bookmarks: deque[_Bookmark]) -> None:
        self._stream = stream
        self._bookmarks = bookmarks
        # The pieces as they were read, each with its offset. Joining them would take as long as inflating them.
        self._kept: deque[tuple[int, bytes]] = deque()
        self.start = self.end = start

    def read_at(self, offset: int, size: int) -> bytes:
        # The steps are small at the start of the data, which is often all that is wanted.
        while self.end < offset + size and (data := self._stream.read(min(offset + size, _STEP_BYTES))):
            self._kept.append((self.end, data))
            self.end += len(data)
            while self.start + len(self._kept[0][1]) <= min(offset, self.end - _KEPT_BYTES):
                self.start += len(self._kept.popleft()[1])
            self._leave_bookmark()
        pieces = []
        for start, data in reversed(self._kept):
            if start < offset + size:
                pieces.append(data[max(0, offset - start) : offset + size - start])
            if start <= offset:
                break
        return b"".join(reversed(pieces))

    def _leave_bookmark(self) -> None:
        latest = self._bookmarks[-1].offset if self._bookmarks else 0
        if self.end >= latest + _BYTES_BETWEEN_BOOKMARKS and isinstance(self._stream, DeflateStream):
            self._bookmarks.append(_Bookmark(self.end, self._stream.copy()))


class StreamSource:
    """Decompressed data with random access.

    Going back means decompressing from the start again. So a few cursors are kept, one trailing another, and a reader
    that alternates between the end of a file and its middle passes over the data only once with each. gzip
    and zip data also get bookmarks, from which a cursor can start.
    """

    def __init__(self, opener: Callable[[], _Stream]) -> None:
        self._opener = opener
        self._cursors: list[_Cursor] = []
        self._bookmarks: deque[_Bookmark] = deque(maxlen=_MAX_BOOKMARKS)
        self._starts = 0
        self._resumes = 0
        self._is_listed = False

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            return self._cursor_for(offset).read_at(offset, size)
        except (Unreadable, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            self._cursors = []
            raise Unreadable(f"it is truncated or corrupt: it does not inflate ({error})") from None

    def size(self, known: int = 0) -> int:
        """Return the size of the data, which is at least `known`. Reading to the end also checks the checksum."""
        while data := self.read_at(known, _STEP_BYTES):
            known += len(data)
            check_unpacked_size(known)
        return known

    def finish_listing(self) -> None:
        """Free the buffers. Whoever opens images afterwards may go back as often as they like."""
        self._cursors = []
        self._bookmarks.clear()
        self._is_listed = True

    def _cursor_for(self, offset: int) -> _Cursor:
        if self._cursors and self._cursors[-1].start <= offset < self._cursors[-1].end:
            return self._cursors[-1]
        usable = [cursor for cursor in self._cursors if cursor.start <= offset]
        cursor = max(usable, key=lambda cursor: cursor.end, default=None)
        bookmark = self._bookmark_between(cursor.end if cursor else 0, offset)
        if bookmark:
            self._resumes += 1
            cursor = _Cursor(bookmark.stream.copy(), bookmark.offset, self._bookmarks)
        elif cursor:
            self._cursors.remove(cursor)
        else:
            self._starts += 1
            if self._starts > _MAX_STARTS and not self._is_listed:
                raise Unreadable("it is too scattered to read while it is compressed; unpack it first")
            cursor = _Cursor(self._opener(), 0, self._bookmarks)
        self._cursors = [*self._cursors, cursor][-_MAX_CURSORS:]
        return cursor

    def _bookmark_between(self, start: int, end: int) -> _Bookmark | None:
        """Return the last bookmark in a range. Their use is limited, so that the time stays in step with the size."""
        if start >= end or not self._bookmarks:
            return None
        if self._resumes >= _RESUMES_PER_BOOKMARK * self._bookmarks[-1].offset // _BYTES_BETWEEN_BOOKMARKS:
            return None
        return next((each for each in reversed(self._bookmarks) if start < each.offset <= end), None)


class _RememberedStart:
    def __init__(self, body: Region) -> None:
        self._body = body
        self.most = min(_REMEMBERED_START_BYTES, body.size)
        self.start = bytearray()

    def read_at(self, offset: int, size: int) -> bytes:
        while len(self.start) < min(offset + size, self.most):
            self.start += self._body.read(len(self.start), min(CHUNK_BYTES, self.most - len(self.start)), "a member")
        known = bytes(self.start[offset : offset + size])
        return known if len(known) == size else known + self._body.read_at(offset + len(known), size - len(known))


@contextmanager
def remembering_its_start(member: Region, is_compressed: bool) -> Iterator[Region]:
    """Yield a member of a stream. Within the block its first megabytes are kept, as going back is slow."""
    if not is_compressed or member.size < _KEPT_BYTES:
        yield member
        return
    source = _RememberedStart(member)
    yield Region(source, member.size)
    source.most, source.start = 0, bytearray()


def module_for(head: bytes) -> str | None:
    """Return the name of the module that decompresses a file with these first bytes, if it is compressed."""
    return next((name for magic, name in MODULES.items() if head.startswith(magic)), None)


def decompressed(region: Region, module_name: str) -> StreamSource:
    if module_name == "gzip":
        return StreamSource(lambda: DeflateStream(region))
    module = zstd() if module_name == "zstd" else importlib.import_module(module_name)
    return StreamSource(lambda: module.open(region.file(), "rb"))
