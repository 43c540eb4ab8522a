"""Reads what a project's meson.build files say about offloadarch. Meson tells a subproject nothing of its callers."""

import os
import re
from collections import deque
from functools import cached_property

from offloadarch.core.catalog.model import VendorName
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.files import read_text

_MAX_FILES = 10_000
_STRING_OR_COMMENT = re.compile(r"('''.*?'''|'(?:[^'\\\n]|\\.)*')|#[^\n]*", re.DOTALL)
# A call's arguments, up to the first closing bracket that is not in a string.
_ARGUMENTS = r"((?:'[^'\n]*'|[^')])*)"
_CALL_OF_OFFLOADARCH = r"(?:subproject|dependency)\s*\(\s*'offloadarch(?:-hip)?'" + _ARGUMENTS
_CALL_OF_PROJECT = r"\s*project\s*\(" + _ARGUMENTS
# A project can't build for a vendor without one of these words.
_VENDOR_WORDS: dict[VendorName, str] = {"amd": r"hip|'flags|offload-arch", "nvidia": r"cuda(?![0-9])|nvcc"}


class Project:
    def __init__(self, root: str) -> None:
        self._root = root

    def defaults(self, option: str) -> dict[str, str]:
        """Return the default that each file gives one of our options, if it spells the value out, by file name."""
        found = {}
        for path, text in self._files.items():
            value = _value_of(f"offloadarch:{option}", text)
            if value is None:
                value = _value_of(option, " ".join(re.findall(_CALL_OF_OFFLOADARCH, text)))
            if value is not None:
                found[path] = value
        return found

    def top_default(self, option: str) -> str:
        """Return the default that the top project() call gives one of our options.

        It has to be read here, because from Meson 1.8 on a library's subproject() call overrides it.
        """
        call = re.match(_CALL_OF_PROJECT, self._files.get("meson.build", ""))
        if not call:
            return ""
        return _value_of(f"offloadarch:{option}", call[1]) or ""

    def vendors(self) -> list[VendorName]:
        """Return the vendors that the project may build for. If in doubt, a vendor is included."""
        return [
            vendor
            for vendor, pattern in _VENDOR_WORDS.items()
            if any(re.search(pattern, text, re.IGNORECASE) for text in self._files.values())
        ]

    @cached_property
    def _files(self) -> dict[str, str]:
        """The text of each meson.build without its comments, by relative path, with the top one first."""
        found: dict[str, str] = {}
        seen: set[str] = set()
        folders = deque([""])
        while folders and len(seen) < _MAX_FILES:
            folder = folders.popleft()
            path = os.path.normpath(os.path.join(folder, "meson.build"))
            real_path = os.path.realpath(os.path.join(self._root, path))
            if real_path in seen or not os.path.isfile(real_path):
                continue
            seen.add(real_path)
            try:
                text = _STRING_OR_COMMENT.sub(r"\1", read_text(real_path))
            except OffloadArchError:
                continue
            if not re.match(r"\s*project\(\s*'offloadarch'", text):
                found[path] = text
                folders += self._folders_used_by(folder, text)
        return found

    def _folders_used_by(self, folder: str, text: str) -> list[str]:
        """Return the folders that a meson.build may enter: its subfolders, and the subprojects that it mentions."""
        used = []
        if "subdir" in text:
            # The argument of subdir() may be computed, so every subfolder counts.
            names = [*_subfolders(os.path.join(self._root, folder)), *re.findall(r"subdir\(\s*'([^']+)'", text)]
            used += [os.path.join(folder, name) for name in names]
        for name in self._subprojects:
            name_without_version = name.split("-")[0]
            if f"'{name_without_version}" in text:
                used.append(os.path.join("subprojects", name))
        return used

    @cached_property
    def _subprojects(self) -> list[str]:
        return [name for name in _subfolders(os.path.join(self._root, "subprojects")) if name != "offloadarch"]


def _value_of(option: str, text: str) -> str | None:
    """Find `'option=value'` or `'option': 'value'`, and return the value."""
    match = re.search(rf"'{option}(?:=|'\s*:\s*')([^']*)'", text)
    return match[1] if match else None


def _subfolders(folder: str) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except OSError:
        return []
