"""`run --verify`: checks that what a command built loads on every GPU of the list, and says why if it does not."""

import os
from collections.abc import Callable, Iterable, Sequence

from offloadarch.commands.run.causes import Finished, likely_cause
from offloadarch.core.steering import lost_gpus, reached
from offloadarch.core.target_id import TargetId, facts
from offloadarch.judge import inspection, reading
from offloadarch.support.errors import AnswerIsNo, OffloadArchError
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed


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
    targets = build.targets
    later_gpus = reached([target for target in targets if _is_for_later_gpus(target)])
    found = inspection.inspect(reading.read([path]), machines=[inspection.machine_for([*targets, *later_gpus])])
    if any(fault.code == "no-device-code" for fault in found.faults):
        fix = "Check that the project's GPU code is switched on, and that this is the file that has it."
        raise AnswerIsNo(Note("no-device-code", path, f"{path} holds no device code.", fix))
    missed = [fault.subject for fault in found.faults if fault.code == "not-covered"]
    # Portable code is no GPU, so the judge was not asked about it.
    missed += (f"the GPUs that {it} is for" for it in targets if facts(it).is_portable and it not in found.targets)
    if missed:
        reason = _does_not_load(path, found.targets, missed, targets)
        raise AnswerIsNo(Note("not-covered", path, reason, likely_cause(path, found.targets, build)))
    if found.faults:
        raise AnswerIsNo(*found.faults)
    # That a later GPU gets only PTX is what was asked for, and needs no remark.
    unnamed = _processors(later_gpus) - _processors(targets)
    return [
        *(note for note in found.remarks if note.subject not in unnamed),
        *_other_code(path, found.targets, targets),
    ]


def _does_not_load(path: str, held: Sequence[TargetId], missed: Sequence[str], targets: Sequence[TargetId]) -> str:
    start = f"{path} holds {listed(held) or 'no code'}"
    if any(str(target) in missed for target in held):
        return f"{start}, but a part of it does not load on {listed(missed)}."
    lacking = [target for target in targets if _is_for_later_gpus(target) and target not in held]
    if lacking and _processors(targets).isdisjoint(missed):
        return f"{start} but no {listed(lacking)}, and so does not load on {listed(missed)}."
    return f"{start}, and does not load on {listed(missed)}."


def _other_code(path: str, held: Sequence[TargetId], targets: Sequence[TargetId]) -> list[Note]:
    """Return a note if a path that passes lacks some of the list's own targets."""
    absent = [target for target in targets if target not in held]
    if not absent:
        return []
    strangers = [target for target in held if target not in targets]
    difference = f"{listed(strangers)}, not {listed(absent)}" if strangers else f"no {listed(absent)}"
    reason = f"{path} loads on every GPU of the list, but it holds {difference}."
    checked = {device.processor for device in inspection.machine_for(targets).devices}
    lost = [gpu for gpu in lost_gpus(targets, held) if gpu.processor not in checked]
    if lost:
        reason += f" Unlike the list, it does not load on {listed(lost)}."
    return [Note("unexpected-list", path, reason)]


def _is_for_later_gpus(target: TargetId) -> bool:
    """Return whether this is PTX or an "f" form, which one asks for in order to reach more GPUs than its own."""
    return target.ptx or target.suffix == "f"


def _processors(targets: Iterable[TargetId]) -> set[str]:
    return {target.processor for target in targets}
