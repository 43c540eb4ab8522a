"""The rule like-missed, for the strings in host code, CMake and Python that match only the older processor's name."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from offloadarch.commands.audit.aims import Port
from offloadarch.commands.audit.findings import Finding
from offloadarch.commands.audit.rules.like_missed import RULE
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.source_file import CodeFile, TextFile, decoded

_SCRIPT = re.compile(r"(CMakeLists\.txt|\.cmake|\.py)$", re.IGNORECASE)
_IN_SCRIPT = re.compile(
    r"""\#[^\n]* | "{3}.*?"{3} | '{3}.*?'{3} | \\\n            # comments, docstrings and joined lines
    | (?P<quote>["'])(?P<string>(?:\\.|[^\\\n])*?)(?P=quote)
    | (?P<word>(?<![\w./-])gfx[\w:+;.*-]*)                  # CMake needs no quotes
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\n)
    """,
    re.VERBOSE | re.DOTALL,
)
# A name, a part of one or a pattern for some. It may be the value of an option, and may have features.
_ITEM = re.compile(r"(?:[\w-]+=)*([^=]{0,200}?gfx.{0,200}?)(?::(?:xnack|sramecc).*)?")


class _String(NamedTuple):
    # The strings of one statement have the same number.
    statement: int
    offset: int
    text: str


def find(index: MacroIndex, build_files: Sequence[TextFile], port: Port) -> Iterator[Finding]:
    for source in (walk.source for walk in index.project.own_walks() if "gfx" in walk.source.text):
        strings = (each for each in _in_source(source) if index.point(source, each.offset).admits(port.target))
        yield from _findings(source, strings, port)
    for file in build_files:
        if _SCRIPT.search(file.path) and "gfx" in file.text:
            yield from _findings(file, _in_script(file), port)


def _findings(file: TextFile, strings: Iterable[_String], port: Port) -> Iterator[Finding]:
    """Yield a finding for each string that matches only the model, unless its statement has one for the target."""
    target, model = port
    for _, of_statement in groupby((each for each in strings if "gfx" in each.text), lambda each: each.statement):
        matched = {each: [name for name in port if _matches(each.text, name)] for each in of_statement}
        for (_, offset, text), names in matched.items() if [target] not in matched.values() else ():
            if names == [model] and not file.silences(offset, offset, RULE):
                message = f'"{decoded(text)}" matches the name {model}, and not {target}.'
                yield Finding(*file.place(offset), RULE, "error", message, (target,))


def _matches(text: str, name: str) -> bool:
    """Return whether a string is a list of items, of which one matches a name. A sentence is no such list."""
    words = re.split(r"[\s;,]+", text.strip(" ;,"))
    if not all("gfx" in word or word.startswith("-") for word in words):
        return False
    return any(_is_found(item[1], name) for item in map(_ITEM.fullmatch, words) if item)


def _is_found(pattern: str, name: str) -> bool:
    pattern = re.sub(r"(?<=[0-9])\*", ".*", pattern.replace("\\\\", "\\"))  # gfx94* is a wildcard
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(re.search(pattern, name))
    except (re.error, OverflowError):
        return False


def _in_source(source: CodeFile) -> Iterator[_String]:
    statement = last = 0
    for start, end in map(re.Match.span, re.finditer('"0*', source.code)):
        statement, last = statement + source.code.count(";", last, start), start
        if "gfx" in source.text[start:end]:
            yield _String(statement, start, source.text[start + 1 : end - 1])


def _in_script(file: TextFile) -> Iterator[_String]:
    statement = depth = 0
    is_python = file.path.endswith(".py")
    for token in _IN_SCRIPT.finditer(file.normalized):
        depth = max(0, depth + bool(token["open"]) - bool(token["close"]))
        statement += bool(token["end"]) and depth == 0
        if token["string"] or (token["word"] and not is_python):
            yield _String(statement, token.start(), token["string"] or token["word"])
