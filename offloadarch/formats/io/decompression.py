"""The compression that is used inside bundles, fatbins and kpack archives: zlib, zstd and LZ4."""

import importlib
import sys
import zlib
from collections.abc import Iterator
from typing import Any, Literal

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import CHUNK_BYTES, Region
from offloadarch.support.errors import failure

Compression = Literal["", "zlib", "zstd", "lz4"]

_STEP_BYTES = 16 << 10


def zstd() -> Any:
    """Return the zstd module, which the standard library has only from Python 3.14 on."""
    try:
        return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        reason = f"the file is compressed with zstd, for which {sys.executable} has no module."
        raise failure("missing-package", "backports.zstd", reason, "Install backports.zstd there.") from None


class Inflater:
    """Reads one zlib or zstd stream from the start of a region, and decompresses no more than is asked for."""

    def __init__(self, region: Region, compression: Compression, claimed_size: int) -> None:
        self._region = region
        self._is_zstd = compression == "zstd"
        self._decompressor: Any = zstd().ZstdDecompressor() if self._is_zstd else zlib.decompressobj()
        self._error: type[Exception] = zstd().ZstdError if self._is_zstd else zlib.error
        self._claimed_size = claimed_size
        self._consumed = 0
        self._produced = 0
        self._ready = b""

    def read(self, size: int) -> bytes:
        return b"".join(self.chunks(size))

    def skip(self, size: int) -> None:
        for _ in self.chunks(size):
            pass

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the next `size` bytes, in pieces."""
        while size:
            if not self._ready:
                if self._decompressor.eof:
                    raise Unreadable("it is corrupt: compressed code is shorter than it claims")
                self._ready = self._inflate(min(max(size, _STEP_BYTES), CHUNK_BYTES))
            chunk, self._ready = self._ready[:size], self._ready[size:]
            size -= len(chunk)
            yield chunk

    def find_end(self) -> int:
        """Decompress the rest of the stream, and return its compressed size."""
        while not self._decompressor.eof:
            self._inflate(CHUNK_BYTES)
        return self._consumed - len(self._decompressor.unused_data)

    def _inflate(self, most: int) -> bytes:
        if self._is_zstd:
            data = self._next_input(most) if self._decompressor.needs_input else b""
        else:
            data = self._decompressor.unconsumed_tail or self._next_input(most)
        try:
            chunk: bytes = self._decompressor.decompress(data, most)
        except self._error as error:
            raise Unreadable(f"it is corrupt: compressed code does not inflate ({error})") from None
        self._produced += len(chunk)
        if self._produced > self._claimed_size:
            raise Unreadable("it is corrupt: compressed code is larger than it claims")
        return chunk

    def _next_input(self, most: int) -> bytes:
        data = self._region.peek(self._consumed, most)
        if not data:
            raise Unreadable("it is truncated: compressed code is cut short")
        self._consumed += len(data)
        return data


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
