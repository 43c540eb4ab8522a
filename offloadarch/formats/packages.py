"""The package that a file came with, by the records of pip, conda and dpkg, or by the name of its archive."""

import csv
import json
import os
import re
from collections.abc import Iterator

from offloadarch.commands.doctor.libraries import Package
from offloadarch.formats.filesystem import FileSystem, folders_above, read_or_empty
from offloadarch.formats.model import Location

_ARCHIVE_NAMES = (
    re.compile(r"([^-]+)-([0-9][^-]*)-.*\.whl"),
    re.compile(r"([^_]+)_([0-9][^-_]*).*\.deb"),
    re.compile(r"(.+)-([0-9][^-]*)-[^-]+\.(?:conda|tar\.bz2)"),
)
_DPKG_LISTS = "/var/lib/dpkg/info"
_SYSTEM_FOLDERS = ("/usr/", "/opt/", "/lib", "/bin/")


def of_archive(location: Location) -> Package | None:
    for pattern in _ARCHIVE_NAMES:
        match = pattern.fullmatch(location.name)
        if match:
            return Package(match[1], match[2], location)
    return None


class Owners:
    """Looks up the files of one file system, and reads each record once."""

    def __init__(self, files: FileSystem) -> None:
        self._files = files
        self._by_folder: dict[str, dict[str, Package]] = {}
        self._by_dpkg: dict[str, Package] | None = None

    def of(self, real_path: str) -> Package | None:
        """The nearest record counts, so pip's wins where it has installed into a conda environment."""
        for folder in folders_above(real_path):
            if folder not in self._by_folder:
                self._by_folder[folder] = dict([*self._condas_files(folder), *self._pips_files(folder)])
            package = self._by_folder[folder].get(real_path[len(folder) :].replace(os.sep, "/").lstrip("/"))
            if package:
                return package
        if not real_path.startswith(_SYSTEM_FOLDERS):
            return None
        if self._by_dpkg is None:
            self._by_dpkg = dict(self._dpkgs_files())
        return self._by_dpkg.get(real_path)

    def _text(self, *path: str) -> str:
        return read_or_empty(self._files, os.path.join(*path)).decode(errors="surrogateescape")

    def _pips_files(self, folder: str) -> Iterator[tuple[str, Package]]:
        for entry in self._files.names(folder):
            if entry.endswith(".dist-info"):
                name, _, version = entry.removesuffix(".dist-info").partition("-")
                package = Package(name, version or None, self._files.location(folder))
                try:
                    yield from (
                        (row[0], package) for row in csv.reader(self._text(folder, entry, "RECORD").splitlines()) if row
                    )
                except csv.Error:
                    continue

    def _condas_files(self, folder: str) -> Iterator[tuple[str, Package]]:
        for entry in self._files.names(os.path.join(folder, "conda-meta")):
            try:
                name, version, _ = entry.rsplit("-", 2)
                paths = list(map(str, json.loads(self._text(folder, "conda-meta", entry))["files"]))
            except (KeyError, TypeError, ValueError):
                continue
            package = Package(name, version, self._files.location(folder))
            yield from ((path, package) for path in paths)

    def _dpkgs_files(self) -> Iterator[tuple[str, Package]]:
        for entry in self._files.names(_DPKG_LISTS):
            if entry.endswith(".list"):
                package = Package(entry.removesuffix(".list").partition(":")[0])
                yield from ((path, package) for path in self._text(_DPKG_LISTS, entry).splitlines())
