"""Searches pasted text for a tool's output, in any letter case, wherever in a line it starts."""

import re
from collections.abc import Callable, Iterator, Mapping

# The rest of a line, as far as it can be a GPU's name. It stops before Markdown, HTML and the next cell of a table.
NAME = r"[^\n`|<>\"]{0,120}"


class Pasted:
    """The text of a bug report or a log. Patterns are written in lower case, and begin with plain text for speed."""

    def __init__(self, text: str) -> None:
        self._typed = _plain(text)
        # Each character that is not ASCII becomes "?", so that a match has the same position in every copy.
        self.with_tabs = self._typed.encode("ascii", "replace").decode().lower()
        self.lower = self.with_tabs.replace("\t", " ")
        self._results: dict[object, list[dict[str, str]]] = {}

    def once(self, read: Callable[["Pasted"], list[dict[str, str]]]) -> list[dict[str, str]]:
        """Return the rows that a function reads from this text, without reading them a second time."""
        if read not in self._results:
            self._results[read] = read(self)
        return self._results[read]

    def find(self, start: str, rest: str = "") -> Iterator[re.Match[str]]:
        """Yield each match of the plain text `start` followed by the pattern `rest`."""
        first = self.lower.find(start)
        if first >= 0:
            yield from re.compile(re.escape(start) + rest).finditer(self.lower, first)

    def distinct(self, start: str, rest: str) -> list[re.Match[str]]:
        """Return the matches of `find`, without those that repeat the groups of another, as a long log does."""
        return list({match.groups(): match for match in self.find(start, rest)}.values())

    def typed(self, match: re.Match[str], group: str | int = 1) -> str:
        """Return a group as it was pasted, with single spaces. A group that took no part in the match is empty."""
        start, end = match.span(group)
        return " ".join(self._typed[start:end].split()).strip(" *',")

    def records(self, fields: Mapping[str, tuple[str, str]]) -> list[dict[str, str]]:
        """Return the blocks of labelled values that a tool prints, one for each GPU.

        `fields` has the arguments of `find` for each value, in the order in which the tool prints them. A value that
        does not come later in that order than the one before it begins a new block, so any of them may be missing.
        """
        found = [
            (match.start(), rank, key, self.typed(match))
            for rank, (key, pattern) in enumerate(fields.items())
            for match in self.find(*pattern)
        ]
        records: list[dict[str, str]] = []
        last_rank = len(fields)
        for _, rank, key, value in sorted(found):
            if rank <= last_rank:
                records.append({})
            records[-1][key] = value
            last_rank = rank
        return records


def _plain(text: str) -> str:
    """Undo what terminals, browsers and JSON strings do to a tool's output, and drop the lines that are comments."""
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\\n", "\n"), ("\xa0", " ")):
        if old[0] in text:
            text = text.replace(old, new)
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)
    text = f"\n{text}\n"
    # Docker's log begins each line with a step's number, such as #12.
    return re.sub(r"\n[ \t]*#(?![0-9]).*", "\n", text) if "#" in text else text
