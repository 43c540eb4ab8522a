"""Tells the user when a project's guards name chips, but never one that the user has asked about."""

from collections import defaultdict
from collections.abc import Iterator

from offloadarch.commands.audit.aims import Port
from offloadarch.commands.audit.rules.like_missed import parting_branch
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.project import Project
from offloadarch.sources.target_sets import Target, TargetSet
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted


def notes(project: Project, named: TargetSet) -> Iterator[Note]:
    guards = [guard for walk in project.own_walks() for guard in walk.guards if guard.depends_on_target]
    per_chip = [guard for guard in guards if guard.chain.listed]
    generics = TargetSet.of(*target_sets.generics())
    chips = target_sets.union(guard.chain.listed for guard in per_chip) - generics
    if not chips:
        return
    by_model: dict[Target, list[Target]] = defaultdict(list)
    for target in named - chips - generics:
        by_model[nearest(target, chips)].append(target)
    for model, targets in by_model.items():
        parting = sum(any(parting_branch(guard, Port(target, model)) for target in targets) for guard in guards)
        unnamed = TargetSet.of(*targets)
        reason = (
            f"{unnamed} {'is' if len(targets) == 1 else 'are'} in none of the guards that name chips, of which there "
            f"{'is' if len(per_chip) == 1 else 'are'} {len(per_chip):,}. The nearest chip that they name is {model}"
        )
        if parting:
            reason += f", which takes another branch in {counted(parting, 'guard')}."
            yield Note("unnamed-target", str(unnamed), reason, f"List them with {{}} {model}.", "like")
        else:
            yield Note("unnamed-target", str(unnamed), f"{reason}, which takes the same branches.")


def nearest(target: Target, chips: TargetSet) -> Target:
    """Return the chip whose code is likeliest to suit a target."""
    new = catalog.processor(target)

    def likeness(chip: Target) -> tuple[object, ...]:
        old = catalog.processor(chip)
        return (
            old.wave == new.wave,
            old.in_groups,
            chip in target_sets.kin(target),
            old.generic is not None and old.generic == new.generic,
            old.version < new.version,
            old.version if old.version < new.version else tuple(-number for number in old.version),
        )

    return max(chips, key=likeness)
