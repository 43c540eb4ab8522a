"""A kpack archive with the code of only some of its targets."""

import importlib
import struct
from collections.abc import Collection
from typing import Any

from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile
from offloadarch.formats.rewriting.pieces import CannotRewrite, Fragment, joined, rounded_up, zeros
from offloadarch.vendors.amd.device_code import kpack

_ALIGNMENT = 64


def with_only(archive: BuiltFile, kept: Collection[str]) -> Region:
    """Return the archive with only the images that have these names. Their code is not compressed anew."""
    table = kpack.read_table(archive.region)
    scheme = table.get("compression_scheme")
    if scheme not in ("none", kpack.ZSTD_SCHEME):
        raise CannotRewrite("its code is stored in a way that is not known")
    contents: dict[str, dict[str, Any]] = {}
    blobs: list[Region] = []
    for bundle in archive.bundles:
        for image in bundle.images:
            if image.name in kept:
                entry = table["toc"][bundle.section][image.name]
                contents.setdefault(bundle.section, {})[image.name] = {**entry, "ordinal": len(blobs)}
                blobs.append(image.stored)
    removed = {image.name for bundle in archive.bundles for image in bundle.images} - set(kept)
    body, places = _zstd_body(blobs) if scheme == kpack.ZSTD_SCHEME else _plain_body(blobs)
    table |= {"toc": contents, "gfx_arches": [name for name in archive.kpack_targets if name not in removed], **places}
    header = struct.pack("<4sIQ", kpack.MAGIC, 1, _ALIGNMENT + body.size).ljust(_ALIGNMENT, b"\0")
    return joined([header, body, importlib.import_module("msgpack").packb(table)])


def _zstd_body(frames: list[Region]) -> tuple[Region, dict[str, object]]:
    pieces: list[Fragment] = [struct.pack("<I", len(frames))]
    for frame in frames:
        pieces += [struct.pack("<I", frame.size), frame]
    body = joined(pieces)
    return body, {"zstd_offset": _ALIGNMENT, "zstd_size": body.size}


def _plain_body(blobs: list[Region]) -> tuple[Region, dict[str, object]]:
    pieces: list[Fragment] = []
    places = []
    offset = _ALIGNMENT
    for blob in blobs:
        padded_size = rounded_up(blob.size, _ALIGNMENT)
        pieces += [blob, zeros(padded_size - blob.size)]
        places.append({"offset": offset, "size": blob.size})
        offset += padded_size
    return joined(pieces), {"blobs": places}
