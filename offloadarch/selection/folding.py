"""Finds the processors in a list that a generic target could replace without the loss of a capability."""

from collections import defaultdict

from offloadarch.core import catalog, loading
from offloadarch.core.catalog.model import dotted
from offloadarch.core.rules import clash
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import vendors
from offloadarch.selection.picks import Claim, Picks
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed


def shadows(generic: TargetId, target: TargetId) -> bool:
    """Return whether some runtime loads the generic even though the list has the processor's own code."""
    if facts(target).generic != generic.processor or facts(target).runtime_lacks_generic:
        return False
    both = [Entry(target), Entry(generic)]
    return any(len(loading.choice(both, mode).candidates) > 1 for mode in loading.modes(target))


def folds(picks: Picks) -> dict[TargetId, list[TargetId]]:
    """Return each generic that could replace two or more of these targets, with those targets."""
    members_of = defaultdict(list)
    for target in sorted(picks):
        generic = _generic_for(target, picks[target])
        if generic:
            members_of[generic].append(target)
    found = {}
    for generic, members in sorted(members_of.items()):
        sure_to_load = [member for member in members if not facts(member).runtime_lacks_generic]
        if len(sure_to_load) > 1:
            found[generic] = members
    return found


def _generic_for(target: TargetId, claim: Claim) -> TargetId | None:
    processor = facts(target)
    if not processor.generic:
        return None
    # The runtime does not yet load a generic on such a processor. It is folded with the others only if nobody
    # asked for it in particular: one that was named, detected or is part of `all` stays.
    if processor.runtime_lacks_generic and not claim.only_by_architecture:
        return None
    generic = catalog.processor(processor.generic)
    loses_nothing = processor.capabilities <= generic.capabilities and processor.selectable == generic.selectable
    return TargetId(processor=generic.name, features=target.features) if loses_nothing else None


def obstacle(generic: TargetId, folded: list[TargetId], picks: Picks) -> str | None:
    """Return why a generic can't stand in this list, as words that follow "it"."""
    rivals = [other for other in picks if clash(generic, other)]
    if rivals:
        return f"would conflict with {listed(rivals)}"
    shadowed = [other for other in picks if other not in folded and shadows(generic, other)]
    if shadowed:
        runtime = f"{vendors()[generic.vendor].runtime_title} {dotted(loading.rule(generic).takes_the_first or ())}"
        return f"would stand beside {listed(shadowed)}, and {runtime} would load it there instead"
    return None


def notes_on_fold(generic: TargetId, members: list[TargetId]) -> list[Note]:
    reason = (
        f"folded {listed(members)} into {generic}. That is unproven for this project: "
        "code that tells these chips apart may be mistuned, or fail to launch."
    )
    notes = [Note("folded", listed(members), reason, "`offloadarch compare -p BUILD_DIR` checks it.")]
    for member in members:
        notes += loading.caveats([Entry(generic)], member)
    return notes


def ambiguities(target: TargetId, generics: list[TargetId]) -> list[Note]:
    """Return a note if some runtime loads one of these generics in place of the target."""
    shadowing = [generic for generic in generics if shadows(generic, target)]
    return [loading.rule(target).ambiguity([target, *shadowing], target)] if shadowing else []
