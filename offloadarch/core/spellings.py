"""How other tools write a vendor's targets, and what to tell a user who writes one wrongly."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from offloadarch.core import plugins
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import VendorName
from offloadarch.support.notes import Note

# Texts of which one must occur for the rule to apply, a pattern, and its replacement.
Substitution = tuple[tuple[str, ...], str, str | Callable[[re.Match[str]], str]]

WORD_START = r"""(?<![^\s;,"'\[({])"""
WORD_END = r"""(?![^\s;,"'\])}])"""


class Spellings:
    """One vendor's share of the selection language. Each `word` is in lower case."""

    # Rules that turn other programs' syntax into the words of a selection. They apply in this order.
    rewrites: tuple[Substitution, ...] = ()
    # The items whose meaning its compiler decides, each with the compiler's own word for it.
    compiler_words: Mapping[str, str] = {}
    # The names that its tools print for what is no GPU.
    placeholders: tuple[str, ...] = ()

    def ids(self, word: str) -> tuple[TargetId, ...]:
        """Return the IDs of a word that names several at once."""
        return ()

    def members(self, word: str) -> tuple[TargetId, ...]:
        """Return the targets of another tool's name for a group."""
        return ()

    def cautions(self, items: Mapping[str, tuple[TargetId, ...]]) -> Mapping[str, Note]:
        """Given the targets of each item in a selection, return a note for each that may not mean what it seems to."""
        return {}

    def advice(self, word: str) -> str | None:
        """Return what to write in place of a word that is no item, if the mistake is a known one."""
        return None


@cache
def spellings() -> Mapping[VendorName, Spellings]:
    return plugins.vendor_parts("spellings")
