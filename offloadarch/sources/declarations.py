"""Finds what C++ code declares and calls. It goes by the look of the code, and would rather find too much."""

import re
from collections.abc import Iterator

from offloadarch.core import catalog
from offloadarch.sources.source_file import NAME

_CALL = re.compile(r"\b([A-Za-z_]\w*)\s*(?:<[^;(){}]{0,200}>\s*)?\(")
CONTROL_WORDS = frozenset({"if", "for", "while", "switch", "catch", "constexpr"})
# Words that stand before a parenthesis, and run no code.
_NOT_CALLS = re.compile(r"return|defined|sizeof|align(?:of|as)|decltype|\w+_cast|u?int\w*|size_t|float|double|bool")
_NAMED_BY_KEYWORD = re.compile(r"\b(?:struct|class|union|enum|using|define|constexpr auto)\s+(?!class\b)(\w+)")
_AFTER_A_TYPE = re.compile(
    r"\b(?!(?:return|else|case|do|throw|new|delete)\b)\w+(?:[\s*&]|>)+([A-Za-z_]\w*)(?=\s*[(=;\[])"
)
_ENUMERATORS = re.compile(r"\benum\b[\w\s:]{0,200}\{([^{}]*)")
_NAMESPACE = re.compile(r'\b(?:namespace[\w\s:]{0,200}|extern\s*"0*\s*)\{')
_INNERMOST_BRACKETS = re.compile(r"\([^(){}]*\)|\{[^{}]*\}")
_USE = re.compile(r"\b(?:[A-Z_][A-Z0-9_]+\b|[A-Za-z_]\w*\b(?=\s*(?:[(<{A-Za-z_]|::)))")
_BRACE = re.compile("[{}]")


def calls_in(code: str) -> list[str]:
    """Return each name that stands before a parenthesis, as those of functions and of `if` and `for` do."""
    return [name for name in _CALL.findall(code) if not _NOT_CALLS.fullmatch(name)]


@catalog.derived
def declared_in(code: str) -> set[str]:
    """Return the macros, types, functions and variables that some code declares for the code after it."""
    names = {*_NAMED_BY_KEYWORD.findall(code), *NAME.findall(" ".join(_ENUMERATORS.findall(code)))}
    outermost, count = _NAMESPACE.sub(";", code), 1
    while count:
        outermost, count = _INNERMOST_BRACKETS.subn(";", outermost)
    return names.union(_AFTER_A_TYPE.findall(outermost)) - CONTROL_WORDS


def used_in(code: str) -> set[str]:
    """Return the names that stand where a function, a type or a macro may."""
    return set(_USE.findall(code))


def bodies_in(code: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, the start and the end of each function and class."""
    last = 0
    # Where each open block's head starts, and the names that it may define.
    blocks: list[tuple[int, list[str]]] = []
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            start = max(last, code.rfind(";", last, brace.start()) + 1)
            blocks.append((start, _defined_by(code[start : brace.start()])))
        elif blocks:
            start, names = blocks.pop()
            yield from ((name, start, brace.end()) for name in names)
        last = brace.end()
    # A block seems to stay open if both branches of a guard open it.
    yield from ((name, start, len(code)) for start, names in blocks for name in names)


def _defined_by(head: str) -> list[str]:
    if head.count("(") != head.count(")"):
        return []
    names = _NAMED_BY_KEYWORD.findall(head)[-1:] + calls_in(head)
    return [name for name in names if not name.endswith("__")] if CONTROL_WORDS.isdisjoint(names) else []
