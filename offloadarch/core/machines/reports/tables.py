"""Reads the CSV that the vendors' tools print, from the middle of other text or from a spreadsheet."""

import re
from collections.abc import Collection, Iterator

from offloadarch.core.machines.reports.text import Pasted

# A column's title, which may have a unit, as in "memory.total [MiB]".
_TITLE = r"[a-z][\w. ()\[\]%/-]*"
_MAX_LINE = 20_000
_SEPARATORS = ",;\t"


def rows(text: Pasted, word: str, wanted: Collection[str]) -> Iterator[dict[str, str]]:
    """Yield the distinct rows of each table that has a wanted column whose title ends in a word.

    A row has only the wanted columns. A table ends at the first line that has another number of cells.
    """
    lines = text.with_tabs
    patterns: dict[str, re.Pattern[str] | None] = {}
    seen = set()
    end = 0
    for found in re.finditer(rf'{word}(?="?[{_SEPARATORS}]|"? *\n)', lines):
        if found.start() < end:
            continue
        start = lines.rfind("\n", 0, found.start()) + 1
        end = lines.index("\n", found.end())
        header = lines[start:end].strip(" \t>`")
        if header not in patterns:
            patterns[header] = _row_pattern(header, word, wanted)
        pattern = patterns[header]
        while pattern and (row := pattern.match(lines, end)):
            end = row.end()
            if row.groups() not in seen and row[0].strip(" \t>`\n") != header:
                seen.add(row.groups())
                columns = [column for column in _titles(header) if column in wanted]
                yield {column: text.typed(row, index).strip('" ') for index, column in enumerate(columns, start=1)}


def _separator(header: str) -> str:
    return max(_SEPARATORS, key=header.count)


def _titles(header: str) -> list[str]:
    return [cell.strip('" \t') for cell in header.split(_separator(header))]


def _row_pattern(header: str, word: str, wanted: Collection[str]) -> re.Pattern[str] | None:
    """Return a pattern for a line below this header, with a group for each wanted cell. Other lines have none."""
    titles = _titles(header)
    if len(header) > _MAX_LINE or not any(each in wanted and each.endswith(word) for each in titles):
        return None
    if not all(re.fullmatch(_TITLE, each) for each in titles):
        return None
    separator = _separator(header)
    cell = rf' ?"[^"]{{0,200}}"|[^{separator}"\n`]*'
    cells = [f"({cell})" if each in wanted else f"(?:{cell})" for each in titles]
    return re.compile(r"\n[\s>]*(?![\s>])" + separator.join(cells) + r"(?=[\n`])")
