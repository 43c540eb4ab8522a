"""Decompression, a step at a time and no further than is asked for."""

import copy
import importlib
import sys
import zlib
from types import ModuleType
from typing import Any, Literal

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import CHUNK_BYTES, Region
from offloadarch.support.errors import failure

# The first four are used for device code, and "deflate" for the members of zip files.
Compression = Literal["", "lz4", "zlib", "zstd", "deflate", "gzip", "bzip2", "xz"]

_WINDOW_BITS = {"zlib": zlib.MAX_WBITS, "gzip": 16 + zlib.MAX_WBITS, "deflate": -zlib.MAX_WBITS}
_LEAST_INPUT_BYTES, _MOST_INPUT_BYTES = 16 << 10, 512 << 10


def zstd() -> Any:
    """Return the zstd module, which the standard library has only from Python 3.14 on."""
    try:
        return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        reason = f"the file is compressed with zstd, for which {sys.executable} has no module."
        raise failure("missing-package", "backports.zstd", reason, "Install backports.zstd there.") from None


class Inflater:
    """Reads the compressed data at the start of a region. It may be several streams, with zeros after each."""

    def __init__(self, stored: Region, compression: Compression, zlib: ModuleType = zlib) -> None:
        """`zlib` may be zlib-ng instead, which is several times as fast, but which a build does not have."""
        self._stored = stored
        self._compression = compression
        self._zlib = zlib
        self._decompressor = self._new_decompressor()
        self._offset = 0
        self.can_copy = compression in _WINDOW_BITS

    def copy(self) -> "Inflater":
        """Return an inflater that goes on from the same place. The readers of gzip and zipfile can't do this."""
        twin = copy.copy(self)
        twin._decompressor = self._decompressor.copy()
        return twin

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, and none only at the end."""
        while not self._decompressor.eof or self._start_next_stream():
            if data := self._step(size):
                return data
        return b""

    def end_of_stream(self, claimed_size: int) -> int:
        """Decompress the first stream, and return its compressed size."""
        while not self._decompressor.eof:
            claimed_size -= len(self._step(CHUNK_BYTES))
            if claimed_size < 0:
                raise Unreadable("it is corrupt: compressed code is larger than it claims")
        return self._offset - len(self._decompressor.unused_data)

    def _new_decompressor(self) -> Any:
        match self._compression:
            case "bzip2":
                return importlib.import_module("bz2").BZ2Decompressor()
            case "xz":
                return importlib.import_module("lzma").LZMADecompressor()
            case "zstd":
                return zstd().ZstdDecompressor()
        return self._zlib.decompressobj(_WINDOW_BITS[self._compression])

    def _step(self, size: int) -> bytes:
        # zlib hands back the input that it has not used, and the others keep it.
        packed = getattr(self._decompressor, "unconsumed_tail", b"")
        needs_input = getattr(self._decompressor, "needs_input", not packed)
        if needs_input:
            packed = self._stored.peek(self._offset, min(max(size, _LEAST_INPUT_BYTES), _MOST_INPUT_BYTES))
            self._offset += len(packed)
        try:
            data: bytes = self._decompressor.decompress(packed, size)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise Unreadable(f"it is truncated or corrupt: it does not inflate ({error})") from None
        if needs_input and not (packed or data or self._decompressor.eof):
            raise Unreadable("it is truncated or corrupt: it does not inflate (its end is missing)")
        return data

    def _start_next_stream(self) -> bool:
        start = self._stored.skip_zeros(self._offset - len(self._decompressor.unused_data))
        if start < self._stored.size:
            self._offset, self._decompressor = start, self._new_decompressor()
        return start < self._stored.size


def lz4_block(data: bytes, size: int) -> bytes:
    """Decompress one LZ4 block to `size` bytes, as nvcc before CUDA 13 packs code.

    It is written here because a build checks its own files with only the standard library.
    """
    output = bytearray()
    position = 0
    try:
        while True:
            token = data[position]
            literals, position = _lz4_length(token >> 4, data, position + 1)
            output += data[position : position + literals]
            position += literals
            if len(output) >= size:
                return bytes(output[:size])
            distance = data[position] | data[position + 1] << 8
            length, position = _lz4_length(token & 15, data, position + 2)
            length += 4
            if not 0 < distance <= len(output) or len(output) + length > size:
                raise Unreadable("it is corrupt: compressed code does not inflate")
            start = len(output) - distance
            pattern = output[start : start + length]
            # A match may be longer than its distance, and then it repeats.
            output += pattern if length <= distance else (pattern * (length // distance + 1))[:length]
    except IndexError:
        raise Unreadable("it is truncated: compressed code is cut short") from None


def _lz4_length(length: int, data: bytes, position: int) -> tuple[int, int]:
    """Return a length and the position after it. The next bytes add to a length of 15, until one is not 255."""
    goes_on = length == 15
    while goes_on:
        length += data[position]
        goes_on = data[position] == 255
        position += 1
    return length, position
