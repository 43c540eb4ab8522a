"""Files of device code that can go as a whole, because a program opens them only on the GPU that they are named for."""

from collections.abc import Iterator, Sequence

from offloadarch.commands.slim import images
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.judge import alternatives
from offloadarch.judge.units import Holder


def among(files: Sequence[BuiltFile], rule: KeepRule) -> set[Location]:
    """Return which of some files with no host code are to be removed."""
    named = [file for file in files if _is_named_for_its_processor(file)]
    spare = {file.location: file for file in named if not _may_be_used(file, rule)}
    archives = {location for location, file in spare.items() if file.kind == "kpack"}  # its loader skips what is gone
    return archives | set(_alternatives([file for file in named if file.kind != "kpack"], spare))


def _alternatives(files: Sequence[BuiltFile], spare: dict[Location, BuiltFile]) -> Iterator[Location]:
    """Yield the spare files that have an alternative.

    If all of a group are spare, the smallest stays. It shows `doctor` that there is something which other GPUs lack.
    """
    code = {Holder(file.location, "bare"): list(map(images.code_of, file.bundles)) for file in files}
    for group in alternatives.groups(code):
        going = [origin.location for origin in group if origin.location in spare]
        if len(going) == len(group):
            going.remove(min(going, key=lambda location: spare[location].region.size))
        yield from going


def _is_named_for_its_processor(file: BuiltFile) -> bool:
    processors = {entry.target.processor for bundle in file.bundles for entry in images.code_of(bundle)}
    return len(processors) == 1 and alternatives.path_without_processor(str(file.location), min(processors)) is not None


def _may_be_used(file: BuiltFile, rule: KeepRule) -> bool:
    entries = (images.entry_of(image) for bundle in file.bundles for image in bundle.images if image.size)
    return any(entry is None or rule.may_use(entry.target) for entry in entries)
