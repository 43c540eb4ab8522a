"""Judges whether a target can run a builtin or a statement of inline assembly that its model runs."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from offloadarch.commands.audit.assembly_judge import NO_COMPILER, AssemblyJudge
from offloadarch.commands.audit.fixes.move import Need, Obstacle
from offloadarch.compilers.assembly.assembler_facts import has_instruction_of
from offloadarch.compilers.assembly.assembler_input import FOREIGN_OPERAND
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.guard import Point
from offloadarch.sources.inline_assembly import AssemblyFinder, Statement
from offloadarch.sources.target_sets import Target

BUILTIN = re.compile(r"__builtin_amdgcn_\w+")
_MNEMONIC = re.compile(r"[a-zA-Z]+_")


class InstructionCheck:
    def __init__(self, finder: AssemblyFinder, judge: AssemblyJudge, target: Target, model: Target) -> None:
        self._finder = finder
        self._judge = judge
        self._is_prepared = False
        self._target = target
        self._model = model

    def of_builtins(self, start: Point, code: str) -> Iterator[Obstacle]:
        target, model = self._target, self._model
        for builtin in BUILTIN.finditer(code):
            name, place = builtin[0], start.plus(builtin.start()).place
            # `lacking_for` knows every builtin that a target lacks of those that its kin have.
            is_vouched_for = model in target_sets.kin(target) or target in target_sets.by_builtin().get(name, ())
            if lacking := lacking_for(name, target, model):
                yield Need(lacking, name, place)
            elif self._lacking_builtins and name in self._lacking_builtins:
                yield f"lacks {name} at {place}"
            elif self._lacking_builtins is None and not (is_vouched_for or has_instruction_of(target, model, name)):
                yield f"would meet {name} at {place}, which only a compiler can judge"

    def of_assembly(self, statement: Statement, is_in_helper: bool = False) -> Obstacle | None:
        target, model = self._target, self._model
        if not self._is_prepared:
            self._judge.prepare(dict.fromkeys((target, model), self._finder.statements(model)))
            self._is_prepared = True
        # Helpers have assembly for the host and for NVIDIA too, which neither of the two comes to.
        if is_in_helper and (_is_foreign(statement) or self._judge.is_refused(statement, model)):
            return None
        place = statement.point.place
        fault = self._judge.fault(statement, target, model)
        if fault and fault.instruction:
            return f"can't assemble `{fault.instruction}` at {place}: {fault.reason}"
        if fault:
            why = (
                "only a compiler can judge" if fault.reason == NO_COMPILER else f"was not checked, since {fault.reason}"
            )
            return f"would meet inline assembly at {place}, which {why}"
        # An FP8 instruction assembles for gfx942 and for gfx950, and gives different numbers on them.
        for mnemonic in (instruction.text.split()[0] for instruction in statement.instructions):
            if lacking := lacking_for(mnemonic, target, model, is_assembled=True):
                return Need(lacking, mnemonic, place)
        return None

    @cached_property
    def _lacking_builtins(self) -> set[str] | None:
        names = {name for source in self._finder.index.walks for name in BUILTIN.findall(source.code)}
        return self._judge.lacking_builtins(names, self._target, self._model)


def _is_foreign(statement: Statement) -> bool:
    if statement.unread:
        return statement.unread == FOREIGN_OPERAND
    return not any(_MNEMONIC.match(instruction.text) for instruction in statement.instructions)


@catalog.derived
def lacking_for(name: str, target: Target, model: Target, is_assembled: bool = False) -> str | None:
    """Return what the model has and the target lacks, in words, if a name hints that it is needed.

    If the name is that of an instruction which assembles for the target, only a change in its meaning counts.
    """
    name = "wave" if name == str(catalog.processor(model).wave) else name.lower()
    for word, lacking in lacking_by_word(target, model).items():
        if word in name and (lacking.changes_meaning or not is_assembled):
            return lacking.summary
    return None


class _Lacking(NamedTuple):
    summary: str
    # Whether the same code compiles for the target, and does something else there.
    changes_meaning: bool = False


@catalog.derived
def lacking_by_word(target: Target, model: Target) -> dict[str, _Lacking]:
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
