"""Turns the files that were found into the libraries that get a verdict, each with the reason why it is there."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from offloadarch.commands.doctor import kernel_files, loose_kernels, runtimes, variants
from offloadarch.commands.doctor.areas import Area
from offloadarch.commands.doctor.kpack_files import Archives, KpackFiles
from offloadarch.commands.doctor.libraries import KernelFiles, Library, Role
from offloadarch.commands.doctor.scanning import Scan
from offloadarch.commands.doctor.variants import Release
from offloadarch.commands.doctor.volumes import Volume
from offloadarch.core.catalog.model import VendorName, Version
from offloadarch.formats.hosts.loader import Dependency
from offloadarch.formats.model import Location
from offloadarch.judge.model import Unit

# Most files that a folder's programs need are not for the GPU, and Windows' own DLLs are not here to be found.
_GPU_LIBRARY = re.compile(r"(?:lib)?(?:cu(?!rl|ps|rses)|hip|roc(?!ks)|amd|miopen|[nr]ccl|nv|torch|ggml)", re.IGNORECASE)
# These come with the driver of the machine that the program will run on.
_DRIVERS_OWN = re.compile(r"libcuda\.|libnvidia-|nvcuda\.|nvml\.|amdhip64.*\.dll", re.IGNORECASE)


class _Sighting(NamedTuple):
    """A file, and why it is judged."""

    area: Area
    # For a library that the loader found, the path by which it did.
    path: str
    role: Role
    is_asked_about: bool = False
    # All that is loaded in the same process, if that is known.
    process: Sequence[Dependency] = ()
    is_from_loader: bool = False


class Inventory:
    """The libraries of areas that share one environment."""

    def __init__(self, areas: Sequence[Area], is_ignored: Callable[[Volume, str], bool]) -> None:
        self.libraries: list[Library] = []
        # Object files and static libraries that were only found. They are linked into programs, and never loaded.
        self.objects: list[Library] = []
        # PyTorch's release, for each family of variants that is installed with it.
        self.torches: dict[Location, Release] = {}
        self._is_ignored = is_ignored
        self._seen: set[tuple[Volume, str]] = set()
        self._claimed: set[tuple[Volume, str]] = set()
        self._archives = {area.volume: Archives(area.volume) for area in areas}
        self._hips = {id(area): runtimes.hip_files(area) for area in areas}
        self._missing: dict[str, Library] = {}
        sightings = [sighting for area in areas for sighting in self._sightings(area)]
        # A file is judged once, for the strongest of its reasons.
        for sighting in sorted(
            sightings, key=lambda each: (each.role != "named", not each.is_asked_about, not each.is_from_loader)
        ):
            self._add(sighting)
        self._claimed |= {(volume, path) for volume, archives in self._archives.items() for path in archives.claimed}
        for area in areas:
            self.libraries += loose_kernels.in_area(area, self._claim)
        self.libraries += self._missing.values()

    def _claim(self, volume: Volume, path: str) -> bool:
        """Return whether a file or folder still belongs to no library, and from now on count it as taken."""
        key = (volume, volume.files.real_path(path))
        is_free = key not in self._claimed
        self._claimed.add(key)
        return is_free

    def _sightings(self, area: Area) -> Iterator[_Sighting]:
        needed_names = {os.path.basename(name).lower() for scan in area.scans.values() for name in scan.needed}
        with_code = {name for path, scan in area.scans.items() if _has_kernels(scan) for name in _names(path, scan)}
        for path, scan in area.scans.items():
            process = area.volume.loader.dependencies(path) if _is_followed(area, scan) else []
            yield from self._needed_by(area, process)
            if area.is_named_file:
                yield _Sighting(area, path, "named", True, process)
            elif not scan.is_loose and not _only_wraps_another(scan, with_code):
                role: Role = "found" if needed_names.isdisjoint(_names(path, scan)) else "needed"
                yield _Sighting(area, path, role, False, process)

    def _needed_by(self, area: Area, process: Sequence[Dependency]) -> Iterator[_Sighting]:
        for dependency in process:
            if dependency.path is not None:
                yield _Sighting(area, dependency.path, "needed", area.is_named_file, process, is_from_loader=True)
            elif _is_worth_reporting(dependency, area) and not self._is_ignored(area.volume, dependency.name):
                why = f"{dependency.impostor} can't be read as a library" if dependency.impostor else "it is not found"
                unread = f"{os.path.basename(dependency.needed_by)} needs it, and {why}"
                missing = Library(Location(dependency.name), None, role="needed", unread=unread)
                self._missing.setdefault(dependency.name, missing)

    def _add(self, sighting: _Sighting) -> None:
        volume = sighting.area.volume
        scan = volume.scan(sighting.path)
        has_own_code = scan.units or scan.kpack_reference or scan.unread or scan.damage or scan.is_kpack_archive
        if not has_own_code and not (scan.linking and kernel_files.is_a_user(_names(sighting.path, scan))):
            return
        real_path = volume.files.real_path(sighting.path)
        shown_path = real_path if sighting.is_from_loader else sighting.path
        if (volume, real_path) in self._seen or self._is_ignored(volume, shown_path):
            return
        self._seen.add((volume, real_path))
        file = _file(sighting, scan, real_path, shown_path)
        libraries = list(self._by_vendor(file, sighting, scan, real_path))
        is_object = scan.units and not scan.linking and not sighting.is_asked_about
        (self.objects if is_object else self.libraries).extend(libraries or [file])
        torch = variants.torch_beside(volume.files, real_path) if file.variant_of else None
        if file.variant_of and torch:
            self.torches[file.variant_of] = torch

    def _by_vendor(self, file: Library, sighting: _Sighting, scan: Scan, real_path: str) -> Iterator[Library]:
        units: dict[VendorName, list[Unit]] = defaultdict(list)
        for unit in scan.units:
            units[unit.vendor].append(unit)
        if units["nvidia"]:
            library = loose_kernels.with_units(file, units["nvidia"])
            yield replace(library, runtime_major=runtimes.cuda_major(scan))
        data = self._data_files(sighting, scan, real_path)
        library = loose_kernels.with_units(file, units["amd"]) if units["amd"] else replace(file, vendor="amd")
        if scan.kpack_reference:
            kpack = KpackFiles(self._archives[sighting.area.volume], scan.kpack_reference, os.path.dirname(real_path))
            library = loose_kernels.with_code(library, kpack.units())
            data.insert(0, kpack)
        elif scan.is_kpack_archive:
            library = loose_kernels.with_code(library, loose_kernels.code_in_kpack(scan))
        if library.targets or library.units or data:
            library = replace(library, kernel_files=tuple(data), runtime_major=runtimes.hip_major(scan))
            yield self._with_its_hip(library, sighting, real_path)

    def _data_files(self, sighting: _Sighting, scan: Scan, real_path: str) -> list[KernelFiles]:
        if not scan.linking:
            return []
        volume = sighting.area.volume
        folder, real_folder = os.path.dirname(sighting.path) or os.curdir, os.path.dirname(real_path)
        # A library looks beside the path by which it was loaded. That is known only if the loader found it.
        folders = [folder] if sighting.is_from_loader else [folder, real_folder]
        names = [*_names(sighting.path, scan), os.path.basename(real_path)]
        found = kernel_files.of_library(volume.files, names, folders, volume.environment)
        if found is None:
            return []
        for own in found.own_folders():
            self._claim(volume, own)
        return [found]

    def _with_its_hip(self, library: Library, sighting: _Sighting, real_path: str) -> Library:
        files = sighting.area.volume.files
        loaded = next((each for each in sighting.process if each.path and runtimes.is_hip(each.name)), None)
        release: Version | None
        if loaded and loaded.path:
            release = runtimes.hip_release(files, loaded.path)
            if loaded.is_carried or sighting.area.image:
                return replace(library, has_own_hip=True, own_hip=release)
            return replace(library, local_hip=release)
        shipped = self._hips[id(sighting.area)]
        if not shipped:
            return library
        nearest = max(shipped, key=lambda path: len(os.path.commonpath([path, real_path])))
        return replace(library, has_own_hip=True, own_hip=runtimes.hip_release(files, nearest))


def _file(sighting: _Sighting, scan: Scan, real_path: str, shown_path: str) -> Library:
    """Describe a file, apart from its device code."""
    volume = sighting.area.volume
    package = volume.owners.of(real_path) or volume.package
    family = variants.family(sighting.path, sighting.area.root) if sighting.role == "found" and scan.linking else None
    return Library(
        location=volume.files.location(shown_path),
        vendor=None,
        role=sighting.role,
        is_asked_about=sighting.is_asked_about,
        package=package,
        homes=frozenset([package or volume.files.location(os.path.dirname(real_path))]),
        unread=f"it can't be read: {scan.damage}" if scan.damage else scan.unread,
        is_bundled=os.path.dirname(real_path).endswith(".libs"),
        variant_of=volume.files.location(family) if family else None,
        system=scan.linking.system if scan.linking else None,
        cpu=scan.linking.cpu if scan.linking else None,
        bundles=scan.bundles,
        is_in_image=sighting.area.image is not None,
    )


def _names(path: str, scan: Scan) -> list[str]:
    """Return the names by which another file may ask for this one."""
    soname = scan.linking.soname if scan.linking else None
    return [name.lower() for name in (soname, os.path.basename(path)) if name]


def _has_kernels(scan: Scan) -> bool:
    return any(unit.must_load for unit in scan.units)


def _only_wraps_another(scan: Scan, with_code: set[str]) -> bool:
    """Return whether a file holds just an empty stub, and gets its kernels from a library that is judged by itself."""
    is_a_stub = bool(scan.units) and not _has_kernels(scan) and not scan.unread
    return is_a_stub and not with_code.isdisjoint(map(str.lower, scan.needed))


def _is_followed(area: Area, scan: Scan) -> bool:
    """Return whether to ask the loader about a file.

    A library that was only found may rely on a program to have loaded what it needs. An archive is yet to be installed,
    and in an image every library is read anyway. Windows' own DLLs are not to be found.
    """
    if area.is_named_file:
        return True
    if not scan.linking or not scan.linking.is_program:
        return False
    if area.volume.is_image or scan.linking.system == "windows":
        return bool(scan.units) or any(map(_GPU_LIBRARY.match, scan.needed))
    return area.volume.is_disk


def _is_worth_reporting(missing: Dependency, area: Area) -> bool:
    if _DRIVERS_OWN.match(missing.name):
        return False
    is_for_linux = not missing.name.lower().endswith((".dll", ".drv", ".exe"))
    return (area.is_named_file and is_for_linux) or bool(_GPU_LIBRARY.match(missing.name))
