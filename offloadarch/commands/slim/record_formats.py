"""The files in which pip and conda list the files of a package, each with a hash and a size."""

import base64
import csv
import hashlib
import io
import json
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region


class Checksum(NamedTuple):
    sha256: bytes
    size: int


# The place of each file, and its size if the record gives one, by the file's path in the record.
ListedFiles = dict[str, tuple[str, int | None]]
# None stands for a file that is removed.
Checksums = Mapping[str, Checksum | None]


class RecordFormat(NamedTuple):
    # Where the records are, from the folder at which their paths start.
    pattern: str
    # Takes a record and that folder. Raises Unreadable.
    files: Callable[[bytes, str], ListedFiles]
    with_changes: Callable[[bytes, Checksums], bytes]


def checksum(content: Region) -> Checksum:
    digest = hashlib.sha256()
    for chunk in content.chunks():
        digest.update(chunk)
    return Checksum(digest.digest(), content.size)


def _pips_files(record: bytes, home: str) -> ListedFiles:
    rows = (fields for fields in map(_fields, record.splitlines()) if len(fields) == 3)
    return {path: (_place(home, path), int(size) if size.isdecimal() else None) for path, _, size in rows}


def _pips_with_changes(record: bytes, changes: Checksums) -> bytes:
    lines = []
    for line in record.splitlines(keepends=True):
        path = next(iter(_fields(line)), "")
        if path not in changes:
            lines.append(line)
        elif new := changes[path]:
            line_end = line[len(line.rstrip(b"\r\n")) :]
            lines.append(_line(path, new) + line_end)
    return b"".join(lines)


def _fields(line: bytes) -> list[str]:
    try:
        return next(csv.reader([line.decode("utf-8-sig", errors="surrogateescape")]))
    except csv.Error as error:
        raise Unreadable(f"it is corrupt: {error}") from None


def _line(path: str, new: Checksum) -> bytes:
    text = io.StringIO()
    digest = base64.urlsafe_b64encode(new.sha256).rstrip(b"=").decode()
    csv.writer(text, lineterminator="").writerow([path, f"sha256={digest}", new.size])
    return text.getvalue().encode(errors="surrogateescape")


def _condas_files(record: bytes, home: str) -> ListedFiles:
    try:
        package = json.loads(record)
        files: ListedFiles = {path: (_place(home, path), None) for path in package.get("files", ())}
        for entry in package.get("paths_data", {}).get("paths", ()):
            place = _place(home, entry["_path"])
            # A link is listed with the hash and the size of the file that it leads to.
            is_link = entry.get("path_type") == "softlink"
            files[entry["_path"]] = (os.path.realpath(place) if is_link else place, entry.get("size_in_bytes"))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Unreadable("it is corrupt: it is not the record of a conda package") from None
    return files


def _condas_with_changes(record: bytes, changes: Checksums) -> bytes:
    package = json.loads(record)
    removed = {path for path, new in changes.items() if new is None}
    package["files"] = [path for path in package.get("files", ()) if path not in removed]
    entries = package.get("paths_data", {}).get("paths", [])
    entries[:] = [entry for entry in entries if entry["_path"] not in removed]
    for entry in entries:
        if new := changes.get(entry["_path"]):
            values = {"sha256": new.sha256.hex(), "sha256_in_prefix": new.sha256.hex(), "size_in_bytes": new.size}
            entry.update({key: value for key, value in values.items() if key in entry})
    return json.dumps(package, indent=2).encode()


def _place(home: str, path: str) -> str:
    return os.path.normpath(os.path.join(home, path))


PIP = RecordFormat("*.dist-info/RECORD", _pips_files, _pips_with_changes)
CONDA = RecordFormat("conda-meta/*.json", _condas_files, _condas_with_changes)
