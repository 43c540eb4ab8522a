"""Compares the kernels in built files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.instructions import InstructionCounter
from offloadarch.commands.compare.model import Pair, Question
from offloadarch.commands.compare.sides import Side, StoredImage, compare_sides
from offloadarch.core.target_id import TargetId
from offloadarch.formats import walk
from offloadarch.formats.hosts import bitcode
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import BuiltFile, Bundle, Image
from offloadarch.judge.units import unread_in
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress

# The images that a runtime chooses among, by target, each with the name of its file.
ImagesByTarget = dict[TargetId, list[tuple[str, Image]]]


class BuiltFiles:
    """The device code in some files. Only their headers are read until there is a question.

    Each bundle is compared within itself. The exception is files whose bundles hold one target each, such as bare code
    objects or two builds of one library: their kernels are matched by name across all such files.
    """

    def __init__(self, paths: Sequence[str], counter: InstructionCounter, progress: Progress) -> None:
        self._counter = counter
        self._progress = progress
        self._units: list[ImagesByTarget] = []
        across_files: ImagesByTarget = defaultdict(list)
        for file in _files(paths):
            units = [_unit(file, bundle) for bundle in _loadable_bundles(file)]
            if any(len(unit) > 1 for unit in map(_machine_code_in, units)):
                self._units += units
                continue
            for unit in units:
                for target, images in unit.items():
                    across_files[target] += images
        self._units.append(across_files)
        self.targets = {target for unit in self._units for target in unit}

    def answer(self, questions: Sequence[Question]) -> list[Pair]:
        """Return a pair for each question and each unit that holds its target."""
        units = [unit for unit in self._units if any(question.target in unit for question in questions)]
        found: list[Pair] = []
        for _, unit in zip(self._progress([str(number) for number in range(len(units))]), units, strict=True):
            found += self._answer_in(unit, questions)
        return found

    def _answer_in(self, unit: ImagesByTarget, questions: Sequence[Question]) -> Iterator[Pair]:
        wanted = []
        for target, replacements in questions:
            if target in unit:
                # If the unit has none of them, the first is taken, and lacks every kernel.
                wanted.append((target, next((each for each in replacements if each in unit), replacements[0])))
        needed = {target for pair in wanted for target in pair}
        # In the order of the file, which inside a compressed archive is much the fastest.
        in_order = [target for target in unit if target in needed] + sorted(needed - unit.keys())
        sides = {target: _side(target, unit.get(target, [])) for target in in_order}
        for target, instead in wanted:
            kernels = compare_sides(sides[target], sides[instead], self._counter)
            yield Pair(target, instead, tuple(kernels), sum(image.stored_size for _, image in unit[target]))


def _files(paths: Sequence[str]) -> Iterator[BuiltFile]:
    """Yield each file once, and refuse any that can't be read whole: what it hides could change a verdict."""
    seen = set()
    for path in paths:
        try:
            files = list(walk.read_path(path))
        except Unreadable as error:
            raise failure("bad-file", path, f"can't read {path}: {error}.") from None
        for file in files:
            if file.damage:
                raise failure("bad-file", file.location, f"can't read {file.location}: {file.damage}.")
            for what in unread_in(file):
                raise failure("unread", file.location, f"{file.location} {what}.")
            identity = (os.path.realpath(file.location.path), file.location.members, file.region.span)
            if identity not in seen:
                seen.add(identity)
                yield file


def _loadable_bundles(file: BuiltFile) -> list[Bundle]:
    """Return a file's bundles, without the objects that a device link has already made into another."""
    linked = [bundle for bundle in file.bundles if not bundle.is_link_input]
    return linked if file.is_linked and linked else list(file.bundles)


def _unit(file: BuiltFile, bundle: Bundle) -> ImagesByTarget:
    unit: ImagesByTarget = defaultdict(list)
    for image in bundle.images:
        if image.target and image.size:
            unit[image.target].append((str(file.location), image))
    return unit


def _machine_code_in(unit: ImagesByTarget) -> list[TargetId]:
    return [target for target in unit if pairs.is_machine_code(target)]


def _side(target: TargetId, images: Sequence[tuple[str, Image]]) -> Side:
    return Side(target, [StoredImage(place, partial(_machine_code, place, image)) for place, image in images])


def _machine_code(place: str, image: Image) -> bytes:
    data = image.read()
    if data.startswith(bitcode.MAGIC):
        reason = f"the code for {image.target} in {place} is not linked, so it has no instructions yet."
        raise failure("unlinked", place, reason, "Compare the linked file, or the build folder with {}.", "build_dir")
    return data
