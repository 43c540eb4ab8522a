"""The rule family-macro: a macro such as `__GFX12__` is taken for an architecture.

It stands for a major version. RDNA 4 defines `__GFX12__`, and so does gfx1250, which is CDNA 5.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from offloadarch.commands.audit.findings import Finding
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.guard import Branch
from offloadarch.sources.project import Project
from offloadarch.sources.target_sets import TargetSet

_ARCHITECTURE = re.compile(r"(?<![A-Z])(RDNA|CDNA)_?([0-9]?)(?![A-Z])")
_BUILTIN = re.compile(r"__builtin_amdgcn_\w+")


class _Assumption(NamedTuple):
    """Something that a branch takes to be true of its targets, in words, and the targets of which it is true."""

    words: str
    holds_for: TargetSet


def find(branch: Branch, selected: TargetSet, project: Project) -> Iterator[Finding]:
    admitted = _admitted_by_family(branch) & selected
    if not admitted:
        return
    for assumption in _assumptions(branch):
        meant = branch.condition.families & assumption.holds_for
        families = target_sets.union(family for family in target_sets.by_family_macro().values() if family & meant)
        strangers = (admitted & families) - assumption.holds_for
        if strangers:
            verb = "defines" if len(strangers) == 1 else "define"
            message = (
                f"this takes a family macro to mean {assumption.words}, but {strangers} {verb} it too. "
                "Name the processors, or test a macro of <offloadarch/arch.h>."
            )
            uses = tuple(dict.fromkeys(user.place for user in project.users(branch)))
            yield Finding(*branch.place, "family-macro", "warning", message, tuple(strangers), uses=uses)
            return


def _admitted_by_family(branch: Branch) -> TargetSet:
    """Return the chips that enter a branch by a family's macro alone."""
    in_families = branch.condition.families & target_sets.current()
    admitted = (in_families & branch.may_enter) - branch.condition.listed
    # If the condition shuts out some chips of an architecture, sibling-missed reports the others.
    return admitted - target_sets.union(map(target_sets.kin, in_families - branch.may_enter))


def _assumptions(branch: Branch) -> Iterator[_Assumption]:
    """Yield one for each macro such as RDNA4 that the branch defines, and for each builtin that it calls."""
    for name, macro in branch.defines.items():
        architectures = _ARCHITECTURE.findall(name.upper())
        if len(architectures) == 1 and macro and macro.may_hold_for & branch.may_enter:
            yield _Assumption(name, _of_architecture("".join(architectures[0]).lower()))
    for _, code in branch.own_code():
        for builtin in dict.fromkeys(_BUILTIN.findall(code)):
            if builtin in target_sets.by_builtin():
                yield _Assumption(f"that {builtin} is there", target_sets.by_builtin()[builtin])


@catalog.derived
def _of_architecture(prefix: str) -> TargetSet:
    return target_sets.of_processors(
        processor
        for processor in catalog.with_macros()
        if any(name.startswith(prefix) for name in processor.architectures)
    )
