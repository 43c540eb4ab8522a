"""Settles which IDs stay when a list has two of one processor that can't be built together."""

from itertools import groupby

from offloadarch.core.rules import clash
from offloadarch.core.target_id import TargetId
from offloadarch.selection.picks import Picks
from offloadarch.support.errors import OffloadArchError


def losers(picks: Picks) -> dict[TargetId, list[TargetId]]:
    """Return the IDs that must go, each with those that take its place.

    The more deliberate ID wins: a named one beats a group's, and `cdna2:xnack+` beats `cdna2`. Two that are equally
    deliberate are an error.
    """

    def deliberateness(target: TargetId) -> tuple[bool, bool]:
        is_named = picks[target].named
        return is_named, is_named or bool(target.features or target.suffix)

    replaced = {}
    for _, same_processor in groupby(sorted(picks), key=lambda target: target.processor):
        kept: list[TargetId] = []
        for target in sorted(same_processor, key=deliberateness, reverse=True):
            rivals = [other for other in kept if clash(target, other)]
            if not rivals:
                kept.append(target)
            elif deliberateness(rivals[0]) == deliberateness(target):
                raise OffloadArchError(clash(rivals[0], target))
            else:
                replaced[target] = rivals
    return replaced
