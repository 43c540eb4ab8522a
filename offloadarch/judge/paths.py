"""Reads the paths that a user names, together with the kernel data and kpack archives that their libraries use."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from offloadarch.formats import walk
from offloadarch.formats.containers import folder
from offloadarch.formats.file_reader import is_cut_inside_magic
from offloadarch.formats.io.limits import OverLimit
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.judge import kpack_archives
from offloadarch.judge.contents import Contents, gather, is_kernel_data, origin_of
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.progress import Progress
from offloadarch.vendors.amd.kernel_data import kernel_data


def read(path: str) -> Contents:
    return read_all([path])[path]


def read_all(
    paths: Iterable[str],
    progress: Progress = iter,
    is_wanted: Callable[[str], bool] = bool,
    lenient: Sequence[str] = (),
    finds_stubs: bool = True,
) -> dict[str, Contents]:
    """Return the contents of each of `paths` and `lenient`. `is_wanted` picks among the files of a folder.

    If one of `paths` is itself damaged, that is an error. Damage to anything else is a note.
    """
    plan = {path: _files_for(path, is_wanted) for path in (*paths, *lenient)}
    upcoming = iter(progress([file for files in plan.values() for file in files]))
    found = {}
    for path, files in plan.items():
        try:
            found[path] = gather(_read(islice(upcoming, len(files)), None if path in lenient else path), finds_stubs)
        except OverLimit as error:
            raise over_limit(path, error) from None
    next(upcoming, None)  # lets the progress bar finish
    return found


def over_limit(path: str, error: OverLimit) -> OffloadArchError:
    return failure("bad-file", path, f"can't read {path}: {error}.", "If it is sound, name its parts one by one.")


def damaged(path: str, cause: str) -> OffloadArchError:
    if os.path.isfile(path) and os.access(path, os.R_OK):
        fix = "Build or fetch it again."
    else:
        fix = "Check the path and its permissions." if os.path.lexists(path) else "Check the path."
    return failure("bad-file", path, f"can't read {path}: {cause}.", fix)


def _files_for(path: str, is_wanted: Callable[[str], bool]) -> list[str]:
    def is_data(file: str) -> bool:
        return is_kernel_data(Location(file))

    if os.path.isdir(path):
        return folder.files(path, lambda file: is_wanted(file) or is_data(file))
    return [path, *(file for store in kernel_data.beside(path) for file in folder.files(store, is_data))]


def _read(paths: Iterable[str], named: str | None) -> Iterator[BuiltFile]:
    """Yield the files at these paths, and then any kpack archives on disk that they refer to."""
    named_location = None if named is None else Location(named)
    reader = walk.Walk(is_data=lambda location: location != named_location and is_kernel_data(location))
    references = []
    archives = set()
    for path in paths:
        for file in reader.file(path):
            if file.location == named_location:
                _check_named(file)
            if file.kpack_reference:
                references.append(kpack_archives.locate(file.kpack_reference, origin_of(file)))
            if file.kind == "kpack":
                archives.add(os.path.normpath(str(file.location)))
            yield file
    for path in kpack_archives.on_disk(references) if references else ():
        if os.path.normpath(path) not in archives:
            yield from reader.file(path)


def _check_named(file: BuiltFile) -> None:
    if file.damage:
        raise damaged(file.location.path, file.damage)
    if file.kind == "other" and is_cut_inside_magic(file.region):
        raise damaged(file.location.path, f"it is truncated: it has only {file.region.size} bytes")
