"""The files in a folder."""

import errno
import operator
import os
import re
import stat
from collections.abc import Callable

from offloadarch.support.errors import failure

MAX_ENTRIES = 2_000_000

# Where CMake tries a compiler, with that compiler's default target.
_CMAKES_OWN = re.compile(r"[/\\]CMakeFiles[/\\][0-9]+\.[0-9]+\.[0-9][^/\\]*$")
LEADS_NOWHERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def files(top: str, is_wanted: Callable[[str], bool]) -> list[str]:
    """Return the wanted files under a folder, sorted. Links are followed, and each file is listed once.

    A folder or a link that can't be looked into is listed as if it were a file, so that reading it reports why. Only a
    link to nothing is passed over.
    """
    found: list[str] = []
    # Each is known by its device and its inode.
    folders: set[tuple[int, int]] = set()
    first_names: dict[tuple[int, int], str] = {}
    pending = [top]
    # Links wait until the end, so that a file which is in the folder goes by its own name.
    links: list[str] = []
    count = 0
    while pending or links:
        path = pending.pop() if pending else links.pop()
        try:
            status = os.stat(path)
            if (status.st_dev, status.st_ino) in folders or (path != top and _CMAKES_OWN.search(path)):
                continue
            if stat.S_ISDIR(status.st_mode):
                folders.add((status.st_dev, status.st_ino))
                entries = sorted(os.scandir(path), key=operator.attrgetter("name"))
                count += len(entries)
                check_count(count, top)
                # The folder gives each file's number, which saves asking about each file.
                files = [(each.path, each.inode()) for each in entries if each.is_file(follow_symlinks=False)]
                others = [each for each in reversed(entries) if not each.is_file(follow_symlinks=False)]
                links += (each.path for each in others if each.is_symlink() and not _leads_above(each.path, top))
                pending += (each.path for each in others if not each.is_symlink())
            else:
                files = [(path, status.st_ino)] if stat.S_ISREG(status.st_mode) else []
            for file, number in files:
                first = first_names.get((status.st_dev, number))
                # On FUSE and overlay file systems, a folder may give different files the same number.
                if not (first and os.path.samefile(first, file)) and is_wanted(file):
                    first_names.setdefault((status.st_dev, number), file)
                    found.append(file)
        except OSError as error:
            if error.errno not in LEADS_NOWHERE:
                found.append(path)
    return sorted(found)


def check_count(count: int, top: str) -> None:
    if count > MAX_ENTRIES:
        reason = f"{top} holds more than the limit of {MAX_ENTRIES:,} files."
        raise failure("bad-file", top, reason, "Name a folder inside it.")


def _leads_above(link: str, top: str) -> bool:
    """Return whether a link leads to the top folder or to one that holds it, as a link to / does."""
    if not os.path.isdir(link):
        return False
    destination = os.path.join(os.path.realpath(link), "")
    return os.path.join(os.path.realpath(top), "").startswith(destination)
