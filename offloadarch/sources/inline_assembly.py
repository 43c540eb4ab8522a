"""Finds a project's inline assembly, and reads its instructions as one target would see them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from offloadarch.compilers.assembly import assembler_input
from offloadarch.compilers.assembly.assembler_input import Instruction, Operand, UnknownAssembly
from offloadarch.core import catalog
from offloadarch.sources import macro_expansion
from offloadarch.sources.guard import Branch, Definition, Point
from offloadarch.sources.macro_expansion import Expander, in_parentheses, split
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.source_file import CodeFile
from offloadarch.sources.target_sets import Target

KEYWORDS = ("asm", "__asm", "__asm__")
_QUALIFIERS = ("volatile", "__volatile", "__volatile__", "inline", "__inline__", "goto")
_RAW_LITERAL = re.compile(r'R"([^(]*)\((.*)\)\1"', re.DOTALL)
_ESCAPE = re.compile(r"\\([ \t]*\r?\n|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": " ", "r": " ", '"': '"', "'": "'", "\\": "\\", "%": "%"}


class Statement(NamedTuple):
    # Where the `asm`, or the macro that expands to it, stands.
    point: Point
    # That point, and those of the #defines that went into it.
    origins: tuple[Point, ...]
    # The #define in whose body it stands.
    within: Definition | None
    instructions: tuple[Instruction, ...] = ()
    # Why its instructions could not be read, in words that follow "since".
    unread: str = ""


class _Start(NamedTuple):
    """An `asm`, or a macro that may expand to one, with the #define in whose body it stands."""

    name: str
    point: Point
    within: Definition | None


class AssemblyFinder:
    def __init__(self, index: MacroIndex) -> None:
        self.index = index
        self._same_for_all: dict[_Start, list[Statement]] = {}

    @catalog.derived
    def statements(self, target: Target) -> list[Statement]:
        """Return the statements that a target may come to, whether or not any source instantiates them."""
        return [each for start in self._starts if start.point.admits(target) for each in self._read(start, target)]

    def statements_in(self, holder: Branch | CodeFile, target: Target) -> list[Statement]:
        """Return a target's statements that stand in a file, or in a branch, or that use a macro of that branch."""
        return self._by_holder(target).get(holder, [])

    @catalog.derived
    def _by_holder(self, target: Target) -> dict[Branch | CodeFile | None, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements(target):
            for holder in {statement.point.source, *(origin.branch for origin in statement.origins)}:
                found[holder].append(statement)
        return found

    @cached_property
    def _starts(self) -> list[_Start]:
        if not any("asm" in source.code for source in self.index.walks):
            return []
        names = self.index.with_their_wrappers(KEYWORDS)
        files = self.index.files_mentioning(names - {"__asm", "__asm__"})
        any_name = re.compile(rf"(?:{'|'.join(map(re.escape, names))})\b")
        return [start for source in files for start in self._starts_in(source, any_name)]

    def _starts_in(self, source: CodeFile, any_name: re.Pattern[str]) -> Iterator[_Start]:
        walk = self.index.walks[source]
        for word in any_name.finditer(source.code):
            offset = word.start()
            within = walk.definition_around(offset)
            is_whole_word = not source.code[offset - 1 : offset].replace("_", "a").isalnum()
            if is_whole_word and (within or not source.is_in_directive(offset)):
                yield _Start(word[0], self.index.point(source, offset), within)

    def _read(self, start: _Start, target: Target) -> list[Statement]:
        if start in self._same_for_all:
            return self._same_for_all[start]
        parameters = (start.within and start.within.parameters) or ()
        statements: list[Statement] = []
        is_same_for_all = start.name in KEYWORDS
        wrappers = macro_expansion.candidates(self.index, start.name, start.point, target)
        for wrapper in [None] if start.name in KEYWORDS else wrappers:
            chosen = {start.name: wrapper, **dict.fromkeys(parameters)}
            expander = Expander(self.index, start.point, target, chosen)
            statements += _statements(start, expander, parameters)
            is_same_for_all &= len(chosen) == 1 + len(parameters)  # it has met no macro
        if is_same_for_all:
            self._same_for_all[start] = statements
        return statements


def _statements(start: _Start, expander: Expander, parameters: Sequence[str]) -> Iterator[Statement]:
    try:
        insides = list(_insides(expander.expanded(_call_at(start))))
    except UnknownAssembly as reason:
        yield Statement(start.point, (start.point,), start.within, unread=str(reason))
        return
    origins = (start.point, *(definition.point for definition in expander.used))
    for inside in insides:
        try:
            instructions = _instructions(inside)
        except UnknownAssembly as reason:
            # In a macro's body, a statement that the arguments complete is read where the macro is used.
            if {*parameters, "__VA_ARGS__"}.isdisjoint(inside):
                yield Statement(start.point, origins, start.within, unread=str(reason))
            continue
        if instructions and not any(f'"{name}"' in inside[:1] for name in parameters):
            yield Statement(start.point, origins, start.within, instructions)


def _call_at(start: _Start) -> list[str]:
    """Return the tokens of a name, of the qualifiers after it, and of the parentheses after those if there are any."""
    source = start.point.source
    words = macro_expansion.tokens(source, start.point.offset, start.within.end if start.within else len(source.code))
    call = [next(words)]
    for word in words:
        if word == "(":
            return [*call, "(", *in_parentheses(words), ")"]
        if not word.isidentifier() or len(call) > len(_QUALIFIERS):
            break
        call.append(word)
    return call[:1]


def _insides(tokens: Sequence[str]) -> Iterator[list[str]]:
    """Yield the tokens between the parentheses of each `asm (...)`."""
    words = iter(tokens)
    for word in words:
        if word in KEYWORDS and next((each for each in words if not each.isidentifier()), "") == "(":
            yield in_parentheses(words)


def _instructions(inside: Sequence[str]) -> tuple[Instruction, ...]:
    """Raises UnknownAssembly."""
    if "#" in inside:
        raise UnknownAssembly("it has a directive in it")
    template, *sections = split(inside, ":")
    text = _string(template)
    if text.startswith("llvm."):  # this gives a declared function the name of an intrinsic, and assembles nothing
        return ()
    operands = [_operand(words) for section in sections[:2] if section for words in split(section, ",")]
    return assembler_input.instructions(text, operands if sections else None)


def _operand(words: Sequence[str]) -> Operand:
    """Read `[name] "constraint" (expression)`, where the name is optional."""
    name = None
    if words[:1] == ["["] and len(words) > 3:
        name, words = words[1], words[3:]
    constraint = list(takewhile(lambda word: word != "(", words))
    return Operand(name, _string(constraint), "".join(words[len(constraint) + 1 : -1]))


def _string(literals: Sequence[str]) -> str:
    """Return the text of adjacent string literals. Raises UnknownAssembly."""
    text = ""
    for literal in literals:
        raw = _RAW_LITERAL.fullmatch(literal)
        if not raw and not literal.startswith('"'):
            raise UnknownAssembly(f"its text depends on {literal}")
        text += raw[2] if raw else _ESCAPE.sub(_unescaped, literal[1:-1])
    return text


def _unescaped(escape: re.Match[str]) -> str:
    is_continuation = escape[1].endswith("\n")
    if not is_continuation and escape[1] not in _ESCAPED:
        raise UnknownAssembly(f"it has the escape {escape[0]}")
    return _ESCAPED.get(escape[1], "")
