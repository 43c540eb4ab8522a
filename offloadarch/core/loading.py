"""The load rule: which of some code a GPU loads, in every mode that it may be in."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.target_id import TargetId, facts, with_features
from offloadarch.core.vendor import rules
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

NEWEST = Runtime()


class Outcome(NamedTuple):
    """What becomes of some code on one GPU."""

    # Every target that the GPU may load, in one mode or another, and under one release or another.
    loads: tuple[TargetId, ...]
    # Why it loads nothing in at least one mode. None if it always loads something.
    gap: str | None
    notes: tuple[Note, ...] = ()


def modes(gpu: TargetId) -> list[TargetId]:
    """Return the GPU in each xnack and sramecc mode that its ID leaves open."""
    open_features = [feature for feature in facts(gpu).selectable if feature not in gpu.features]
    settings = [[(feature, True), (feature, False)] for feature in open_features]
    return [with_features(gpu, gpu.features | dict(chosen)) for chosen in product(*settings)]


def choice(code: Iterable[Entry], mode: TargetId, runtime: Runtime = NEWEST) -> Choice:
    """Return what a runtime loads on a GPU whose ID states all its features."""
    fitting = [entry for entry in code if entry.target.loads_on(mode)]
    return rules(mode).choose(fitting, mode, runtime) if fitting else Choice()


def outcome(code: Collection[Entry], gpu: TargetId, runtime: Runtime = NEWEST) -> Outcome:
    """Return what a runtime loads on a GPU, over all the modes that the GPU's ID leaves open."""
    choices = {mode: choice(code, mode, runtime) for mode in modes(gpu)}
    loads: set[TargetId] = set()
    notes: list[Note] = []
    for candidates, _ in choices.values():
        targets = {entry.target for entry in candidates}
        loads |= targets
        notes += caveats(candidates[:1], gpu)
        if len(targets) > 1:
            notes.append(ambiguity(sorted(targets), gpu))
    return Outcome(tuple(sorted(loads)), _gap(code, gpu, choices), tuple(dict.fromkeys(notes)))


def _gap(code: Collection[Entry], gpu: TargetId, choices: Mapping[TargetId, Choice]) -> str | None:
    for chosen in choices.values():
        if chosen.obstacle:
            return chosen.obstacle
    missed = [mode for mode, chosen in choices.items() if not chosen.candidates]
    return rules(gpu).why_not({entry.target for entry in code}, gpu, missed) if missed else None


def caveats(loads: Iterable[Entry], gpu: TargetId) -> list[Note]:
    """Return a note for each of these entries that the GPU loads only under some condition."""
    notes = []
    for entry in loads:
        condition = rules(gpu).caveat(entry, gpu)
        if condition:
            is_own_code = entry.target.processor == gpu.processor and not entry.target.ptx
            verb = "loads" if is_own_code else "is covered only by"
            notes.append(Note("caveat", str(gpu), f"{gpu} {verb} {entry.target}, {condition}."))
    return notes


def ambiguity(targets: Collection[TargetId], gpu: TargetId) -> Note:
    """Return the note for a GPU on which releases of the runtime choose differently between these targets."""
    reason = f"{gpu.processor} may load any of {listed(targets)}"
    if not any(target.is_generic for target in targets):
        return Note("ambiguous", gpu.processor, f"{reason}.")
    reason += ": HIP 6.4 takes the generic from an uncompressed file, where 7.2 takes the processor's own code."
    return Note("ambiguous", gpu.processor, reason, "To be sure, expand the generic, or use --offload-compress.")
