"""Picks the files of kernel data that only other GPUs use: Tensile's, AOTriton's and MIOpen's."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.commands.slim.plan import SlimInput, SlimPlan
from offloadarch.core.target_id import TargetId
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import Location
from offloadarch.vendors.amd.kernel_data import aotriton, kernel_data
from offloadarch.vendors.amd.kernel_data import tensile_names as tensile

_PROCESSOR = re.compile(r"gfx[0-9]+(?:-[0-9]+)?-generic|gfx[0-9]{1,3}[0-9a-f](?![0-9a-z])")
# The other files beside them are models, and MIOpen uses one processor's model on others too.
_MIOPEN_DATABASE = re.compile(r".*\.(?:db|fdb|kdb)(?:\.txt|\.bz2)?")


def plan(inputs: Sequence[SlimInput], ignored: Collection[Location], rule: KeepRule, into: SlimPlan) -> set[Location]:
    """Add the removal of spare files to a plan. Return all the inputs that are kernel data, whether they go or stay."""
    sorter = _Sorter(ignored, rule, into)
    folders: dict[str, list[SlimInput]] = defaultdict(list)
    for file in inputs:
        if tensile.is_own_file(file.location.name):
            folders[os.path.dirname(str(file.location))].append(file)
        else:
            sorter.other_file(file)
    for files in folders.values():
        if any(tensile.is_index(file.location.name) for file in files):
            sorter.tensile_folder(files)
    return sorter.kernel_data


class _Sorter:
    def __init__(self, ignored: Collection[Location], rule: KeepRule, plan: SlimPlan) -> None:
        self._ignored = ignored
        self._rule = rule
        self._plan = plan
        self._gpus_by_processor: dict[str, set[TargetId]] = {}
        self.kernel_data: set[Location] = set()

    def tensile_folder(self, files: Sequence[SlimInput]) -> None:
        """A file goes if it is named for another processor or only other processors' indexes name it."""
        indexes = [file for file in files if tensile.is_index(file.location.name)]
        needed: set[str] = set()
        named_by_others: set[str] = set()
        for index in indexes:
            processor = _processor_in(index.location.name)
            names = needed if processor is None or self._may_use(processor) else named_by_others
            names.update(self._named_by(index))
        # The indexes go last, so that after an interruption they still say which files were theirs.
        for file in sorted(files, key=lambda file: tensile.is_index(file.location.name)):
            name = file.location.name
            processor = _processor_in(name)
            if name in needed:
                self._keep(file, [processor] if processor else [])
            elif processor:
                self._keep_if_used(file, [processor])
            elif name in named_by_others and not file.is_named:
                self._remove(file)
            elif not name.endswith("co"):  # code for several processors is slimmed as any bundle is
                self._keep(file, [])

    def other_file(self, file: SlimInput) -> None:
        kind, place, name = kernel_data.home(str(file.location)) or ("", "", "")
        if kind == "miopen" and _MIOPEN_DATABASE.fullmatch(file.location.name):
            self._keep_if_used(file, [name], is_code=False)
        elif kind == "aotriton":
            processors = aotriton.processors_in(f"amd-{name}")
            if processors:
                self._keep_if_used(file, processors)
            else:
                self._keep(file, [])
                self._plan.leave(Location(f"{place}/amd-{name}"), file.size, "it is not known which GPUs it is for")

    def _named_by(self, index: SlimInput) -> list[str]:
        name = index.location.name
        processor = tensile.index_processor(name)
        if processor is None or not tensile.is_lazy_index(name):
            return []
        try:
            with index.open() as region:
                parts = tensile.parts(region.read_table("the index"), name)
        except Unreadable as error:
            self._plan.damage[index.location] = str(error)
            return []
        return [file for part in parts for file in tensile.files_of_part(part, processor)]

    def _may_use(self, processor: str) -> bool:
        return bool(self._gpus_for(processor)) or (
            processor.endswith("-generic") and self._rule.may_use(TargetId(processor=processor))
        )

    def _gpus_for(self, processor: str) -> set[TargetId]:
        if processor not in self._gpus_by_processor:
            # A chip's first silicon, such as gfx1250-strict, falls back on the files of the later one.
            early = {gpu for gpu in self._rule.gpus if gpu.processor.removesuffix("-strict") == processor}
            self._gpus_by_processor[processor] = early | self._rule.fitted_by(TargetId(processor=processor))
        return self._gpus_by_processor[processor]

    def _keep_if_used(self, file: SlimInput, processors: Sequence[str], is_code: bool = True) -> None:
        if any(map(self._may_use, processors)):
            self._keep(file, processors if is_code else [])
        else:
            self._remove(file)

    def _keep(self, file: SlimInput, serves: Iterable[str]) -> None:
        self.kernel_data.add(file.location)
        if file.location not in self._ignored:
            self._plan.with_code.add(file.location)
            self._plan.served.update(*map(self._gpus_for, serves))

    def _remove(self, file: SlimInput) -> None:
        self._keep(file, [])
        if file.location not in self._ignored:
            self._plan.removals.append(file.location)


def _processor_in(name: str) -> str | None:
    """Return the processor in a file's name, if it has exactly one."""
    found = set(_PROCESSOR.findall(name))
    return found.pop() if len(found) == 1 else None
