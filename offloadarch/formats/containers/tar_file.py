"""Tar files, plain or compressed."""

import tarfile
from collections.abc import Iterator
from typing import IO, cast

from offloadarch.formats.io import limits
from offloadarch.formats.io.limits import BadEnd, OverLimit, Unreadable
from offloadarch.formats.io.region import CHUNK_BYTES, Region, Source, SourceFile
from offloadarch.formats.io.streams import StreamSource

_BLOCK_BYTES = 512
_END_MARK = bytes(2 * _BLOCK_BYTES)
# Unless it is told otherwise, tar pads its output to a multiple of this.
_RECORD_BYTES = 20 * _BLOCK_BYTES
_MAX_HEADER_BYTES = 1 << 20


def entries(source: Source) -> Iterator[tuple[tarfile.TarInfo, Region]]:
    """Yield every member with its data, links and folders included. Raises Unreadable if the file does not end well."""
    file = cast(IO[bytes], SourceFile(source, limits.MAX_UNPACKED_BYTES, _MAX_HEADER_BYTES))
    offset = 0
    while (start := source.read_at(offset, len(_END_MARK))) != _END_MARK:
        if not any(start):
            raise BadEnd("it is truncated: it lacks the mark at the end of a tar file")
        member = _member_at(file, offset)
        size = _stored_size(member)
        offset = _rounded_up(member.offset_data + size, _BLOCK_BYTES)
        limits.check_unpacked_size(offset)
        yield member, Region(source, size, member.offset_data)
    _check_padding(source, offset)


def _member_at(file: IO[bytes], offset: int) -> tarfile.TarInfo:
    # A TarFile remembers every member that it has read, so each member gets a new one.
    file.seek(offset)
    try:
        with tarfile.TarFile(fileobj=file) as archive:
            member = archive.next()
    except (tarfile.TarError, OSError, OverflowError, ValueError, RecursionError):
        member = None
    if member is None:
        raise Unreadable(f"it is truncated or corrupt: there is neither a member nor the end at byte {offset}")
    if max(len(member.name), len(member.linkname)) > limits.MAX_NAME_BYTES:
        raise OverLimit(f"a member's name is longer than the limit of {limits.MAX_NAME_BYTES:,} characters")
    return member


def _stored_size(member: tarfile.TarInfo) -> int:
    if member.isdir() or member.issym() or member.islnk() or member.isdev():
        return 0
    pieces = cast(list[tuple[int, int]] | None, member.sparse)
    size = member.size if pieces is None else sum(length for _, length in pieces)
    if size < 0:
        raise Unreadable("it is corrupt: a member's size is negative")
    return size


def _check_padding(source: Source, end: int) -> None:
    """Make sure that the zeros at `end` are really the end, and not damage that looks like it."""
    offset = end
    while data := source.read_at(offset, CHUNK_BYTES):
        if data != bytes(len(data)):
            raise BadEnd(f"it is corrupt, or is two tar files joined: more data follows its end at byte {end}")
        offset += len(data)
        limits.check_unpacked_size(offset)
    # A compressed file has a checksum, which has been checked by now.
    if not isinstance(source, StreamSource) and offset > _rounded_up(end + len(_END_MARK), _RECORD_BYTES):
        raise BadEnd(f"it is truncated or corrupt: it ends in {offset - end:,} zeros, more than tar pads with")


def _rounded_up(number: int, step: int) -> int:
    return (number + step - 1) // step * step
