"""/etc/ld.so.cache, in which ldconfig lists the libraries of the folders that /etc/ld.so.conf names."""

import os
import struct
from collections import defaultdict

# glibc before 2.32 writes an older table in front of this one, and the loader passes over it.
_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER = struct.Struct("=20xI24x")
# The offsets of a library's name and of its path, from the header.
_ENTRY = struct.Struct("=4xII12x")
_MAX_PATH_BYTES = 4096


def paths_by_name(cache: bytes) -> dict[str, list[str]]:
    """Return each library's paths, in the cache's order. A damaged cache lists nothing, as for the loader."""
    table = cache[max(cache.find(_MAGIC), 0) :]
    if not table.startswith(_MAGIC) or len(table) < _HEADER.size:
        return {}
    (count,) = _HEADER.unpack_from(table)
    entries = table[_HEADER.size : _HEADER.size + count * _ENTRY.size]
    if len(entries) != count * _ENTRY.size:
        return {}
    paths: dict[str, list[str]] = defaultdict(list)
    for name, path in _ENTRY.iter_unpack(entries):
        paths[_text_at(table, name)].append(_text_at(table, path))
    return dict(paths)


def _text_at(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset, offset + _MAX_PATH_BYTES)
    return os.fsdecode(table[offset : max(end, offset)])
