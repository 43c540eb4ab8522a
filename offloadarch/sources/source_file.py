"""A source file as the preprocessor sees it.

Text is held as Latin-1, in which each byte is one character. An offset in the text is thus an offset in the file, and
an edit keeps all other bytes, whatever the file's encoding is.
"""

import os
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

MAX_BYTES = 128 << 20

NAME = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
# Stands for each character of a backslash and its line break, which join two lines without even a space.
SPLICE = "\x01"

_BYTE_ORDER_MARK = "\xef\xbb\xbf"
_CONTINUATION = re.compile(rb"\\[ \t]*\r?\n")
_COMMENT_OR_LITERAL = re.compile(
    rb"""/ (?: /[^\n]* | \*.*?(?:\*/|\Z) )
    | R"([^()\\\s"]{0,16})\(.*?(?:\)\1"|\Z)
    | "[^"\\\n]*(?:\\.[^"\\\n]*){0,10000}"?
    | '(?:\\.|[^\\\n])'
    """,
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(rf"#[ \t{SPLICE}]*([a-z]+)\b[ \t{SPLICE}]*(.*)")
_BLANKS = f" \t\f\r{SPLICE}"
_STARTS_WITH_HASH = re.compile(f"[{_BLANKS}]*#")
_IGNORE_COMMENT = re.compile(r"offloadarch:\s*ignore\b(?:\s*\[([^\]\n]*)\])?", re.IGNORECASE)
_STARTS_WITH_COMMENT = re.compile(r"\s{0,200}(//|/\*|# )")
# To find a column, this many bytes are decoded. In a longer line, each earlier byte counts as a character.
_DECODED_FOR_COLUMN = 1000


class Directive(NamedTuple):
    keyword: str
    # What follows the keyword, without comments and continuations, and the offsets of that in the file.
    text: str
    start: int
    end: int
    # The offset of the #.
    at: int

    @property
    def tests_one_name(self) -> bool:
        """Whether it is an #ifdef, an #ifndef, or an #elif of those kinds."""
        return self.keyword in ("ifdef", "ifndef", "elifdef", "elifndef")


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class _IgnoreComment(NamedTuple):
    """An `offloadarch: ignore[RULE, ...]` comment. With no rules, it silences them all."""

    rules: list[str]
    is_alone_on_its_line: bool


class TextFile:
    """A source or a build file."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.text = data.decode("latin-1")

    @cached_property
    def normalized(self) -> str:
        """The text at the same length, but with a line feed for each lone CR and with spaces for a BOM."""
        text = re.sub(r"\r(?!\n)", "\n", self.text) if "\r" in self.text else self.text
        return text.replace(_BYTE_ORDER_MARK, "   ", 1) if text.startswith(_BYTE_ORDER_MARK) else text

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def place(self, offset: int) -> Place:
        line = self.line(offset)
        line_start = self._line_starts[line - 1]
        if self.text.isascii():
            return Place(self.path, line, offset - line_start + 1)
        decoded_from = max(line_start, offset - _DECODED_FOR_COLUMN)
        return Place(self.path, line, decoded_from - line_start + len(decoded(self.text[decoded_from:offset])) + 1)

    def silences(self, start: int, end: int, rule: str) -> bool:
        """Return whether a comment on the lines of this span, or alone on the line above, says to ignore the rule."""
        if not self._ignore_comments:
            return False
        first, last = self.line(start), self.line(end)
        for line in range(first - 1, last + 1):
            comment = self._ignore_comments.get(line)
            applies = comment and (line >= first or comment.is_alone_on_its_line)
            if comment and applies and (not comment.rules or rule in comment.rules):
                return True
        return False

    @cached_property
    def _line_starts(self) -> "array[int]":
        line_ends = map(re.Match.end, re.finditer("\n", self.normalized))
        return array("I", chain([0], line_ends))

    @cached_property
    def _ignore_comments(self) -> dict[int, _IgnoreComment]:
        text = self.normalized
        if "rch:" not in text and "RCH:" not in text:  # far quicker than a search that ignores case
            return {}
        by_line = {}
        for comment in _IGNORE_COMMENT.finditer(text):
            line = self.line(comment.start())
            rules = re.findall(r"[^\s,]+", (comment[1] or "").lower())
            by_line[line] = _IgnoreComment(rules, bool(_STARTS_WITH_COMMENT.match(text, self._line_starts[line - 1])))
        return by_line


class CodeFile(TextFile):
    """A file of C, C++, HIP, CUDA or OpenCL."""

    @cached_property
    def code(self) -> str:
        """The text at the same length, but with spaces for each comment, and `"000` for each literal."""
        # Edited in place, since re.sub would hold every piece of a large file as an object of its own.
        code = bytearray(self.normalized, "latin-1")
        for start, end in map(re.Match.span, _CONTINUATION.finditer(code)):
            code[start:end] = SPLICE.encode() * (end - start)
        view, slash = memoryview(code), ord("/")
        for start, end in map(re.Match.span, _COMMENT_OR_LITERAL.finditer(code)):
            is_comment = code[start] == slash
            view[start:end] = b" " * (end - start) if is_comment else b'"'.ljust(end - start, b"0")
        return code.decode("latin-1")

    def is_in_directive(self, offset: int) -> bool:
        line_start = self.code.rfind("\n", 0, offset) + 1
        return bool(_STARTS_WITH_HASH.match(self.code, line_start))

    def directives(self) -> Iterator[Directive]:
        code = self.code
        for found in _DIRECTIVE.finditer(code):
            at = found.start()
            if code[at - 1] == "\n" or not code[code.rfind("\n", 0, at) + 1 : at].strip(_BLANKS):
                text, start = found[2].rstrip(_BLANKS), found.start(2)
                yield Directive(found[1], text.replace(SPLICE, ""), start, start + len(text), at)


def decoded(text: str) -> str:
    """Return a piece of a file's text as a person would see it, on the assumption that the file is UTF-8."""
    return text if text.isascii() else text.encode("latin-1").decode("utf-8-sig", "replace")


def read(path: str) -> bytes:
    """Return a file's bytes. Raises OSError, or ValueError if it is no text that we can read."""
    with open(path, "rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES) + 1)  # a pipe has no size
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if b"\0" in data:
        raise ValueError("it is UTF-16 or binary; save it as UTF-8")
    return data
