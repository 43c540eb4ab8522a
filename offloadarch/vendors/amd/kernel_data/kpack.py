"""Finds a library's code in kpack archives, as kpack's own loader.cpp does."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from offloadarch.core import catalog
from offloadarch.core.target_id import TargetId, facts
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.kernel_data import KernelData, ReadRecords, Shortfall
from offloadarch.formats.model import BuiltFile, Bundle, Image, KpackReference, Location

_PLACEHOLDER = "@GFXARCH@"
_DISABLE, _ONLY_PATH, _FIRST_PATH = "ROCM_KPACK_DISABLE", "ROCM_KPACK_PATH", "ROCM_KPACK_PATH_PREFIX"


class _KpackTable:
    """What one archive holds."""

    def __init__(self, records: Sequence[BuiltFile]) -> None:
        is_archive = bool(records) and records[0].kind == "kpack"
        self.damage = "" if is_archive else (records[0].damage if records else "") or "it is not a kpack archive"
        self.targets: set[TargetId | None] = set()
        # The units of each library, by its name.
        self.units: dict[str, list[Bundle]] = defaultdict(list)
        for bundle in records[0].bundles if is_archive else ():
            self.targets.update(image.target for image in bundle.images)
            self.units[bundle.section.rpartition("#")[0] or bundle.section].append(bundle)


class KpackArchives:
    """The archives of one file system. Thousands of libraries may share one, so each is indexed once."""

    def __init__(self, files: FileSystem, read_records: ReadRecords) -> None:
        self.files = files
        self._read_records = read_records
        self._tables: dict[str, _KpackTable] = {}
        self._matches: dict[str, dict[str, bool]] = {}

    def at(self, path: str) -> _KpackTable:
        if path not in self._tables:
            self._tables[path] = _KpackTable(self._read_records(path))
        return self._tables[path]

    def matching(self, pattern: str) -> dict[str, bool]:
        """Return the files that a search path can stand for, each with whether the loader ever tries it."""
        if pattern not in self._matches:
            self._matches[pattern] = {
                path: tried for path, tried in self._expanded(pattern) if self.files.is_file(path)
            }
        return self._matches[pattern]

    def _expanded(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Yield each path, and whether the loader tries it. It tries none that is named for a family, as gfx110X."""
        before, placeholder, after = pattern.partition(_PLACEHOLDER)
        if not placeholder:
            yield pattern, True
            return
        folder, prefix = os.path.split(before)
        suffix = re.split(r"[/\\]", after)[0]
        for name in self.files.names(folder):
            if name.startswith(prefix + "gfx") and name.endswith(suffix):
                processor = name.removeprefix(prefix).removesuffix(suffix).partition(":")[0]
                yield os.path.join(folder, name) + after[len(suffix) :], processor in catalog.processors()


class KpackFiles(KernelData):
    noun = "kpack archives"

    def __init__(
        self, archives: KpackArchives, reference: KpackReference, folder: str, environment: Mapping[str, str]
    ) -> None:
        """`folder` is the one that the library really is in."""
        self._own_paths = [os.path.normpath(os.path.join(folder, path)) for path in reference.search_paths]
        super().__init__(archives.files, self._own_paths[0])
        self._archives = archives
        self._environment = environment
        self._name = reference.name
        patterns = [*self._listed(_ONLY_PATH), *self._listed(_FIRST_PATH), *self._own_paths]
        self._installed = {path: tried for each in patterns for path, tried in archives.matching(each).items()}

    def places(self) -> list[str]:
        return list(self._installed)

    def files(self) -> dict[Location, int]:
        return {self._files.location(path): self._files.size(path) for path in self._installed}

    def moved_code(self) -> list[Sequence[Image]]:
        units: dict[str, dict[str, Image]] = defaultdict(dict)
        for path in filter(self._installed.get, self._installed):
            for bundle in self._archives.at(path).units.get(self._name, ()):
                units[bundle.section].update((image.name, image) for image in bundle.images)
        return [list(images.values()) for images in units.values()]

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        if self._environment.get(_DISABLE, "")[:1] not in ("", "0"):
            return Shortfall(f"its code is in kpack archives, which {_DISABLE} turns off", fix=f"Unset {_DISABLE}.")
        own_paths = [pattern.replace(_PLACEHOLDER, str(each), 1) for pattern in self._own_paths for each in _forms(gpu)]
        without_variables = self._search(own_paths, gpu)
        variable = next((name for name in (_ONLY_PATH, _FIRST_PATH) if self._listed(name)), None)
        if variable is None:
            return without_variables
        paths = self._listed(variable) + (own_paths if variable == _FIRST_PATH else [])
        shortfall = self._search(paths, gpu)
        if shortfall is None:
            return None
        fix = None if without_variables else f"Unset {variable}."
        return shortfall._replace(reason=f"{variable} is set, and {shortfall.reason}", fix=fix)

    def _listed(self, variable: str) -> list[str]:
        return list(filter(None, self._environment.get(variable, "").split(os.pathsep)))

    def _search(self, paths: list[str], gpu: TargetId) -> Shortfall | None:
        """The first archive that has anything for the GPU decides, even if it lacks this library."""
        present = [path for path in paths if self._files.is_file(path)]
        for target, path in itertools.product(_forms(gpu), present):
            archive = self._archives.at(path)
            if target not in archive.targets:
                continue
            if any(image.target == target for each in archive.units.get(self._name, ()) for image in each.images):
                return None
            fix = f"Get a build of {os.path.basename(self._name)} for {gpu.processor}."
            return Shortfall(
                f"it was not built for {gpu.processor}: {self._files.location(path)} is there, and lacks it", fix=fix
            )
        for path in present:
            if self._archives.at(path).damage:
                return Shortfall(f"can't read {self._files.location(path)}: {self._archives.at(path).damage}")
        if present:
            return Shortfall(f"{self._files.location(present[0])} has no code for {gpu.processor}")
        plain = (path for path in paths if gpu.processor in path and ":" not in os.path.basename(path))
        where = self._files.location(next(plain, paths[0]))
        return Shortfall(f"the kpack archive with its code for {gpu.processor} is not installed ({where})")


def _forms(gpu: TargetId) -> list[TargetId]:
    """Return the IDs that the loader tries, the most specific first: the processor's, and then its generic's."""
    features = list(gpu.features.items())
    subsets = [dict(some) for size in range(len(features), -1, -1) for some in itertools.combinations(features, size)]
    processors = filter(None, [gpu.processor, facts(gpu).generic])
    return [TargetId(processor=processor, features=some) for processor in processors for some in subsets]
