"""Compressed files, read at any offset without being unpacked to disk."""

import zlib
from collections import deque
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from offloadarch.formats.io.decompression import Compression, Inflater
from offloadarch.formats.io.limits import Unreadable, check_unpacked_size
from offloadarch.formats.io.region import Region

MAGICS: dict[bytes, Compression] = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}

# Most libraries are smaller than this, and so are read in any order with no going back.
_KEPT_BYTES = 24 << 20
_STEP_BYTES = 1 << 20
_MAX_CURSORS = 4
_MAX_STARTS = 32
_BYTES_BETWEEN_BOOKMARKS = 8 << 20
_MAX_BOOKMARKS = 128
_RESUMES_PER_BOOKMARK = 8


class _Bookmark(NamedTuple):
    """A copy of a stream, from which reading can be resumed."""

    offset: int
    stream: Inflater


class _Cursor:
    """One pass over the decompressed data. It only goes forward, and keeps the last few megabytes."""

    def __init__(self, stream: Inflater, start: int, bookmarks: deque[_Bookmark]) -> None:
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
        if self.end >= latest + _BYTES_BETWEEN_BOOKMARKS and self._stream.can_copy:
            self._bookmarks.append(_Bookmark(self.end, self._stream.copy()))


class StreamSource:
    """Decompressed data with random access.

    Going back means decompressing from the start again. So a few cursors are kept, one trailing another, and a reader
    that alternates between the end of a file and its middle passes over the data only once with each. gzip
    and zip data also get bookmarks, from which a cursor can start.
    """

    def __init__(self, opener: Callable[[], Inflater]) -> None:
        self._opener = opener
        self._cursors: list[_Cursor] = []
        self._bookmarks: deque[_Bookmark] = deque(maxlen=_MAX_BOOKMARKS)
        self._starts = 0
        self._resumes = 0
        self._is_listed = False

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            return self._cursor_for(offset).read_at(offset, size)
        except Unreadable:
            self._cursors = []
            raise

    def size(self) -> int:
        """Return the size of the data. Reading to the end also checks the checksum."""
        known = 0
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


def compression_of(head: bytes) -> Compression:
    """Return how a file with these first bytes is compressed, or an empty string."""
    return next((name for magic, name in MAGICS.items() if head.startswith(magic)), "")


def decompressed(region: Region, compression: Compression, zlib: ModuleType = zlib) -> StreamSource:
    return StreamSource(lambda: Inflater(region, compression, zlib))
