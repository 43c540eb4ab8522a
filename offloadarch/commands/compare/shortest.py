"""Finds the shortest list that serves the same GPUs, and relies only on pairs that are good enough."""

from collections.abc import Callable, Collection, Iterator, Sequence

from offloadarch.commands.compare.model import Pair, Question
from offloadarch.commands.compare.pairs import can_replace, questions_among
from offloadarch.core import loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, members, with_features
from offloadarch.selection.folding import shadows

# Compares a further pair.
Ask = Callable[[Question], Sequence[Pair]]
# Says whether a pair's target can be left out.
CanGo = Callable[[Pair], bool]


def shortest_list(
    listed: Collection[TargetId], pairs: Sequence[Pair], can_go: CanGo, ask: Ask, unbuildable: Collection[TargetId] = ()
) -> list[TargetId]:
    """`unbuildable` are the targets that the project's compiler does not know."""
    of_processors = [pair for pair in pairs if not pair.instead.is_generic]
    targets = _without_spare_processors(set(listed), of_processors, can_go, ask)
    for generic in sorted({pair.instead for pair in pairs if pair.instead.is_generic}):
        own_pairs = [pair for pair in pairs if pair.instead == generic]
        targets = _with_generic_settled(targets, generic, own_pairs, can_go, unbuildable)
    return sorted(targets)


def _without_spare_processors(targets: set[TargetId], pairs: Sequence[Pair], can_go: CanGo, ask: Ask) -> set[TargetId]:
    """Leave out each processor whose code an older one's replaces.

    `close` does not carry over: if sm_86 is gone, sm_89 may only go after it has been compared with sm_80 itself.
    """
    kept = set(targets)
    for target in _replacements_first({pair.target for pair in pairs}):
        evidence = [pair for pair in pairs if pair.target == target]
        if not all(can_go(pair) and can_replace(pair.instead, target) for pair in evidence):
            continue
        if any(pair.instead not in kept for pair in evidence):
            questions = [question for question in questions_among(kept) if question.target == target]
            evidence = [pair for question in questions for pair in ask(question)]
        if evidence and all(can_go(pair) for pair in evidence):
            kept.discard(target)
    return kept


def _replacements_first(targets: Collection[TargetId]) -> list[TargetId]:
    return sorted(targets, key=lambda target: (sum(can_replace(other, target) for other in targets), target))


def _with_generic_settled(
    targets: set[TargetId], generic: TargetId, pairs: Sequence[Pair], can_go: CanGo, unbuildable: Collection[TargetId]
) -> set[TargetId]:
    """Return the list with the generic in place of its members, or with the members in place of the generic."""
    spare = {pair.target for pair in pairs if can_go(pair) and _always_loads(generic, pair.target)}
    needed = {pair.target for pair in pairs if not can_go(pair)}
    needed |= {target for target in targets if can_replace(generic, target)} - spare
    # Beside the generic, such a member's own code would be passed over by some release of the runtime.
    if any(shadows(generic, member) for member in needed):
        if generic not in targets:
            return targets
        rest = targets - {generic}
        return rest | set(_in_place_of(generic, rest)) - set(unbuildable)
    if generic not in targets and len(spare & targets) < 2:
        return targets
    return (targets - spare) | needed | {generic}


def _always_loads(generic: TargetId, member: TargetId) -> bool:
    """Return False where current releases of the runtime no longer load the generic on this member."""
    return not loading.outcome([Entry(generic)], member).gap


def _in_place_of(generic: TargetId, others: Collection[TargetId]) -> Iterator[TargetId]:
    """Yield the IDs that serve the generic's GPUs, spelled so that they do not conflict with the other targets."""
    for member in members(generic):
        if not can_replace(generic, member):
            continue
        stated = {name for other in others if other.processor == member.processor for name in other.features}
        for mode in loading.modes(member):
            if not any(other.processor == member.processor and other.loads_on(mode) for other in others):
                features = {name: is_on for name, is_on in mode.features.items() if name in stated}
                yield with_features(member, member.features | features)
