"""Asks the judge which libraries a named GPU gets nothing from. Removing their code could only lose something."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from offloadarch.core import loading
from offloadarch.core.target_id import TargetId, facts, of_vendor
from offloadarch.formats.filesystem import folders_above
from offloadarch.formats.kernel_data import KernelData
from offloadarch.formats.model import Location
from offloadarch.judge import loads
from offloadarch.judge.library import Library
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed


class Unserved:
    """The files and folders that stay whole."""

    def __init__(self, libraries: Iterable[Library], gpus: Sequence[TargetId]) -> None:
        self._reasons: dict[str, str] = {}
        by_location: dict[Location, list[Library]] = defaultdict(list)
        for library in libraries:
            by_location[library.location].append(library)
        for each_vendors in by_location.values():
            has_a_gpu = any(gpu.vendor == library.vendor for library in each_vendors for gpu in gpus)
            for library in each_vendors:
                its_gpus = of_vendor(gpus, library.vendor or "")
                without_code = [gpu for gpu in its_gpus if _loads_no_code(library, gpu)] if has_a_gpu else gpus
                self._add(library.files, without_code, "it")
                for data in library.kernel_data:
                    self._add(_places(library, data), without_code, "its library")
                    self._add(_places(library, data), [gpu for gpu in its_gpus if _lacks_data(data, gpu)], "it")

    def reason(self, location: Location) -> str | None:
        """Return why a file or a folder stays whole, or None if it need not."""
        place = _real(location)
        return next(filter(None, map(self._reasons.get, [place, *folders_above(place)])), None)

    def _add(self, locations: Iterable[Location], gpus: Sequence[TargetId], what: str) -> None:
        if gpus:
            reason = f"{listed(gpus)} would load nothing from {what}, so it stays whole"
            self._reasons.update(dict.fromkeys(map(_real, locations), reason))


def stand_ins(libraries: Sequence[Library], gpus: Sequence[TargetId]) -> Iterator[tuple[TargetId, Note]]:
    """Yield each processor that one of the GPUs has to pass for, with a note that says why.

    A GPU passes for another in a whole process, which then loads that one's code from every library.
    """
    for gpu in gpus:
        other = TargetId(processor=facts(gpu).passes_for or gpu.processor)
        its_libraries = (library for library in libraries if library.vendor == gpu.vendor and other not in gpus)
        if library := next((library for library in its_libraries if _gains(library, gpu, other)), None):
            reason = f"{library.location} works on {gpu} only if that passes for {other}, so {other}'s code stays too."
            yield other, Note("override", str(gpu), reason)


def _gains(library: Library, gpu: TargetId, other: TargetId) -> bool:
    """Return whether a library has something for the other processor where it has nothing for the GPU."""
    itself, as_other = loads.on_gpu(library, gpu), loads.on_gpu(library, other)
    gains_code = not as_other.loaded.keys().isdisjoint(itself.gaps)
    return gains_code or len(as_other.missing_data) < len(itself.missing_data)


def _loads_no_code(library: Library, gpu: TargetId) -> bool:
    return bool(library.code) and not any(loads.on_gpu(library, mode).loads for mode in loading.modes(gpu))


def _lacks_data(data: KernelData, gpu: TargetId) -> bool:
    return all(map(data.shortfall, loading.modes(gpu)))


def _places(library: Library, data: KernelData) -> list[Location]:
    assert library.listing is not None
    return list(map(library.listing.files.location, data.places()))


def _real(location: Location) -> str:
    return os.path.join(os.path.realpath(location.path), *location.members)
