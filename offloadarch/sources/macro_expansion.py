"""Expands a project's macros in a statement of inline assembly, as one target sees them."""

import re
from collections.abc import Iterator, Sequence

from offloadarch.compilers.assembly.assembler_input import UnknownAssembly
from offloadarch.sources.guard import Definition, Point
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.source_file import SPLICE, CodeFile
from offloadarch.sources.target_sets import Target

MAX_TOKENS = 200_000
MAX_DEPTH = 64

# In a file's `code`, a literal is a quote and zeros.
_TOKEN = re.compile(rf'"0*|\w+|##|[^\s{SPLICE}]')
_BRACKETS = {"(": 1, ")": -1}


def tokens(source: CodeFile, start: int, end: int) -> Iterator[str]:
    """Yield the tokens of a span of a file. A literal comes as it is written."""
    for token in _TOKEN.finditer(source.code, start, end):
        yield source.text[token.start() : token.end()] if token[0].startswith('"') else token[0]


def split(words: Sequence[str], separator: str) -> list[list[str]]:
    """Split tokens at each separator that is outside parentheses."""
    pieces: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += _BRACKETS.get(word, 0)
        if word == separator and depth == 0:
            pieces.append([])
        else:
            pieces[-1].append(word)
    return pieces


def in_parentheses(words: Iterator[str]) -> list[str]:
    """Take the tokens after an opening parenthesis, up to its closing one. Raises UnknownAssembly."""
    inner: list[str] = []
    depth = 1
    for word in words:
        depth += _BRACKETS.get(word, 0)
        if depth == 0:
            return inner
        if len(inner) == MAX_TOKENS:
            break
        inner.append(word)
    raise UnknownAssembly("a parenthesis is not closed")


def candidates(index: MacroIndex, name: str, point: Point, target: Target) -> list[Definition]:
    """Return the #defines of a macro that may be in force for a target at a point. Unknown macros decide among them."""
    found: list[Definition] = []
    around = set(point.branches())
    for definition in index.definitions_before(name, point):
        if not definition.point.admits(target):
            continue
        is_passed_for_sure = all(each in around or target in each.surely_enter for each in definition.point.branches())
        if is_passed_for_sure:
            found = []
        if not definition.is_undef:
            found.append(definition)
    return found


class Expander:
    def __init__(self, index: MacroIndex, point: Point, target: Target, chosen: dict[str, Definition | None]) -> None:
        """`chosen` settles what some names stand for. None means that a name is no macro."""
        self.used: list[Definition] = []
        self._index = index
        self._point = point
        self._target = target
        self._chosen = chosen
        self._tokens_left = MAX_TOKENS

    def expanded(self, words: Sequence[str], expanding: tuple[str, ...] = ()) -> list[str]:
        """Raises UnknownAssembly."""
        self._tokens_left -= len(words)
        if self._tokens_left < 0 or len(expanding) > MAX_DEPTH:
            raise UnknownAssembly("its macros expand past the limit")
        result: list[str] = []
        rest = iter(enumerate(words))
        for position, word in rest:
            definition = None if word in expanding else self._definition(word)
            is_called = words[position + 1 : position + 2] == ["("]
            if definition is None or (definition.parameters is not None and not is_called):
                result.append(word)
                continue
            self.used.append(definition)
            body = list(tokens(definition.point.source, definition.body_start, definition.end))
            arguments = {}
            if definition.parameters is not None:
                next(rest)
                arguments = _by_parameter(definition.parameters, in_parentheses(word for _, word in rest))
            result += self.expanded(self._substituted(body, arguments, expanding), (*expanding, word))
        return result

    def _definition(self, name: str) -> Definition | None:
        if name not in self._index.definitions:
            return None
        if name not in self._chosen:
            found = candidates(self._index, name, self._point, self._target)
            # If unknown macros decide, the name stays. That matters only where a string is needed in its place.
            is_clear = len({tuple(tokens(each.point.source, each.body_start, each.end)) for each in found}) == 1
            self._chosen[name] = found[-1] if is_clear else None
        return self._chosen[name]

    def _substituted(self, body: list[str], arguments: dict[str, list[str]], expanding: tuple[str, ...]) -> list[str]:
        """Return a macro's body with its arguments in place, and with # and ## carried out."""
        result: list[str] = []
        for before, word, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            new = arguments.get(word, [word])
            if word in arguments and before == "#":
                new = [_as_literal(new)]
            elif word in arguments and "##" not in (before, after):
                new = self.expanded(new, (*expanding, ""))
            if before == "##" and result and new and result[-1].isidentifier():
                new = [result.pop() + new[0], *new[1:]]
            result += new
        return result


def _by_parameter(parameters: Sequence[str], inner: Sequence[str]) -> dict[str, list[str]]:
    arguments = split(inner, ",")
    by_name = dict(zip(parameters, arguments, strict=False))
    if parameters and parameters[-1] == "...":
        rest = arguments[len(parameters) - 1 :]
        by_name["__VA_ARGS__"] = [word for argument in rest for word in (",", *argument)][1:]
    return by_name


def _as_literal(words: Sequence[str]) -> str:
    """Return what # makes of an argument. Only words are kept apart, since the tokens have lost their spaces."""
    text = ""
    for word in words:
        text += f" {word}" if re.match(r"\w\w|\w%", text[-1:] + word[:1]) else word
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
