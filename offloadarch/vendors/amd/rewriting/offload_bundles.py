"""Offload bundles with only some of their images."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from offloadarch.formats.io.decompression import zstd
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Bundle, Image
from offloadarch.formats.rewriting.pieces import Fragment, Scratch, joined, rounded_up, zeros
from offloadarch.vendors.amd.device_code import bundle as amd_bundle

_PAGE_BYTES = 4096
# What clang uses unless it is told otherwise.
_ZSTD_LEVEL = 3


def with_only(bundle: Bundle, kept: Sequence[int], scratch: Scratch) -> Region:
    images = [bundle.images[index] for index in kept]
    return _compressed_bundle(bundle, images, scratch) if bundle.version else _plain_bundle(bundle, images)


def _plain_bundle(original: Bundle, images: Sequence[Image]) -> Region:
    table, offsets = _table(images, [image.span.offset - original.span.offset for image in images])
    pieces: list[Fragment] = [table]
    end = len(table)
    for image, offset in zip(images, offsets, strict=True):
        pieces += [zeros(offset - end), image.stored]
        end = offset + image.size
    return joined(pieces)


def _table(images: Sequence[Image], old_offsets: Sequence[int]) -> tuple[bytes, list[int]]:
    """Return a bundle's table and the offsets in it. The images are aligned as they were, up to a page."""
    alignment = _PAGE_BYTES
    while any(offset % alignment for offset in old_offsets):
        alignment //= 2
    table = amd_bundle.HEADER.pack(amd_bundle.MAGIC, len(images))
    end = len(table) + sum(amd_bundle.ENTRY.size + len(image.name) for image in images)
    offsets = []
    for image in images:
        offset = rounded_up(end, alignment)
        table += amd_bundle.ENTRY.pack(offset, image.size, len(image.name)) + image.name.encode()
        offsets.append(offset)
        end = offset + image.size
    return table, offsets


def _compressed_bundle(original: Bundle, images: Sequence[Image], scratch: Scratch) -> Region:
    """Compress by the original's method and in its format, as the runtimes differ in which they can read."""
    table, offsets = _table(images, [image.offset_in_stream for image in images])
    plain_size = offsets[-1] + images[-1].size
    compressor = _zstd_compressor(plain_size) if images[0].compression == "zstd" else zlib.compressobj()
    # AMD's runtime keeps a cache of unpacked bundles, with this hash as the key.
    digest = hashlib.md5(usedforsecurity=False)

    def compressed() -> Iterator[bytes]:
        for chunk in _plain_chunks(table, images, offsets):
            digest.update(chunk)
            yield compressor.compress(chunk)
        yield compressor.flush()

    stream = scratch.add(compressed())
    layout = amd_bundle.COMPRESSED_HEADERS[original.version]
    magic, version, method = original.stored.unpack(0, "<4sHH", "a compressed bundle's header")
    sizes = [plain_size] if version == 1 else [layout.size + stream.size, plain_size]
    return joined([layout.pack(magic, version, method, *sizes, digest.digest()[:8]), stream])


def _zstd_compressor(size: int) -> Any:
    parameters = zstd().CompressionParameter
    # Long matches find what one target's code has in common with another's.
    options = {parameters.compression_level: _ZSTD_LEVEL, parameters.enable_long_distance_matching: 1}
    compressor = zstd().ZstdCompressor(options=options)
    compressor.set_pledged_input_size(size)
    return compressor


def _plain_chunks(table: bytes, images: Sequence[Image], offsets: Sequence[int]) -> Iterator[bytes]:
    yield table
    end = len(table)
    for image, offset in zip(images, offsets, strict=True):
        yield bytes(offset - end)
        if image.size:
            yield from image.chunks()
        end = offset + image.size
