"""Files that stand in for each other, such as kernels_gfx942.hsaco and kernels_gfx1100.hsaco. A GPU needs only one."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from offloadarch.core.runtime import Entry
from offloadarch.judge.model import Origin, Unit
from offloadarch.support.notes import Note

_FEATURES = r"(?:[:_-]?(?:xnack|sramecc)(?:[+-]|_?(?:on|off))?)*"

# The entries of each of a file's units.
Files = dict[Origin, list[frozenset[Entry]]]


def needs(units: Iterable[Unit]) -> tuple[Counter[frozenset[Entry]], list[Note]]:
    """Count the sets of code of which a GPU must load something: one for each unit, with alternatives as one."""
    files = by_file(units)
    all_groups = groups(files)
    found: Counter[frozenset[Entry]] = Counter()
    for group in all_groups:
        unit_lists = [files[origin] for origin in group]
        for index in range(max(map(len, unit_lists))):
            # A file with fewer units than the others lends its last one again.
            choices = (each[min(index, len(each) - 1)] for each in unit_lists)
            found[frozenset().union(*choices)] += 1
    merged = [group for group in all_groups if len(group) > 1]
    if not merged:
        return found, []
    count, one, other = sum(map(len, merged)), merged[0][0].file, merged[0][1].file
    reason = f"{count} files, such as {one} and {other}, count as alternatives: a GPU needs only its own."
    return found, [Note("alternatives", one, reason)]


def by_file(units: Iterable[Unit]) -> Files:
    files: Files = defaultdict(list)
    for unit in units:
        files[unit.origin].append(unit.entries)
    return files


def groups(files: Files) -> list[list[Origin]]:
    """Return the files in groups of alternatives. A file that has none is a group by itself."""
    found: dict[Hashable, list[Origin]] = defaultdict(list)
    times_seen: Counter[Hashable] = Counter()
    for origin, units in files.items():
        entries = frozenset().union(*units)
        family = _family(origin, entries)
        # Two files of a family with the same code are two things to load, and not two ways to load one thing.
        times_seen[family, entries] += 1
        found[family, times_seen[family, entries]].append(origin)
    return list(found.values())


def path_without_processor(path: str, processor: str) -> str | None:
    """Return the path with * in place of the processor's name and features, or None if it does not name it."""
    spellings = processor.replace("-", "[-_]").replace("sm_", "(?:sm|compute)_?")
    pattern, count = re.subn(f"{spellings}(?![0-9]){_FEATURES}", "*", path, flags=re.IGNORECASE)
    return pattern if count else None


def _family(origin: Origin, entries: frozenset[Entry]) -> Hashable:
    """Return a key that alternatives share.

    They hold one processor each, and their paths differ only in its name. Files of bare device code whose paths name
    no processor are alternatives if they have the same folder and suffix.
    """
    processors = {entry.target.processor for entry in entries}
    if origin.role in ("linked", "data") or len(processors) != 1:
        return origin
    pattern = path_without_processor(origin.file, processors.pop())
    if pattern is not None:
        return pattern
    if origin.role == "bare":
        return os.path.dirname(origin.file), os.path.splitext(origin.file)[1]
    return origin
