"""A gzip reader that can be copied, so that a place in the data can be reached again without starting over.

gzip.GzipFile can't be copied. With it, an image of PyTorch took twice as long to read.
"""

import copy
import zlib

from offloadarch.formats.io.region import Region

_WITH_GZIP_HEADER = 16 + zlib.MAX_WBITS
_INPUT_BYTES = 64 << 10


class GzipStream:
    def __init__(self, stored: Region) -> None:
        self._stored = stored
        self._offset = 0
        self._inflater = zlib.decompressobj(_WITH_GZIP_HEADER)

    def copy(self) -> "GzipStream":
        twin = copy.copy(self)
        twin._inflater = self._inflater.copy()
        return twin

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, and none only at the end. Raises zlib.error or EOFError for damaged data."""
        while not self._inflater.eof or self._start_next_member():
            packed = self._inflater.unconsumed_tail or self._next_input()
            data = self._inflater.decompress(packed, size)
            if data:
                return data
            if not packed and not self._inflater.eof:
                raise EOFError("the data ends before its end marker")
        return b""

    def _next_input(self) -> bytes:
        packed = self._stored.peek(self._offset, _INPUT_BYTES)
        self._offset += len(packed)
        return packed

    def _start_next_member(self) -> bool:
        """A gzip file may be several members in a row, with zeros after each. Return whether there is another."""
        start = self._stored.skip_zeros(self._offset - len(self._inflater.unused_data))
        if start == self._stored.size:
            return False
        self._offset = start
        self._inflater = zlib.decompressobj(_WITH_GZIP_HEADER)
        return True
