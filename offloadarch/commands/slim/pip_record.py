"""A Python package's RECORD, which lists each of its files with a hash and a size."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Mapping

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

NAME = re.compile(r"[^/]+\.dist-info/RECORD")


def sizes(record: bytes) -> dict[str, str]:
    """Return the size of each file as the record spells it, by the file's path."""
    rows = map(_fields, record.splitlines())
    return {fields[0]: fields[2] for fields in rows if len(fields) == 3}


def with_changes(record: bytes, changes: Mapping[str, Region | None]) -> bytes:
    """Return the record with the new content of some files, or without them for None. Other lines stay as they are."""
    lines = []
    for line in record.splitlines(keepends=True):
        path = next(iter(_fields(line)), "")
        if path not in changes:
            lines.append(line)
            continue
        content = changes[path]
        if content is not None:
            lines.append(_line(path, content) + line[len(line.rstrip(b"\r\n")) :])
    return b"".join(lines)


def _fields(line: bytes) -> list[str]:
    try:
        return next(csv.reader([line.decode("utf-8-sig", errors="surrogateescape")]))
    except csv.Error as error:
        raise Unreadable(f"it is corrupt: {error}") from None


def _line(path: str, content: Region) -> bytes:
    digest = hashlib.sha256()
    for chunk in content.chunks():
        digest.update(chunk)
    text = io.StringIO()
    spelled_digest = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
    csv.writer(text, lineterminator="").writerow([path, f"sha256={spelled_digest}", content.size])
    return text.getvalue().encode(errors="surrogateescape")
