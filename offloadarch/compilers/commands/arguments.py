"""Reads options from a compiler's arguments."""

import re
from collections.abc import Collection, Iterable, Iterator

from offloadarch.core.target_id import TargetId, read_target


def options(arguments: Iterable[str], names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each of these options with its value, which follows an equals sign or is the next word."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in names:
            yield name, value if equals else next(words, "")


def without(arguments: Iterable[str], flags: re.Pattern[str], names: Collection[str]) -> list[str]:
    """Return the arguments without the flags that match, and without these options and their values."""
    kept = []
    words = iter(arguments)
    for word in words:
        if word in names:
            next(words, None)
        elif word.partition("=")[0] not in names and not flags.fullmatch(word):
            kept.append(word)
    return kept


def targets_in(words: Iterable[str]) -> set[TargetId]:
    """Return the IDs that these words spell, also those that the catalog lacks. A word that is no ID is an error."""
    return {read_target(word.lower()) or TargetId.parse(word) for word in words if word not in ("", "native")}
