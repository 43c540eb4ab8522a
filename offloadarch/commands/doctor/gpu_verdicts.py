"""All the verdicts for one GPU of one machine, with what to do about them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import fixes
from offloadarch.commands.doctor.installation import Installation, worst_first
from offloadarch.commands.doctor.verdicts import LibraryVerdict, VerdictWord, oldest_that_serves
from offloadarch.core import loading
from offloadarch.core.advice import Trouble, advice
from offloadarch.core.machines.model import Device, Machine
from offloadarch.core.vendor import Version
from offloadarch.judge.library import Library
from offloadarch.support.notes import Note


class GpuVerdict(NamedTuple):
    machine: Machine
    device: Device
    # The worst first.
    libraries: Sequence[LibraryVerdict] = ()
    # What is wrong whatever the library.
    problems: Sequence[Note] = ()
    fixes: Sequence[str] = ()
    notes: Sequence[Note] = ()

    @property
    def word(self) -> VerdictWord:
        if self.problems:
            return "fails"
        return self.libraries[0].word if self.libraries else "unknown"

    @property
    def worst_reason(self) -> str:
        if self.problems:
            return self.problems[0].reason.removesuffix(".")
        if not self.libraries:
            return "there is no code for its vendor"
        return f"{self.libraries[0].library.name}: {self.libraries[0].reason}"

    @property
    def needs(self) -> Version:
        return oldest_that_serves(self.libraries)


def of_machine(machine: Machine, installations: Sequence[Installation]) -> Iterator[GpuVerdict]:
    """Yield a verdict for each kind of GPU that a machine has."""
    usable = [each for each in installations if not _is_for_another_cpu(each, machine)]
    kinds: dict[object, Device] = {}
    for device in machine.devices:
        kinds.setdefault((device.target_id, device.real), device)
    for device in kinds.values():
        parts = [_in_installation(machine, device, each) for each in usable]
        yield GpuVerdict(
            machine,
            device,
            libraries=worst_first(verdict for part in parts for verdict in part.libraries),
            problems=list(dict.fromkeys(problem for part in parts for problem in part.problems)),
            fixes=list(dict.fromkeys(fix for part in parts for fix in part.fixes if fix)),
            notes=[note for part in parts for note in part.notes],
        )


def in_container(machine: Machine, environment: Mapping[str, str]) -> Machine:
    """Return the machine as a container sees it, whose environment variables take the place of the shell's."""
    devices = tuple(advice(each.target_id.vendor).in_container(each, environment) for each in machine.devices)
    for target in {device.target_id for device in devices}:
        switches = frozenset(name for name in loading.rule(target).switches if environment.get(name) == "1")
        machine = machine.with_runtime(target.vendor, machine.runtime(target.vendor)._replace(switches=switches))
    return machine._replace(devices=devices)


def _is_for_another_cpu(installation: Installation, machine: Machine) -> bool:
    """Return whether the machine would pull another image of the same index."""
    image = installation.image
    return image is not None and machine.cpu != image.cpu and machine.cpu in image.all_cpus


def _in_installation(machine: Machine, device: Device, installation: Installation) -> GpuVerdict:
    vendor, image = advice(device.target_id.vendor), installation.image
    troubles = []
    if image:
        index = machine.devices.index(device)
        machine = in_container(machine, image.environment)
        device = machine.devices[index]
        troubles.append(vendor.starting(device, machine, image.environment))
    found, unused = installation.verdicts(device.target_id, machine)
    found = _with_images_own_driver(found, machine, device, installation)
    if installation.has_code_for(device.target_id):
        troubles += [vendor.trouble(device, os.environ), _refusals(found)]
    problems = [problem for each in troubles for problem in each.problems]
    offered = [*(problem.fix for problem in problems), *fixes.for_gpu(found, device, machine, installation)]
    notes = [
        *(doubt for each in troubles for doubt in each.doubts),
        *_notes_naming_files(found, device),
        *_left_out(unused),
    ]
    return GpuVerdict(machine, device, found, problems, offered, notes)


def _with_images_own_driver(
    found: list[LibraryVerdict], machine: Machine, device: Device, installation: Installation
) -> list[LibraryVerdict]:
    """An image may bring a newer driver, which works on only some machines. What needs it is then unknown."""
    image, gpu = installation.image, device.target_id
    newer = image and advice(gpu.vendor).newer_driver(device, machine, image.environment, image.files.names)
    if not newer:
        return found
    release, condition = newer
    updated = machine.with_runtime(gpu.vendor, machine.runtime(gpu.vendor)._replace(release=release))
    helped = {each.library for each in installation.verdicts(gpu, updated)[0] if each.word != "fails"}
    return worst_first(
        each._replace(word="unknown", cause="", reason=f"{each.reason}, but {condition}", needs=())
        if each.cause == "driver" and each.library in helped
        else each
        for each in found
    )


def _refusals(found: Sequence[LibraryVerdict]) -> Trouble:
    """A runtime that does not list the GPU is a problem if its release is known, and else a doubt."""
    refusals = [(each.answer.refusal, each.answer.runtime.release) for each in found if each.answer.refusal]
    return Trouble(
        tuple(note for note, known in refusals if known), tuple(note for note, known in refusals if not known)
    )


def _notes_naming_files(found: Sequence[LibraryVerdict], device: Device) -> Iterator[Note]:
    names: dict[Note, list[str]] = defaultdict(list)
    for verdict in filter(lambda each: each.is_usable, found):
        answer = verdict.answer
        # The release that the verdict needs says all that a caveat would, unless the vendor has more to say.
        is_open = not answer.runtime.release and advice(device.target_id.vendor).repeats_caveats
        notes = [note for note in answer.notes if is_open or note.code == "ambiguous"]
        notes += (Note("caveat", str(device.target_id), f"{each.reason}.") for each in answer.shortfalls)
        for note in notes:
            names[note].append(verdict.library.name)
    return (note._replace(reason=f"in {fixes.some_of(files)}: {note.reason}") for note, files in names.items())


def _left_out(unused: Sequence[Library]) -> list[Note]:
    if not unused:
        return []
    names = fixes.some_of([library.name for library in unused])
    reason = f"by a rule of thumb, left out {names}: builds for another kind of machine, beside some for this kind."
    return [Note("left-out", str(unused[0].location), reason)]
