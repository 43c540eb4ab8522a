"""Reads options from a compiler's arguments."""

from collections.abc import Collection, Iterable, Iterator

from offloadarch.core.target_id import TargetId, read_target


def options(arguments: Iterable[str], names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each of these options with its value, which follows an equals sign or is the next word."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in names:
            yield name, value if equals else next(words, "")


def targets_in(words: Iterable[str]) -> set[TargetId]:
    """Return the IDs that these words spell, also those that the catalog lacks. A word that is no ID is an error."""
    return {read_target(word.lower()) or TargetId.parse(word) for word in words if word not in ("", "native")}
