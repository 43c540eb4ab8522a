"""Finds the files to audit under some paths, and reads them."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

from offloadarch.sources import source_file
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|c\+\+|cppm|hip|cu|cl|clcpp)(\.in)?$", re.IGNORECASE)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tpp|tcc|cuh|clh)(\.in)?$", re.IGNORECASE)
_BUILD_FILE = re.compile(
    r"^(cmakelists\.txt|cmakepresets\.json|meson\.build|meson\.options|meson_options\.txt|(gnu)?makefile)$"
    r"|^(docker|container|jenkins)file($|[._])|\.(cmake|py|sh|bash|ps1|ya?ml|toml|mk|groovy|dockerfile)$",
    re.IGNORECASE,
)
# The only hidden folders that are searched, and only for build files.
_CI_FOLDERS = {".azuredevops", ".buildkite", ".ci", ".circleci", ".devops", ".github", ".gitlab", ".jenkins"}


class FoundFiles(NamedTuple):
    sources: list[str]
    build_files: list[str]


def find(paths: Sequence[str]) -> FoundFiles:
    """Return the named files, whatever they are called, and the sources and build files in the named folders.

    Within a folder, links to other folders are not followed. Raises OffloadArchError.
    """
    found: dict[str, None] = {}
    for path in paths:
        mode = _mode(path)
        if mode is None:
            raise failure("bad-file", path, f"{path} does not exist.", "Name source files or folders.")
        files = _files_under(path) if stat.S_ISDIR(mode) else [path]
        found.update(dict.fromkeys(map(os.path.normpath, files)))
    if not found:
        reason = f"there is no C, C++, HIP, CUDA or OpenCL source, and no build file, in {listed(paths)}."
        raise failure("bad-file", listed(paths), reason, "Check the path.")
    sources = [path for path in found if not _is_build_file(path)]
    return FoundFiles(sources, [path for path in found if _is_build_file(path)])


def is_compiled(path: str) -> bool:
    """Return whether a file's name is that of a source which is compiled by itself, and not that of a header."""
    return bool(_COMPILED.search(path))


def read(path: str, notes: list[Note], is_required: bool = True) -> bytes | None:
    """Return a file's bytes, or None with a note. It is an error if the system won't let us read a required file."""
    try:
        return source_file.read(path)
    except OSError as error:
        if is_required:
            _refuse(error, path)
        notes.append(Note("unread", path, f"skipped {path}: {error.strerror}."))
    except ValueError as error:
        notes.append(Note("unread", path, f"skipped {path}: {error}."))
    return None


def _files_under(top: str) -> Iterator[str]:
    ci_folders: set[str] = set()
    for folder, subfolders, names in os.walk(top, onerror=_refuse):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") or name in _CI_FOLDERS)
        is_for_ci = folder in ci_folders
        ci_folders.update(os.path.join(folder, name) for name in subfolders if is_for_ci or name in _CI_FOLDERS)
        for name in sorted(names):
            path = os.path.join(folder, name)
            is_wanted = _is_build_file(name) or (_is_source(name) and not is_for_ci)
            if is_wanted and stat.S_ISREG(_mode(path) or 0):
                yield path


def _mode(path: str) -> int | None:
    """Return the type and mode of what a path leads to, or None if it leads to nothing."""
    try:
        return os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        _refuse(error, path)


def _refuse(error: OSError, path: str | None = None) -> NoReturn:
    path = path or error.filename
    fix = "Make it readable, or name other paths."
    raise failure("bad-file", path, f"can't read {path}: {error.strerror}.", fix) from None


def _is_source(name: str) -> bool:
    return bool(_COMPILED.search(name) or _HEADER.search(name))


def _is_build_file(path: str) -> bool:
    name = os.path.basename(path)
    return bool(_BUILD_FILE.search(name)) and not _is_source(name)
