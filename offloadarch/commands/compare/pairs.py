"""Works out, by the load rule, which target would load in place of which."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from offloadarch.commands.compare.model import Question
from offloadarch.core import catalog, loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, facts, members


def is_machine_code(target: TargetId) -> bool:
    """Return False for PTX and SPIR-V, whose kernels exist only once a driver has compiled them."""
    return not target.ptx and not facts(target).is_portable


def can_replace(replacement: TargetId, target: TargetId) -> bool:
    """Return whether the replacement loads on every GPU that the target does, and is second choice there."""
    if replacement == target or replacement.vendor != target.vendor or target.is_generic:
        return False
    if not is_machine_code(target) or not is_machine_code(replacement) or facts(target).runtime_lacks_generic:
        return False
    if loading.rule(target).by_preference([Entry(target), Entry(replacement)])[0].target != target:
        return False
    modes = [mode for mode in _gpu_modes() if target.loads_on(mode)]
    return bool(modes) and all(replacement.loads_on(mode) for mode in modes)


@catalog.derived
def _gpu_modes() -> list[TargetId]:
    gpus = (TargetId(processor=each.name) for each in catalog.processors().values() if each.is_concrete)
    return [mode for gpu in gpus for mode in loading.modes(gpu)]


def questions_among(targets: Collection[TargetId]) -> list[Question]:
    """Return a question for each of these targets that another of them could replace."""
    questions = []
    for target in sorted(targets):
        entries = loading.rule(target).by_preference(Entry(other) for other in targets if can_replace(other, target))
        if entries:
            questions.append(Question(target, tuple(entry.target for entry in entries)))
    return questions


def questions_among_siblings(targets: Collection[TargetId]) -> list[Question]:
    """Return questions that compare each processor with the first of these that shares its generic.

    No such code would load in another's place. But if they are the same, one generic will probably do for both.
    """
    return sorted(Question(other, (first,)) for first, *others in _by_generic(targets).values() for other in others)


def other_sides(targets: Collection[TargetId]) -> set[TargetId]:
    """Return the targets that must be compiled besides these, to learn whether generics suit a project.

    They are the members of the list's generics. If it has none, they are the generics that would make it shorter, or
    failing that, any that its processors have.
    """
    generics = [target for target in targets if target.is_generic]
    if generics:
        served = {member for generic in generics for member in members(generic) if can_replace(generic, member)}
        return served - set(targets)
    groups = _by_generic(targets)
    return {generic for generic, group in groups.items() if len(group) > 1} or set(groups)


def _by_generic(targets: Iterable[TargetId]) -> dict[TargetId, list[TargetId]]:
    groups = defaultdict(list)
    for target in sorted(targets):
        name = facts(target).generic
        if name:
            selectable = catalog.processor(name).selectable
            features = {feature: is_on for feature, is_on in target.features.items() if feature in selectable}
            generic = TargetId(processor=name, features=features)
            if can_replace(generic, target):
                groups[generic].append(target)
    return groups
