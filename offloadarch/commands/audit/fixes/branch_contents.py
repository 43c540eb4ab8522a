"""Reads what a branch holds, to judge without a compiler whether another target can take it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from offloadarch.commands.audit.fixes.move import Need, Obstacle
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.guard import Branch, Guard
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import NAME, Place
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet

_BUILTIN = "__builtin_amdgcn_"
_INCLUDE_OR_ERROR = re.compile(r"#\s*(include|error)\b")
_DECLARATION = re.compile(
    r"\b(?:struct|class|using|define)\s+(\w+)|\b(\w+)\s*\([^;(){}]{0,2000}\)\s*(?:(?:const|noexcept)\s*){0,2}\{"
)
_NOT_FUNCTIONS = {"if", "for", "while", "switch", "catch", "constexpr", "operator"}


@dataclass
class Contents:
    """What a target would meet in a branch. Each text completes a sentence that starts with the target's name."""

    # Why it can't take the branch, and why only a compiler can tell.
    obstacles: list[Obstacle] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    builtins: dict[str, Place] = field(default_factory=dict)
    # Each name that the branch uses and that is declared for the model only, with the guards around the declarations.
    needs: dict[str, list[Guard]] = field(default_factory=dict)


@dataclass
class _Declarations:
    """The targets for which a name is declared, and the guards that decide on that."""

    maybe: TargetSet = NO_TARGETS
    surely: TargetSet = NO_TARGETS
    guards: list[Guard] = field(default_factory=list)

    def favour(self, model: Target, target: Target) -> bool:
        """Return whether the model has the name in some builds in which the target does not."""
        return any(model in having and target not in having for having in (self.maybe, self.surely))


class BranchReader:
    def __init__(self, project: Project) -> None:
        self._project = project

    def read(self, branch: Branch, target: Target, model: Target) -> Contents:
        """Return what the target would meet in a branch that the model takes, outside the guards nested in it."""
        contents = Contents()
        for offset, code in branch.own_code():
            for directive in _INCLUDE_OR_ERROR.finditer(code) if "#" in code else ():
                place = branch.source.place(offset + directive.start())
                if directive[1] == "include":
                    contents.doubts.append(f"would meet an #include at {place}")
                elif model in branch.surely_enter:
                    contents.obstacles.append(f"would meet the #error at {place}")
            if '"' in code:
                contents.obstacles += _strings_naming(model, branch, offset, code)
            self._read_names(branch, offset, code, target, model, contents)
        return contents

    def _read_names(
        self, branch: Branch, offset: int, code: str, target: Target, model: Target, contents: Contents
    ) -> None:
        lacks_something = bool(_lacking_by_word(target, model))
        names = NAME.findall(code)
        is_plain = not lacks_something and _BUILTIN not in code
        for name in dict.fromkeys(filter(self._notable_names.__contains__, names) if is_plain else names):
            for word in (name, *self._wrapped_builtins.get(name, ())):
                lacking = lacks_something and not contents.obstacles and lacking_for(word, target, model)
                if lacking:
                    place = branch.source.place(offset + code.index(name))
                    contents.obstacles.append(Need(lacking, name, place))
                elif word.startswith(_BUILTIN) and not contents.obstacles:
                    contents.builtins.setdefault(word, branch.source.place(offset + code.index(name)))
            declared = self._declarations.get(name)
            if declared and declared.favour(model, target):
                contents.needs[name] = declared.guards

    @cached_property
    def _notable_names(self) -> set[str]:
        return {*self._wrapped_builtins, *self._declarations}

    @cached_property
    def _declarations(self) -> dict[str, _Declarations]:
        """The functions, types and macros that are declared under a guard which depends on the target."""
        found: dict[str, _Declarations] = defaultdict(_Declarations)
        for guard in self._project.guards():
            if not guard.depends_on_target:
                continue
            declared = {branch: _declared_in(branch) for branch in guard.branches}
            for branch, names in declared.items():
                for name in names:
                    found[name].maybe |= branch.may_enter
                    found[name].surely |= branch.may_enter & branch.surely_enter
                    found[name].guards.append(guard)
            if guard.branches[-1].directive.keyword == "else":
                for name in set.intersection(*declared.values()):
                    found[name].surely |= guard.may_reach
        return dict(found)

    @cached_property
    def _wrapped_builtins(self) -> dict[str, set[str]]:
        """The builtins that each macro expands to, for macros that are the same on all targets."""
        macros_using = defaultdict(set)
        for walk in self._project.walks.values():
            for macro, body in walk.macro_bodies.items():
                for name in NAME.findall(body) if macro not in self._declarations else ():
                    macros_using[name].add(macro)
        wrapped: dict[str, set[str]] = defaultdict(set)
        for word in [name for name in macros_using if name.startswith(_BUILTIN)]:
            pending = [word]
            while pending:
                for macro in macros_using[pending.pop()]:
                    if word not in wrapped[macro]:
                        wrapped[macro].add(word)
                        pending.append(macro)
        return dict(wrapped)


def lacking_for(name: str, target: Target, model: Target, is_assembled: bool = False) -> str | None:
    """Return what the model has and the target lacks, in words, if a name hints that it is needed.

    If the name is that of an instruction which assembles for the target, only a change in its meaning counts.
    """
    name = name.lower()
    for word, lacking in _lacking_by_word(target, model).items():
        if word in name and (lacking.changes_meaning or not is_assembled):
            return lacking.summary
    return None


class _Lacking(NamedTuple):
    summary: str
    # Whether the same code compiles for the target, and does something else there.
    changes_meaning: bool = False


@catalog.derived
def _lacking_by_word(target: Target, model: Target) -> dict[str, _Lacking]:
    """Return the parts of names that hint at something which the model has and the target lacks."""
    new, old = catalog.processor(target), catalog.processor(model)
    found = dict.fromkeys(new.lost_builtins, _Lacking("a builtin of its siblings"))
    for capability in catalog.capabilities().values():
        if old.has(capability.name) and not new.has(capability.name):
            changes_meaning = target in target_sets.by_builtin().get(capability.builtin or "", ())
            for word in capability.mentions:
                found.setdefault(word, _Lacking(capability.summary, changes_meaning))
    if new.wave != old.wave:
        found |= dict.fromkeys(("wave", "warp", "lane"), _Lacking(f"{old.wave} lanes a wave", changes_meaning=True))
    if new.hw_id != old.hw_id:
        found["getreg"] = _Lacking(f"the hardware registers of {model}", changes_meaning=True)
    return found


def _strings_naming(model: Target, branch: Branch, offset: int, code: str) -> Iterator[str]:
    """Yield an obstacle if a string is the model's name. A branch that says which chip this is suits no other."""
    position = branch.source.text.find(f'"{model}"', offset, offset + len(code))
    if position >= 0 and branch.source.code[position] == '"':  # in a comment, the quote is blanked
        yield f"would be called {model} at {branch.source.place(position)}"


def _declared_in(branch: Branch) -> set[str]:
    matches = (match for _, code in branch.own_code() for match in _DECLARATION.findall(code))
    return {type_or_macro or function for type_or_macro, function in matches} - _NOT_FUNCTIONS
