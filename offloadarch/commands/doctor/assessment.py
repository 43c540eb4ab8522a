"""All the verdicts for one GPU of one machine, with what to do about them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import company, fixes
from offloadarch.commands.doctor.libraries import Library
from offloadarch.commands.doctor.machine import Gpu, Machine, in_container, trouble
from offloadarch.commands.doctor.survey import Installation
from offloadarch.commands.doctor.verdicts import Ruling, Verdict
from offloadarch.core.catalog.model import Version
from offloadarch.support.notes import Note


class Assessment(NamedTuple):
    machine: Machine
    gpu: Gpu
    # The worst first.
    rulings: Sequence[Ruling] = ()
    # What is wrong whatever the library.
    problems: Sequence[Note] = ()
    fixes: Sequence[str] = ()
    notes: Sequence[Note] = ()

    @property
    def verdict(self) -> Verdict:
        if self.problems:
            return "fails"
        return self.rulings[0].verdict if self.rulings else "unknown"

    @property
    def needs(self) -> Version:
        """The oldest driver or HIP release that serves all the libraries."""
        return max((ruling.needs for ruling in self.rulings), default=())


def of_machine(machine: Machine, installations: Sequence[Installation]) -> Iterator[Assessment]:
    """Yield an assessment for each of a machine's GPUs."""
    usable = [each for each in installations if not _is_for_another_cpu(each, machine)]
    for index, gpu in enumerate(machine.gpus):
        parts = [_in_installation(machine, index, each) for each in usable]
        yield Assessment(
            machine,
            gpu,
            rulings=company.worst_first(ruling for part in parts for ruling in part.rulings),
            problems=list(dict.fromkeys(problem for part in parts for problem in part.problems)),
            fixes=list(dict.fromkeys(fix for part in parts for fix in part.fixes if fix)),
            notes=[note for part in parts for note in part.notes],
        )


def _is_for_another_cpu(installation: Installation, machine: Machine) -> bool:
    """Return whether the machine would pull another image of the same index."""
    image = installation.image
    return image is not None and machine.cpu != image.cpu and machine.cpu in image.all_cpus


def _in_installation(machine: Machine, index: int, installation: Installation) -> Assessment:
    if installation.image:
        machine = in_container(machine, installation.image.volume.environment)
    gpu, libraries = machine.gpus[index], installation.company
    rulings, unused = libraries.judge(gpu.target, machine)
    problems, doubts = trouble(gpu, libraries.hip_releases(machine)) if libraries.has_code_for(gpu.target) else ([], [])
    advice = [*(problem.fix for problem in problems), *fixes.for_gpu(rulings, gpu, machine, libraries)]
    notes = [*doubts, *_notes_naming_files(rulings), *_note_on_unused(unused)]
    return Assessment(machine, gpu, rulings, problems, advice, notes)


def _notes_naming_files(rulings: Sequence[Ruling]) -> Iterator[Note]:
    names: dict[Note, list[str]] = defaultdict(list)
    for ruling in rulings:
        for note in ruling.notes:
            names[note].append(ruling.library.name)
    return (note._replace(reason=f"in {fixes.some_of(files)}: {note.reason}") for note, files in names.items())


def _note_on_unused(unused: Sequence[Library]) -> list[Note]:
    if not unused:
        return []
    names = fixes.some_of([library.name for library in unused])
    reason = f"by a rule of thumb, left out {names}: builds for another kind of machine, beside some for this kind."
    return [Note("left-out", str(unused[0].location), reason)]
