"""The rule like-missed: with `--like`, the new processor takes another branch than the older one."""

from collections.abc import Iterator

from offloadarch.commands.audit.aims import Port
from offloadarch.commands.audit.findings import Miss
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.condition import evaluate
from offloadarch.sources.guard import Branch, Guard
from offloadarch.sources.project import Project
from offloadarch.sources.target_sets import TargetSet
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted, listed

RULE = "like-missed"


def find(guard: Guard, port: Port) -> Iterator[Miss]:
    """Yield the first condition of a guard at which the two part, unless the guard names the new processor."""
    branch = None if port.target in guard.chain.listed else parting_branch(guard, port)
    if branch:
        # If a family's macro names the new processor, the project may well have meant that.
        is_by_family = port.target in branch.condition.families and port.model not in branch.condition.families
        reason = f"{port.target} takes another branch than {port.model}, as {_cause(branch, port)}."
        yield Miss(branch, RULE, "warning" if is_by_family else "error", reason, TargetSet.of(port.target))


def parting_branch(guard: Guard, port: Port) -> Branch | None:
    """Return the first branch whose own condition tells the two apart.

    One that differs only through a macro of the project's does not count: the cause is where that is defined.
    """
    for branch in guard.branches:
        if port.model not in branch.may_reach or not branch.condition.depends_on_target:
            continue
        macros = tuple(macro.following(*port) if macro.is_projects_own else macro for macro in branch.macros)
        condition = evaluate(branch.text, macros) if macros else branch.condition
        if port.target not in condition.truth.alike(port.model):
            return branch
    return None


def notes(project: Project, port: Port) -> Iterator[Note]:
    """Yield a note on the guards in which the two part because the project has already dealt with the new one."""
    guards = (guard for walk in project.own_walks() for guard in walk.guards if guard.depends_on_target)
    places = [guard.place for guard in guards if port.target in guard.chain.listed and parting_branch(guard, port)]
    if places:
        reason = f"{port.target} is named, and set apart from {port.model}, in {counted(len(places), 'guard')}, "
        yield Note("left-out", port.target, f"{reason}which the fixes leave alone: {listed(places)}.")


def _cause(branch: Branch, port: Port) -> str:
    condition = branch.condition
    if port.model in condition.listed:
        return f"this lists {_in_words(condition.listed, port)}"
    families = target_sets.by_family_macro()
    for name, targets in families.items():
        if targets <= condition.families and (port.target in targets) != (port.model in targets):
            return f"this tests {name}"
    return "this tests a macro of <offloadarch/arch.h> that differs between them"


def _in_words(chips: TargetSet, port: Port) -> str:
    architectures = {catalog.processor(chip).architecture for chip in chips}
    architecture = catalog.processor(port.model).architecture
    is_whole_architecture = architectures == {architecture} and len(chips) > 1 and target_sets.kin(port.model) <= chips
    return f"{architecture} ({chips})" if is_whole_architecture else str(chips)
