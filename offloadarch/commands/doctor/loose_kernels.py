"""Kernels in files of their own that belong to no library: code objects, cubins, and folders of kernel data."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from offloadarch.commands.doctor.areas import Area
from offloadarch.commands.doctor.kernel_files import AotritonImages, TensileFiles
from offloadarch.commands.doctor.libraries import Code, KernelFiles, Library, Package
from offloadarch.commands.doctor.scanning import Scan
from offloadarch.commands.doctor.volumes import Volume
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.runtime import Entry
from offloadarch.judge import alternatives
from offloadarch.judge.model import Unit
from offloadarch.vendors.amd.kernel_data import aotriton, tensile

# Returns whether a path belongs to no library yet, and takes it.
Claim = Callable[[Volume, str], bool]


def with_units(library: Library, units: Sequence[Unit]) -> Library:
    """Return the library with these units, which are all for one vendor."""
    code, _ = alternatives.needs(unit for unit in units if unit.must_load)
    targets = {entry.target for each in code for entry in each}
    targets.update(target for unit in units if not unit.must_load for target in unit.targets)
    return replace(library, vendor=units[0].vendor, units=code, targets=tuple(sorted(targets)))


def with_code(library: Library, code: Counter[Code]) -> Library:
    return replace(library, units=code, targets=tuple(sorted({entry.target for each in code for entry in each})))


def code_in_kpack(scan: Scan) -> Counter[Code]:
    units = (frozenset(Entry(image.target) for image in bundle.images if image.target) for bundle in scan.bundles)
    return Counter(filter(None, units))


def in_area(area: Area, claim: Claim) -> Iterator[Library]:
    if area.is_named_file:
        return
    files = area.volume.files
    tensile_folders = _tensile_folders(area.kernel_data)
    data: dict[str, KernelFiles] = {folder: TensileFiles(files, folder) for folder in tensile_folders}
    data |= {folder: AotritonImages(files, folder) for folder in _aotriton_folders(area.kernel_data)}
    for folder, kernels in data.items():
        if claim(area.volume, folder):
            yield replace(_set_at(area, folder, area.volume.package), vendor="amd", kernel_files=(kernels,))
    inside_data = tuple(os.path.join(folder, "") for folder in tensile_folders)
    loose = [path for path, scan in area.scans.items() if scan.is_loose and not path.startswith(inside_data)]
    loose = [path for path in loose if claim(area.volume, path)]
    for path in loose:
        if area.scans[path].is_kpack_archive:
            yield with_code(
                replace(_set_at(area, path, area.volume.package), vendor="amd"), code_in_kpack(area.scans[path])
            )
    yield from _sets(area, loose)


def _tensile_folders(kernel_data: Sequence[str]) -> list[str]:
    folders = {os.path.dirname(path) for path in kernel_data if tensile.is_index(os.path.basename(path))}
    # Each processor may have a subfolder.
    return sorted({os.path.dirname(each) if os.path.basename(each).startswith("gfx") else each for each in folders})


def _aotriton_folders(kernel_data: Sequence[str]) -> list[str]:
    return sorted(
        {path.partition(aotriton.FOLDER)[0] + aotriton.FOLDER for path in kernel_data if aotriton.FOLDER in path}
    )


def _sets(area: Area, paths: Sequence[str]) -> Iterator[Library]:
    """Yield one library for all of a package's loose kernels or, without a package, for each folder's."""
    volume = area.volume
    units: dict[tuple[Package | str, VendorName], list[Unit]] = defaultdict(list)
    folders: dict[Package | str, set[str]] = defaultdict(set)
    for path in paths:
        package = volume.owners.of(volume.files.real_path(path)) or volume.package
        origin_location = volume.files.location(path)
        for unit in area.scans[path].units:
            folder = _folder_above_processor(path, unit, area.root)
            folders[package or folder].add(folder)
            units[package or folder, unit.vendor].append(
                unit._replace(origin=unit.origin._replace(location=origin_location))
            )
    for (key, _), some in units.items():
        top = os.path.commonpath(list(folders[key])) or os.curdir
        yield with_units(_set_at(area, top, key if isinstance(key, Package) else None), some)


def _folder_above_processor(path: str, unit: Unit, root: str) -> str:
    """Return kernels for kernels/gfx942/a.co, so that the file is judged together with kernels/gfx950/a.co."""
    folder = os.path.dirname(path)
    if not unit.code:
        return folder
    processor = unit.code[0].target.processor
    while len(folder) > len(root) and alternatives.path_without_processor(folder[len(root) :], processor):
        folder = os.path.dirname(folder)
    return folder


def _set_at(area: Area, path: str, package: Package | None) -> Library:
    files = area.volume.files
    real_path = files.real_path(path)
    homes = [package] if package else [files.location(real_path), files.location(os.path.dirname(real_path))]
    is_in_image = area.image is not None
    return Library(
        files.location(path), None, package=package, homes=frozenset(homes), is_loose=True, is_in_image=is_in_image
    )
