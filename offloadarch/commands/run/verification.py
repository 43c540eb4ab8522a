"""`run --verify`: checks that what a command built loads on every GPU of the list, and says why if it does not."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from offloadarch.commands.inspect.command import inspect
from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.commands.run.causes import Finished, likely_cause
from offloadarch.core.steering import lost_gpus, reached
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.core.vendor import vendors
from offloadarch.support.errors import AnswerIsNo, OffloadArchError
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.vendor import SPIRV


class _Findings(NamedTuple):
    held: Sequence[TargetId]
    # The GPUs of the list that it does not load on.
    missed: list[str]
    # What else is wrong, such as a part that could not be read.
    faults: list[Note]
    remarks: list[Note]


def verify(paths: Sequence[str], build: Finished, show: Callable[[Sequence[Note]], None]) -> None:
    """Raise AnswerIsNo, with each path's fault and its likely cause, unless every path loads on every GPU."""
    faults: list[Note] = []
    for path in dict.fromkeys(paths):
        try:
            show(_verify_path(path, build))
        except OffloadArchError as error:
            faults += error.details
    if faults:
        raise AnswerIsNo(*faults)


def _verify_path(path: str, build: Finished) -> list[Note]:
    """Return what there is to know about a path that passes. Raise an error for one that does not."""
    if not os.path.exists(path):
        reason = f"the command succeeded, but {path} does not exist."
        raise AnswerIsNo(Note("bad-file", path, reason, "Give {} a file or folder that it builds.", "verify"))
    found = _inspected(path, build.targets)
    if any(fault.code == "no-device-code" for fault in found.faults):
        fix = "Check that the project's GPU code is switched on, and that this is the file that has it."
        raise AnswerIsNo(Note("no-device-code", path, f"{path} holds no device code.", fix))
    if found.missed:
        cause = likely_cause(path, found.held, build)
        raise AnswerIsNo(Note("not-covered", path, _does_not_load(path, found, build.targets), cause))
    if found.faults:
        raise AnswerIsNo(*found.faults)
    return [*found.remarks, *_other_code(path, found.held, build.targets)]


def _does_not_load(path: str, found: _Findings, targets: Sequence[TargetId]) -> str:
    held = listed(found.held) or "no code"
    missed = listed(found.missed)
    if any(str(target) in found.missed for target in found.held):
        return f"{path} holds {held}, but a part of it does not load on {missed}."
    lacking = [target for target in targets if _is_for_later_gpus(target) and target not in found.held]
    if lacking and _processors(targets).isdisjoint(found.missed):
        return f"{path} holds {held} but no {listed(lacking)}, and so does not load on {missed}."
    return f"{path} holds {held}, and does not load on {missed}."


def _other_code(path: str, held: Sequence[TargetId], targets: Sequence[TargetId]) -> list[Note]:
    """Return a note if a path that passes lacks some of the list's own targets."""
    absent = [target for target in targets if target not in held]
    if not absent:
        return []
    strangers = [target for target in held if target not in targets]
    difference = f"{listed(strangers)}, not {listed(absent)}" if strangers else f"no {listed(absent)}"
    reason = f"{path} loads on every GPU of the list, but it holds {difference}."
    lost = lost_gpus(of_vendor(targets, "nvidia"), held)
    if lost:
        reason += f" Unlike the list, it does not load on {listed(lost)}."
    return [Note("unexpected-list", path, reason)]


def _inspected(path: str, targets: Sequence[TargetId]) -> _Findings:
    """Ask about each vendor by itself, because `inspect` excuses a build's file for a vendor that it lacks wholly."""
    later_gpus = reached([target for target in targets if _is_for_later_gpus(target)])
    held: Sequence[TargetId] = ()
    faults: list[Note] = []
    remarks: list[Note] = []
    for vendor in vendors():
        own = of_vendor([*targets, *sorted(later_gpus)], vendor)
        if own:
            answer = inspect(InspectRequest((path,), runs_on=";".join(map(str, own)), from_build=True))
            held = answer.targets
            faults += answer.faults
            remarks += answer.remarks
    missed = [fault.subject for fault in faults if fault.code == "not-covered"]
    if SPIRV in _processors(targets) - _processors(held):  # It is no GPU, so `inspect` does not ask about it.
        missed.append(f"the GPUs that {SPIRV} is for")
    # That a later GPU gets only PTX is what was asked for, and needs no remark.
    unnamed = _processors(later_gpus) - _processors(targets)
    remarks = [remark for remark in remarks if remark.subject not in unnamed]
    return _Findings(held, missed, list(dict.fromkeys(faults)), list(dict.fromkeys(remarks)))


def _is_for_later_gpus(target: TargetId) -> bool:
    """Return whether this is PTX or an "f" form, which one asks for in order to reach more GPUs than its own."""
    return target.ptx or target.suffix == "f"


def _processors(targets: Iterable[TargetId]) -> set[str]:
    return {target.processor for target in targets}
