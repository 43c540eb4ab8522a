"""Recognises the guards that only pick a value, such as a wave size or a tile size.

Any value compiles, so nothing can show that the older chip's is right for a new one.
"""

import re
from functools import cached_property

from offloadarch.core import catalog
from offloadarch.sources.declarations import calls_in, declared_in
from offloadarch.sources.guard import Branch, Guard
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.source_file import NAME
from offloadarch.sources.target_sets import Target

_DIRECTIVE = re.compile(
    r"^[ \t]*#[ \t]*(?:define[ \t]+(?P<name>\w+)(?P<body>.*)|(?!pragma[ \t]+unroll).*)", re.MULTILINE
)
# These may look like calls, and still run no code: `constexpr int n = max(a, b);`, `int size() {`,
# `int size(int device) { return 64; }` and `__launch_bounds__(256)`.
_CONSTANT = re.compile(r"(\bconstexpr\b[^;(){}=]{0,200}=)[^;]*;")
_EMPTY_PARAMETERS = re.compile(r"\(\s*(?:void\s*)?\)(?=[\w\s]{0,40}\{)")
_PARAMETERS_OF_A_CONSTANT = re.compile(r"\([^();]*\)(?=\s*\{\s*return\s+[0-9]\w*\s*;)")
_ATTRIBUTE = re.compile(r"\b(?:__attribute__\s*\(\(\s*\w+|__launch_bounds__)")
_NAMED_NUMBER = re.compile(r"\bconst(?:expr)?\b[^;(){}=]{0,200}\b(\w+)\s*=[\s(-]*[0-9][\w.]*[\s)]*;")
_VALUE = re.compile(
    r"""(?<![\w"])[0-9][0-9a-fA-FxXuUlL.]*\b         # a number
    | (?<![-+*/|&^!<>=])=(?!=) | \breturn\s+[^\s;] | \b(?:using|typedef|enum|true|false)\b
    | (?:\b[A-Za-z_]\w*|"0*)[\s,]*\Z                  # a name or a string, in the midst of a statement
    """,
    re.VERBOSE,
)


class ValueGuards:
    def __init__(self, finder: AssemblyFinder, target: Target, model: Target) -> None:
        self._finder = finder
        self._target = target
        self._model = model

    @catalog.derived
    def picks_value(self, guard: Guard) -> bool:
        """Return whether the two part for a value, as in a branch that calls nothing or the same as another does."""
        if not guard.parts(self._target, self._model):
            return False
        code = {branch: self._code_of(branch) for branch in guard.branches}
        calls = {branch: calls_in(code[branch]) for branch in code}
        gained = [branch for branch in code if branch.favours(self._model, self._target) and branch.code.strip()]
        lost = [branch for branch in code if branch.favours(self._target, self._model)]
        if _differ_in_a_value("".join(code[each] for each in gained), "".join(code[each] for each in lost)):
            return True
        all_calls = list(calls.values())
        return any(
            _VALUE.search(code[branch]) and (not calls[branch] or all_calls.count(calls[branch]) > 1)
            for branch in gained or lost
            if not self._finder.statements_in(branch, self._model)
        )

    def _code_of(self, branch: Branch) -> str:
        code = _DIRECTIVE.sub(self._as_statement, branch.code)
        for no_call in (_EMPTY_PARAMETERS, _PARAMETERS_OF_A_CONSTANT, _ATTRIBUTE):
            code = no_call.sub(" ", code)
        return _CONSTANT.sub(r"\1 0;", code)

    def _as_statement(self, directive: re.Match[str]) -> str:
        """Return a #define as an assignment. A switch is dropped, as the guards that test it are judged themselves."""
        name, body = directive["name"], (directive["body"] or "").strip()
        is_switch = not body or (body in ("0", "1") and name in self._only_tested)
        return "" if is_switch else f"const {name} = {body};"

    @cached_property
    def _only_tested(self) -> set[str]:
        """The macros that conditions test, and that no code uses."""
        index = self._finder.index
        tested = {macro.name for guard in index.project.guards() for each in guard.branches for macro in each.macros}
        names = index.with_their_wrappers(tested)
        mentions = (mention for source in index.files_mentioning(names) for mention in index.mentions(source, names))
        in_code = {name for name, point in mentions if not point.source.is_in_directive(point.offset)}
        return {name for name in tested if in_code.isdisjoint(index.with_their_wrappers([name]))}


def _differ_in_a_value(one: str, other: str) -> bool:
    """Return whether two branches declare the same constant, or are the same code with other types or arguments."""
    constants = {*_NAMED_NUMBER.findall(one), *_NAMED_NUMBER.findall(other)}
    if constants & declared_in(one) & declared_in(other):
        return True
    if calls_in(one) != calls_in(other) or one.split() == other.split():
        return False
    shape, other_shape = ["".join(NAME.sub("_", code).split()) for code in (one, other)]
    return shape == other_shape and shape.count("_") > 1
