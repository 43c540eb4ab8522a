"""Checks, for a build, that what it has just built holds the targets of its list."""

import operator
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from offloadarch.commands.verify.options import VerifyRequest
from offloadarch.core.loading import modes
from offloadarch.core.rules import clash
from offloadarch.core.target_id import TargetId, of_vendor, read_targets
from offloadarch.judge import inspection, reading
from offloadarch.judge.library import Library
from offloadarch.judge.registered_kernels import missing_kernels
from offloadarch.selection.items import plain_ids
from offloadarch.support.errors import AnswerIsNo, OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

_MAX_FAULTS_OF_A_KIND = 5


class Verification(NamedTuple):
    notes: tuple[str, ...]
    error: OffloadArchError | None


def verify(request: VerifyRequest) -> Verification:
    if not request.files:
        raise failure("bad-option", "files", "there is no file to verify.", "Name one.")
    lists = {source: read_targets(names) for source, names in request.sources.items()}
    found = _inspect_together(request, {target.vendor for targets in lists.values() for target in targets})
    faults = [*list(_sources_with_other_lists(request, lists))[:_MAX_FAULTS_OF_A_KIND], *found.faults]
    faults = faults or list(_kernels_in_dispute(request.files))[:_MAX_FAULTS_OF_A_KIND]
    if not faults:
        return Verification(found.notes, None)
    return Verification(found.notes, AnswerIsNo(*faults) if found.is_complete else OffloadArchError(*faults))


def _inspect_together(request: VerifyRequest, vendors_of_sources: set[str]) -> inspection.Inspection:
    """Inspect the files as one, for the vendors that they have code for or were compiled for."""
    contents = reading.read(request.files, is_for_gpus=bool(request.covers))
    libraries = [library for each in contents for library in each.libraries]
    whole = plain_ids(f"{request.expect or ''} {request.covers or ''}")
    parts = [part for part in map(read_targets, request.parts) if _is_part_of(whole, part)]
    others = _without_parts(libraries, whole, parts, request.only_in_parts) if parts else libraries
    vendors_of_sources = vendors_of_sources - set(request.only_in_parts)
    if libraries and not others and request.target_file and not vendors_of_sources:
        return inspection.Inspection((), (), (), (), ())  # the plan says that it has no source for the whole list
    libraries = others or libraries
    vendors = vendors_of_sources | {library.vendor for library in libraries}

    def narrowed(text: str) -> list[TargetId]:
        return [target for target in plain_ids(text) if target.vendor in vendors] or plain_ids(text)

    expected = None if request.covers and request.expect is None else narrowed(request.expect or "")
    machines = [inspection.machine_for(narrowed(request.covers))] if request.covers else None
    if expected and parts:
        # Relocatable code is linked into one unit, which has the forms of the parts too.
        forms = {target for library in libraries for target in library.targets if any(target in part for part in parts)}
        expected = sorted({target for target in expected if not any(clash(target, form) for form in forms)} | forms)
    # They may link another vendor's code that was built elsewhere.
    wanted = {target.vendor for target in expected or ()}
    if any(library.vendor in wanted for library in libraries):
        libraries = [library for library in libraries if library.vendor in wanted or library.unread]
    return inspection.inspect([reading.Contents(listed(request.files), libraries)], expected, machines)


def _is_part_of(whole: Sequence[TargetId], part: Sequence[TargetId]) -> bool:
    """Return whether a narrower list is only for GPUs of the whole one, so that its code is there on purpose."""
    gpus = [mode for device in inspection.machine_for(whole).devices for mode in modes(device.target_id)]
    # A kernel that is built as "8.0+PTX" has its cubin too, even if the GPUs load only the PTX.
    needed = {code.processor for code in part if code in whole or any(code.loads_on(gpu) for gpu in gpus)}
    return all(code.processor in needed for code in part)


def _without_parts(
    libraries: Sequence[Library],
    whole: Sequence[TargetId],
    parts: Sequence[Sequence[TargetId]],
    only_in_parts: Sequence[str],
) -> list[Library]:
    """Return the libraries without the units that hold exactly one of the narrower lists."""
    kept = []
    for library in libraries:
        own_whole = frozenset(of_vendor(whole, library.vendor or ""))
        own_parts = [frozenset(of_vendor(part, library.vendor or "")) for part in parts]
        # With no source for the whole list, a link of relocatable code may have made any mix of the parts.
        allowed = own_whole.union(*own_parts) if library.vendor in only_in_parts else frozenset()
        units = tuple(
            unit
            for unit in library.units
            if not unit.targets <= allowed and (unit.targets == own_whole or unit.targets not in own_parts)
        )
        if library.unread or any(unit.must_load for unit in units):
            kept.append(library.but(units=units))
    return kept


def _sources_with_other_lists(request: VerifyRequest, lists: Mapping[str, list[TargetId]]) -> Iterator[Note]:
    """Yield a fault for each source whose object does not hold its list. With `covers`, it may hold more."""
    by_name = defaultdict(list)
    for source in lists:
        by_name[os.path.basename(source)].append(source)
    objects = [path for path in request.objects if PurePath(path).stem in by_name]
    for contents in reading.read(objects, is_for_gpus=False):
        source = _likeliest(by_name[PurePath(contents.path).stem], contents.path)
        if not contents.targets or contents.unread:
            continue  # it has no kernel, or the check of the whole file says what could not be read
        if not request.covers:
            yield from inspection.mismatch(source, contents.targets, lists[source])
            continue
        for fault in inspection.inspect([contents], machines=[inspection.machine_for(lists[source])]).faults:
            yield fault._replace(reason=f"in {source}, {fault.reason}")


def _likeliest(sources: Iterable[str], object_file: str) -> str:
    """Return the source that an object was compiled from. Its path repeats the end of the source's."""
    ending = PurePath(object_file).with_suffix("").parts[::-1]
    return max(sources, key=lambda source: sum(map(operator.eq, PurePath(source).parts[::-1], ending)))


def _kernels_in_dispute(files: Iterable[str]) -> Iterator[Note]:
    """Yield a fault for each kernel that the host pass and a device pass have made differently."""
    fix = "Its template arguments must be the same for every target: choose by the wave size at run time."
    for file in files:
        for kernel in missing_kernels(file):
            if kernel.instead:
                reason = f"the host launches {kernel.name}, but the code for {kernel.target} has only {kernel.instead}."
                yield Note("not-covered", str(kernel.target), reason, fix)
