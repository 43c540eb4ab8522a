"""The record of which targets left the list, and why. It becomes the resolver's notes and errors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from offloadarch.core.target_id import TargetId
from offloadarch.selection.picks import Claim
from offloadarch.support.errors import OffloadArchError
from offloadarch.support.notes import Code, Note
from offloadarch.support.wording import listed

_TAKE_OUT = "Take it out of the selection (no-NAME)"


class _Ground(NamedTuple):
    """Why a target left. Targets with the same cause share one note."""

    source: str
    reason: str
    advice: str = ""
    option: str = ""


class Ledger:
    """Each `reason` that it takes is the rest of a sentence that starts with "it", such as "lacks mfma"."""

    def __init__(self, skip_unsupported: bool, strict: bool) -> None:
        # The reason for each processor that was refused.
        self.unbuildable: dict[str, str] = {}
        self._skip_unsupported = skip_unsupported
        self._strict = strict
        self._notes: list[Note] = []
        self._left_out: dict[_Ground, set[TargetId]] = defaultdict(set)
        self._faults: dict[_Ground, set[TargetId]] = defaultdict(set)

    def note(self, *notes: Note) -> None:
        self._notes += notes

    def leave_out(self, target: TargetId, claim: Claim, reason: str) -> None:
        self._left_out[_Ground(_source(target, claim), reason)].add(target)

    def replace(self, target: TargetId, claim: Claim, others: Iterable[TargetId], why: str) -> None:
        reason = f"replaced {target}{_source(target, claim)} with {listed(others)}: {why}."
        self.note(Note("replaced", str(target), reason))

    def refuse(self, target: TargetId, claim: Claim, reason: str, instead: TargetId | None = None) -> None:
        """Record that a target can't be built. That is an error if it was named, or under `strict`.

        `instead` is another name of the same chip that can be built.
        """
        self.unbuildable[target.processor] = reason
        is_required = claim.named and not self._skip_unsupported
        if not is_required and not self._strict:
            self.leave_out(target, claim, reason)
            return
        cause = _Ground(_source(target, claim), reason)
        if not is_required:
            cause = cause._replace(advice=_TAKE_OUT + ", or turn off {}.", option="strict")
        elif instead:
            cause = cause._replace(advice=f"Write {instead} in place of {target}, or that GPU is lost.")
        elif self._strict:
            cause = cause._replace(advice=f"{_TAKE_OUT}.")  # neither switch alone would help
        else:
            cause = cause._replace(advice=_TAKE_OUT + ", or set {}.", option="skip_unsupported")
        self._faults[cause].add(target)

    def raise_faults(self) -> None:
        if self._faults:
            raise OffloadArchError(*_notes("cannot-build", "can't build", self._faults))

    def notes(self) -> list[Note]:
        return list(dict.fromkeys([*self._notes, *_notes("left-out", "left out", self._left_out)]))


def _source(target: TargetId, claim: Claim) -> str:
    return "" if claim.origins == {str(target)} else f" (from {claim.source})"


def _notes(code: Code, verb: str, causes: Mapping[_Ground, set[TargetId]]) -> list[Note]:
    notes = []
    for targets, cause in sorted((sorted(targets), cause) for cause, targets in causes.items()):
        pronoun = "each" if len(targets) > 1 else "it"
        sentence = f"{verb} {listed(targets)}{cause.source}: {pronoun} {cause.reason}."
        notes.append(Note(code, listed(targets), sentence, cause.advice, cause.option))
    return notes
