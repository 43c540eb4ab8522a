"""What the kinds of kernel data share: each is a folder whose files are named for processors."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from offloadarch.core.target_id import TargetId, facts
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.kernel_data import KernelData
from offloadarch.formats.model import Location
from offloadarch.support.wording import listed

_MAX_DEPTH = 5


class KernelFolder(KernelData):
    def files(self) -> dict[Location, int]:
        return {self._location(name): size for name, size in self._sizes.items()}

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """The size of each of its files, by the path from the folder."""
        return {name: self._files.size(os.path.join(self.path, name)) for name in self._names_in("", _MAX_DEPTH)}

    def _names_in(self, folder: str, depth: int) -> Iterator[str]:
        for name in filter(self._is_own, self._files.names(os.path.join(self.path, folder)) if depth else ()):
            if self._files.is_file(os.path.join(self.path, folder, name)):
                yield folder + name
            else:
                yield from self._names_in(f"{folder}{name}/", depth - 1)

    def _is_own(self, name: str) -> bool:
        """Return whether a file or subfolder of this name belongs to the data."""
        return True

    def _location(self, name: str) -> Location:
        return self._files.location(os.path.join(self.path, name))

    def _has_none_for(self, processor: str, others: Iterable[str]) -> str:
        processors = sorted(TargetId(processor=name) for name in set(others))
        held = f"only for {listed(processors)}" if processors else "none at all"
        return f"{self.location} has no {self.noun} for {processor} ({held})"


def first_folder(files: FileSystem, bases: Sequence[str], relative: Sequence[str]) -> str:
    """Return the first of these folders that exists or, if none does, the last one under the first base."""
    candidates = (os.path.join(base, folder) for base in bases for folder in relative)
    path = next(filter(files.is_folder, candidates), os.path.join(bases[0], relative[-1]))
    # After a link, `..` leads somewhere else than it seems to.
    return os.path.normpath(path) if files.real_path(os.path.normpath(path)) == files.real_path(path) else path


def names_used_by(gpus: Collection[TargetId]) -> set[str]:
    """Return the processors whose files some GPUs may open. A chip's first silicon falls back on the later one's."""
    names = (
        name for gpu in gpus for name in (gpu.processor, gpu.processor.removesuffix("-strict"), facts(gpu).generic)
    )
    return set(filter(None, names))
