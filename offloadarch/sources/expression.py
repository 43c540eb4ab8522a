"""Parses the expression of an #if. What its parts mean is left to the caller."""

import operator
import re
from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

from offloadarch.sources.source_file import SPLICE

MAX_TOKENS = 10_000
MAX_DEPTH = 64

_Term = TypeVar("_Term")

# `defined(NAME)` counts as one token.
_GAP = rf"[\s{SPLICE}]*"
_TOKEN = re.compile(rf"defined\b{_GAP}(?:\({_GAP}\w+{_GAP}\)|\w+)|\w+|&&|\|\||[<>=!]=|<<|>>|[^\s{SPLICE}]")
_SPELLED_OUT = {"or": "||", "and": "&&", "not": "!"}
_NUMBER = re.compile(r"(?:(?P<plain>0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19})|(?P<octal>0[0-7]{0,22}))[uUlL]*")
_LOOSEST_FIRST = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LOOSEST_FIRST, 1) for symbol in symbols.split()}

UNARY: dict[str, Callable[[int], int]] = {"!": operator.not_, "-": operator.neg, "+": operator.pos, "~": operator.inv}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge, "+": operator.add, "-": operator.sub, "*": operator.mul,
}  # fmt: skip


class BadCondition(Exception):
    """An expression is malformed or too large. The text completes the sentence "This condition ..."."""


class Token(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def is_defined_test(self) -> bool:
        return self.text.startswith("defined") and not self.text.isidentifier()

    @property
    def macro(self) -> str:
        """The name in `NAME` or in `defined(NAME)`. It is empty for any other token."""
        name = self.text.removeprefix("defined").strip(f"() \t{SPLICE}") if self.is_defined_test else self.text
        return name if name.isidentifier() and name != "defined" else ""


END = Token("", 0, 0)


class Evaluator(Protocol[_Term]):
    """Builds a term for each part of an expression, from the terms of that part's operands."""

    def number(self, value: int) -> _Term: ...
    def macro(self, name: str, is_defined_test: bool) -> _Term: ...
    def call(self, name: str, arguments: str) -> _Term: ...
    def parenthesized(self, inner: _Term) -> _Term: ...
    def unary(self, symbol: str, operand: _Term) -> _Term: ...
    def binary(self, symbol: str, left: _Term, right: _Term) -> _Term: ...
    def choice(self, test: _Term, if_true: _Term, if_false: _Term) -> _Term: ...


def tokens(text: str) -> list[Token]:
    """Split an expression. `or`, `and` and `not` become their symbols. Raises BadCondition."""
    found: list[Token] = []
    for match in _TOKEN.finditer(text):
        if len(found) == MAX_TOKENS:
            raise BadCondition(f"passes the limit of {MAX_TOKENS:,} tokens")
        found.append(Token(_SPELLED_OUT.get(match[0], match[0]), *match.span()))
    return found


def parse(text: str, evaluator: Evaluator[_Term]) -> _Term:
    """Return the term that `evaluator` builds for a whole expression. Raises BadCondition."""
    return _Parser(tokens(text), evaluator).whole()


def calculate(symbol: str, left: int, right: int) -> int | None:
    """Apply a binary operator other than && and ||. Return None where the result overflows or is not defined."""
    if symbol in _BINARY:
        result = int(_BINARY[symbol](left, right))
    elif left < 0 or right < 0:
        return None  # Python rounds and shifts negative numbers differently from C
    elif symbol in ("/", "%") and right:
        result = left // right if symbol == "/" else left % right
    elif symbol in ("<<", ">>") and right < 64:
        result = left << right if symbol == "<<" else left >> right
    else:
        return None
    return result if result.bit_length() <= 64 else None


class _Parser(Generic[_Term]):
    def __init__(self, found: list[Token], evaluator: Evaluator[_Term]) -> None:
        self._evaluator = evaluator
        # The next token is the last of this list.
        self._left = [END, *reversed(found)]

    def whole(self) -> _Term:
        term = self._choice(0)
        if self._left != [END]:
            raise BadCondition("does not parse")
        return term

    def _peek(self) -> str:
        return self._left[-1].text

    def _take(self, expected: str | None = None) -> Token:
        if self._left[-1] is END or expected not in (None, self._peek()):
            raise BadCondition("does not parse")
        return self._left.pop()

    def _choice(self, depth: int) -> _Term:
        test = self._binary(1, depth)
        if self._peek() != "?":
            return test
        self._take()
        if_true = self._choice(depth + 1)
        self._take(":")
        return self._evaluator.choice(test, if_true, self._choice(depth + 1))

    def _binary(self, loosest: int, depth: int) -> _Term:
        left = self._operand(depth)
        while _PRECEDENCE.get(self._peek(), 0) >= loosest:
            symbol = self._take().text
            right = self._binary(_PRECEDENCE[symbol] + 1, depth)
            left = self._evaluator.binary(symbol, left, right)
        return left

    def _operand(self, depth: int) -> _Term:
        if depth > MAX_DEPTH:
            raise BadCondition(f"passes the limit of {MAX_DEPTH} levels of nesting")
        token = self._take()
        if token.text == "(":
            inner = self._choice(depth + 1)
            self._take(")")
            return self._evaluator.parenthesized(inner)
        if token.text in UNARY:
            return self._evaluator.unary(token.text, self._operand(depth + 1))
        if number := _NUMBER.fullmatch(token.text):
            return self._evaluator.number(int(number["plain"], 0) if number["plain"] else int(number["octal"], 8))
        if not token.macro:
            raise BadCondition("does not parse")
        if self._peek() == "(" and not token.is_defined_test:
            return self._evaluator.call(token.macro, self._arguments())
        return self._evaluator.macro(token.macro, token.is_defined_test)

    def _arguments(self) -> str:
        """Take a call's parentheses, and return the text between them without its spaces."""
        self._take("(")
        inner = []
        depth = 0
        while depth or self._peek() != ")":
            inner.append(self._take().text)
            depth += {"(": 1, ")": -1}.get(inner[-1], 0)
        self._take()
        return "".join(inner)
