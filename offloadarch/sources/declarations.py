"""Finds what C++ code declares and calls. It goes by the look of the code, and would rather find too much."""

import re
from collections import defaultdict
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.sources.source_file import NAME

_CALL = re.compile(r"\b(?:operator\b|[A-Za-z_]\w*\b(?=\s*(?:<[^;(){}]{0,200}>\s*)?\())", re.ASCII)
_CONTROL_WORDS = frozenset({"if", "for", "while", "switch", "catch", "constexpr"})
KEYWORDS = _CONTROL_WORDS | {"operator", "asm", "volatile", "__volatile__", "__attribute__", "__launch_bounds__"}
# Words that stand before a parenthesis, and run no code.
_NOT_CALLS = re.compile(r"return|defined|sizeof|align(?:of|as)|decltype|\w+_cast|u?int\w*|size_t|float|double|bool")
_NAMED_BY_KEYWORD = re.compile(
    r"\b(?:struct|class|union|enum|using|define|constexpr auto)\s+(?!class\b)(\w+)", re.ASCII
)
_AFTER_A_TYPE = re.compile(r"\b(?!(?:else|case|do|throw|new|delete)\b)\w+[\s*&>]+([A-Za-z_]\w*)(?=\s*[@(=;\[])")
# These declare several names at once, or a name with no type: `int a = 1, b;`, `auto [a, b]` and `using std::max;`.
_AFTER_A_COMMA = re.compile(r",[\s*&]*([A-Za-z_]\w*)(?=\s*[=;,\[])")
_BINDINGS = re.compile(r"\bauto[\s&]*\[([\w\s,]*)")
_USING = re.compile(r"\busing\s+[\w:]*::(\w+)")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^;<>]*>")
_EXPRESSION = re.compile(r"(?:=|\breturn\b)[^;\n]*")
_ENUMERATORS = re.compile(r"\benum\b[\w\s:]{0,200}\{([^{}]*)")
_NAMESPACE = re.compile(r'\b(?:namespace[\w\s:]{0,200}|extern\s*"0*\s*)\{')
_INNERMOST_BRACKETS = re.compile(r"\([^(){}]*\)|\{[^{}]*\}")
_USE = re.compile(r"\b(?:[A-Z_][A-Z0-9_]+\b|[A-Za-z_]\w*\b(?=\s*(?:[(<{,)A-Za-z_]|::|\Z)))", re.ASCII)
# A pair of braces with no statement in it is an initializer, as in `f(Options o = {}) {` and `V() : a{1} {`.
_BRACE = re.compile(r"\{(?P<initializer>[^{};]*\}(?=\s*[,){&|>]))?|\}")
_LAMBDA = re.compile(r"\b(\w+)\s*=\s*\[")
_OPERAND_TYPE = re.compile(r"[(,]\s*(?:const\s+)?(?:\w+::)*(\w+)")
_TYPE_PARAMETER = re.compile(r"\b(?:typename|class)[\s.]+(\w+)")
_FLAG = re.compile(r"\bdefine\s+(\w+)[ \t(]+(?:[01]|true|false)\b|\b(\w+)\s*=\s*(?:true|false)\b")
_VARIABLE = re.compile(r"[\w>][\s*&]+([A-Za-z_]\w*)\s*(?:\[|\Z)")
_ALIAS = re.compile(r"using\s+(\w+)\s*=[^;]*|typedef\s[^;{]*\b(\w+)\s*;")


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
    if "," in outermost:
        names.update(_AFTER_A_COMMA.findall(_TEMPLATE_ARGUMENTS.sub("", outermost)))
    if "using" in outermost or "auto" in outermost:
        names.update(_USING.findall(outermost), NAME.findall(" ".join(_BINDINGS.findall(outermost))))
    return names.union(_AFTER_A_TYPE.findall(_EXPRESSION.sub("=", outermost))) - KEYWORDS


def flags_in(code: str) -> set[str]:
    """Return the macros and constants that some code declares as true or false."""
    return {macro or constant for macro, constant in _FLAG.findall(code)} & declared_in(code)


def used_in(code: str) -> set[str]:
    """Return the names that stand where a function, a type or a macro may. An argument may be a function."""
    return set(_USE.findall(code))


@catalog.derived
def bodies_in(code: str) -> list[Body]:
    """Return the functions and classes in a file's code, inner ones first."""
    bodies = []
    open_blocks: list[Body] = []
    last = 0
    for brace in _BRACE.finditer(code):
        if brace["initializer"]:
            continue
        if brace[0] == "{":
            start = max(last, code.rfind(";", last, brace.start()) + 1)
            head = code[start : brace.start()]
            calls = calls_in(head) if "(" in head else []
            open_blocks.append(Body(_names_defined_by(head, calls), bool(calls), start, len(code)))
        elif open_blocks:
            bodies.append(Body(*open_blocks.pop()[:-1], brace.end()))
        last = brace.end()
    # A block seems to stay open if both branches of a guard open it.
    return [body for body in (*bodies, *reversed(open_blocks)) if body.names]


@catalog.derived
def aliases_in(code: str) -> dict[str, set[str]]:
    """Return the names that `using` and `typedef` give to types, each with the names in its type."""
    found = defaultdict(set)
    for alias in _ALIAS.finditer(code):
        found[alias[1] or alias[2]].update(NAME.findall(alias[0])[1:])
    return found


@catalog.derived
def variables_in(function: str) -> dict[str, set[str]]:
    """Return the variables and parameters of a function, each with the names in its type."""
    found = defaultdict(set)
    for declaration in re.split("[;{(),]", function):
        before_value = declaration.partition("=")[0]
        if variable := _VARIABLE.search(before_value):
            found[variable[1]].update(NAME.findall(before_value))
    return found


def _names_defined_by(head: str, calls: list[str]) -> set[str]:
    """Return the names that lead to a block, given the code before its brace. An operator goes by its operands."""
    if head.count("(") != head.count(")") or not _CONTROL_WORDS.isdisjoint(calls):
        return set()
    names = {*calls, *_NAMED_BY_KEYWORD.findall(head)[-1:]}
    if "[" in head:
        names.update(_LAMBDA.findall(head))
    if "operator" in calls and "operator()" not in head:
        operands = set(_OPERAND_TYPE.findall(head, head.index("operator"))) - set(_TYPE_PARAMETER.findall(head))
        names.update(name for name in operands if not _NOT_CALLS.fullmatch(name))
    return names - KEYWORDS
