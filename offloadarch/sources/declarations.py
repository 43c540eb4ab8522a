"""Finds what C++ code declares and calls. It goes by the look of the code, and would rather find too much."""

import re
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources.source_file import NAME

_CALL = re.compile(r"\b(?:operator\b|[A-Za-z_]\w*\b(?=\s*(?:<[^;(){}]{0,200}>\s*)?\())")
_CONTROL_WORDS = frozenset({"if", "for", "while", "switch", "catch", "constexpr"})
KEYWORDS = _CONTROL_WORDS | {"operator", "asm", "volatile", "__volatile__", "__attribute__", "__launch_bounds__"}
# Words that stand before a parenthesis, and run no code.
_NOT_CALLS = re.compile(r"return|defined|sizeof|align(?:of|as)|decltype|\w+_cast|u?int\w*|size_t|float|double|bool")
_NAMED_BY_KEYWORD = re.compile(r"\b(?:struct|class|union|enum|using|define|constexpr auto)\s+(?!class\b)(\w+)")
_AFTER_A_TYPE = re.compile(r"\b(?!(?:else|case|do|throw|new|delete)\b)\w+[\s*&>]+([A-Za-z_]\w*)(?=\s*[@(=;\[])")
_EXPRESSION = re.compile(r"(?:=|\breturn\b)[^;\n]*")
_ENUMERATORS = re.compile(r"\benum\b[\w\s:]{0,200}\{([^{}]*)")
_NAMESPACE = re.compile(r'\b(?:namespace[\w\s:]{0,200}|extern\s*"0*\s*)\{')
_INNERMOST_BRACKETS = re.compile(r"\([^(){}]*\)|\{[^{}]*\}")
_USE = re.compile(r"\b(?:[A-Z_][A-Z0-9_]+\b|[A-Za-z_]\w*\b(?=\s*(?:[(<{A-Za-z_]|::)))")
_BRACE = re.compile("[{}]")


class Body(NamedTuple):
    """The span that defines a function or a class, with the names that it may have."""

    names: set[str]
    is_function: bool
    start: int
    end: int


def calls_in(code: str) -> list[str]:
    """Return each name that stands before a parenthesis, as those of functions and of `if` and `for` do."""
    return [name for name in _CALL.findall(code) if not _NOT_CALLS.fullmatch(name)]


@catalog.derived
def declared_in(code: str) -> set[str]:
    """Return the macros, types, functions and variables that some code declares for the code after it."""
    names = set(_NAMED_BY_KEYWORD.findall(code))
    if "enum" in code:
        names.update(NAME.findall(" ".join(_ENUMERATORS.findall(code))))
    # What is in brackets is out of sight afterwards. An @ stands for parentheses.
    outermost, count = _NAMESPACE.sub(";", code), 1
    while count:
        outermost, count = _INNERMOST_BRACKETS.subn(lambda found: "@" if found[0][0] == "(" else ";", outermost)
    return names.union(_AFTER_A_TYPE.findall(_EXPRESSION.sub("=", outermost))) - KEYWORDS


def used_in(code: str) -> set[str]:
    """Return the names that stand where a function, a type or a macro may."""
    return set(_USE.findall(code))


@catalog.derived
def bodies_in(code: str) -> list[Body]:
    """Return the functions and classes in a file's code, inner ones first."""
    bodies = []
    open_blocks: list[Body] = []
    last = 0
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            start = max(last, code.rfind(";", last, brace.start()) + 1)
            head = code[start : brace.start()]
            calls = calls_in(head) if "(" in head else []
            is_definition = head.count("(") == head.count(")") and _CONTROL_WORDS.isdisjoint(calls)
            names = {*calls, *_NAMED_BY_KEYWORD.findall(head)[-1:]} - KEYWORDS if is_definition else set()
            open_blocks.append(Body(names, bool(calls), start, len(code)))
        elif open_blocks:
            bodies.append(Body(*open_blocks.pop()[:-1], brace.end()))
        last = brace.end()
    # A block seems to stay open if both branches of a guard open it.
    return [body for body in (*bodies, *reversed(open_blocks)) if body.names]
