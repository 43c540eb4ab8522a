"""Readers of gzip files and of a zip file's members that can be copied, so that a place can be reached again quickly.

The readers of gzip and zipfile can't be copied. With them, an image of PyTorch took twice as long to read.
"""

import copy
import importlib
import zlib
from functools import cache
from typing import Any

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

_WITH_GZIP_HEADER, _WITHOUT_HEADER = 16 + zlib.MAX_WBITS, -zlib.MAX_WBITS
_INPUT_BYTES = 64 << 10
WRONG_CRC = "it is corrupt: its CRC is not the one in the zip file's directory"


@cache
def fast_zlib() -> Any:
    """Return zlib-ng, which is several times as fast as zlib. A configure that is given `@torch.whl` may lack it."""
    try:
        return importlib.import_module("zlib_ng.zlib_ng")
    except ImportError:
        return zlib


class DeflateStream:
    """The data of a gzip file."""

    _window = _WITH_GZIP_HEADER

    def __init__(self, stored: Region) -> None:
        self._stored = stored
        self._offset = 0
        self._inflater = fast_zlib().decompressobj(self._window)

    def copy(self) -> "DeflateStream":
        twin = copy.copy(self)
        twin._inflater = self._inflater.copy()
        return twin

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, and none only at the end. Raises zlib's error or EOFError for damaged data."""
        while not self._inflater.eof or self._start_next_member():
            packed = self._inflater.unconsumed_tail or self._next_input()
            data: bytes = self._inflater.decompress(packed, size)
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
        self._inflater = fast_zlib().decompressobj(self._window)
        return True


class ZipMemberStream(DeflateStream):
    """The data of a zip file's member, whose checksum is checked as its last byte is read."""

    _window = _WITHOUT_HEADER

    def __init__(self, stored: Region, size: int, crc: int) -> None:
        super().__init__(stored)
        self._bytes_left = size
        self._expected_crc = crc
        self._crc = 0

    def read(self, size: int) -> bytes:
        data = super().read(min(size, self._bytes_left)) if self._bytes_left else b""
        self._bytes_left -= len(data)
        self._crc = fast_zlib().crc32(data, self._crc)
        if not self._bytes_left and self._crc != self._expected_crc:
            raise Unreadable(WRONG_CRC)
        return data
