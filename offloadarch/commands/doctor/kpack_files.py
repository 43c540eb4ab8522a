"""Finds a library's code in kpack archives, as kpack's own loader.cpp does."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from offloadarch.commands.doctor.libraries import Code, KernelFiles, Shortfall
from offloadarch.commands.doctor.volumes import Volume
from offloadarch.core import catalog
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId, facts
from offloadarch.formats.model import KpackReference

_PLACEHOLDER = "@GFXARCH@"
_DISABLE, _ONLY_PATH, _FIRST_PATH = "ROCM_KPACK_DISABLE", "ROCM_KPACK_PATH", "ROCM_KPACK_PATH_PREFIX"


class Archive:
    """One archive's table: for each library's name, the targets of each of its units."""

    def __init__(self, volume: Volume, path: str) -> None:
        scan = volume.scan(path)
        self.damage = scan.damage or ("" if scan.is_kpack_archive else "it is not a kpack archive")
        self.targets: set[TargetId] = set()
        self.units: dict[str, dict[str, set[TargetId]]] = defaultdict(dict)
        for bundle in scan.bundles if scan.is_kpack_archive else ():
            targets = {image.target for image in bundle.images if image.target}
            self.targets |= targets
            self.units[bundle.section.rpartition("#")[0] or bundle.section][bundle.section] = targets


class Archives:
    """The archives of one volume. Thousands of libraries may share one, so each is indexed once."""

    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self._by_path: dict[str, Archive] = {}
        self._matches: dict[str, list[str]] = {}
        # The real path of each archive that is named for some library.
        self.claimed: set[str] = set()

    def at(self, path: str) -> Archive:
        if path not in self._by_path:
            self._by_path[path] = Archive(self.volume, path)
        return self._by_path[path]

    def matching(self, pattern: str) -> list[str]:
        """Return the files that a search path can stand for, whatever the GPU."""
        if pattern not in self._matches:
            files = self.volume.files
            found = {path: is_tried for path, is_tried in self._expanded(pattern) if files.is_file(path)}
            self._matches[pattern] = [path for path, is_tried in found.items() if is_tried]
            self.claimed.update(map(files.real_path, found))
        return self._matches[pattern]

    def _expanded(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Yield each path with whether the loader ever tries it, which it does not for a family such as gfx110X."""
        before, placeholder, after = pattern.partition(_PLACEHOLDER)
        if not placeholder:
            yield pattern, True
            return
        folder, prefix = os.path.split(before)
        suffix = re.split(r"[/\\]", after)[0]
        for name in self.volume.files.names(folder):
            if name.startswith(prefix + "gfx") and name.endswith(suffix):
                processor = name.removeprefix(prefix).removesuffix(suffix).partition(":")[0]
                yield os.path.join(folder, name) + after[len(suffix) :], processor in catalog.processors()


class KpackFiles(KernelFiles):
    project = None
    noun = "kpack archives"

    def __init__(self, archives: Archives, reference: KpackReference, folder: str) -> None:
        """`folder` is the one that the library really is in."""
        self._archives = archives
        self._files = archives.volume.files
        self._environment = archives.volume.environment
        self._name = reference.name
        self._own_paths = [os.path.normpath(os.path.join(folder, path)) for path in reference.search_paths]

    def units(self) -> Counter[Code]:
        """Count the library's units, by what all the installed archives hold for each."""
        targets: dict[str, set[TargetId]] = defaultdict(set)
        for pattern in [*self._listed(_ONLY_PATH), *self._listed(_FIRST_PATH), *self._own_paths]:
            for path in self._archives.matching(pattern):
                for key, held in self._archives.at(path).units.get(self._name, {}).items():
                    targets[key] |= held
        return Counter(frozenset(map(Entry, held)) for held in targets.values() if held)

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
            if any(target in held for held in archive.units.get(self._name, {}).values()):
                return None
            fix = f"Get a build of {os.path.basename(self._name)} for {gpu.processor}."
            return Shortfall(
                f"it was not built for {gpu.processor}: {self._shown(path)} is there, and lacks it", fix=fix
            )
        for path in present:
            if self._archives.at(path).damage:
                return Shortfall(f"can't read {self._shown(path)}: {self._archives.at(path).damage}")
        if present:
            return Shortfall(f"{self._shown(present[0])} has no code for {gpu.processor}")
        plain = (path for path in paths if gpu.processor in path and ":" not in os.path.basename(path))
        where = self._shown(next(plain, paths[0]))
        return Shortfall(f"the kpack archive with its code for {gpu.processor} is not installed ({where})")

    def _shown(self, path: str) -> str:
        return str(self._files.location(path))


def _forms(gpu: TargetId) -> list[TargetId]:
    """Return the IDs that the loader tries, the most specific first: the processor's, and then its generic's."""
    features = list(gpu.features.items())
    subsets = [dict(some) for size in range(len(features), -1, -1) for some in itertools.combinations(features, size)]
    processors = filter(None, [gpu.processor, facts(gpu).generic])
    return [TargetId(processor=processor, features=some) for processor in processors for some in subsets]
