"""Reads a selection as the GPUs to run on, and checks that a list covers them."""

from collections.abc import Iterable

from offloadarch.core import loading
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.selection.expansion import Expansion
from offloadarch.selection.ports import World
from offloadarch.support.errors import AnswerIsNo, failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted


def gpus_in(selection: str, world: World) -> tuple[list[TargetId], list[Note]]:
    """Return the GPUs that a selection names, and any notes from detecting them. A generic stands for its members."""
    try:
        expansion = Expansion(selection, world, modes=True)
    except AnswerIsNo as error:
        fix = "Name the GPUs in {}, or give it @FILE with a detection saved on the real machine."
        raise AnswerIsNo(*(note._replace(advice=fix, option="runs_on") for note in error.details)) from None
    named = {gpu for target in expansion.kept() for gpu in loading.rule(target).gpus(target)}
    gpus = sorted(gpu for gpu in named if not expansion.removals.of(gpu))
    if not gpus:
        reason = f"{quoted(selection)} names no GPU to run on."
        raise failure("bad-selection", selection, reason, "Name processors, products or native.")
    return gpus, expansion.notes


def check_coverage(targets: Iterable[TargetId], runs_on: str, world: World) -> list[Note]:
    """Raise AnswerIsNo unless each GPU in `runs_on` loads one of the targets. Return the notes on how they do."""
    gpus, detection_notes = gpus_in(runs_on, world)
    code = [Entry(target) for target in targets]
    gaps, notes = [], list(detection_notes)
    for gpu in gpus:
        outcome = loading.outcome(code, gpu)
        notes += outcome.notes
        if outcome.gap:
            reason = f"{gpu} is not covered: {outcome.gap}."
            gaps.append(Note("not-covered", str(gpu), reason, "Add what is missing to the selection."))
    if gaps:
        raise AnswerIsNo(*gaps, *detection_notes)
    return notes
