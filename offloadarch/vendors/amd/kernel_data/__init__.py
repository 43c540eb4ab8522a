"""The kernels that ROCm's libraries keep in other files, found in the places where each library looks for them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.kernel_data import KernelData, ReadRecords
from offloadarch.formats.model import BuiltFile
from offloadarch.vendors.amd.kernel_data import aotriton, kpack, miopen, tensile, tensile_names

# auditwheel adds a hash to the name of a library that it copies into a wheel.
_LIBRARY = re.compile(
    r"(?:lib)?(rocblas|hipblaslt|hipsparselt|aotriton|miopen)(?:_v[0-9])?(?:-[0-9a-f]{8})?\.(?:so|dll)((?:\.[0-9]+)*)"
)
_DATA = re.compile(r"/library/(?:gfx[^/]*/)?(?:TensileLibrary|Kernels\.so-000)[^/]*\Z|aotriton\.images/|miopen/db/gfx")


class RocmKernelData:
    def __init__(self, files: FileSystem, read_records: ReadRecords) -> None:
        self._files = files
        self._archives = kpack.KpackArchives(files, read_records)

    @staticmethod
    def is_data(path: str) -> bool:
        return bool(_DATA.search(path)) or tensile_names.is_index(path.rpartition("/")[2])

    @staticmethod
    def is_read(path: str) -> bool:
        return tensile_names.is_lazy_index(path.rpartition("/")[2])

    def of_library(
        self,
        file: BuiltFile,
        real_path: str,
        names: Sequence[str],
        folders: Sequence[str],
        environment: Mapping[str, str],
    ) -> list[KernelData]:
        found: list[KernelData] = []
        if file.kpack_reference:
            found.append(
                kpack.KpackFiles(self._archives, file.kpack_reference, os.path.dirname(real_path), environment)
            )
        matches = [match for match in map(_LIBRARY.fullmatch, names) if match]
        if not matches or not file.linking:
            return found
        kind = matches[0][1]
        version = max(tuple(map(int, re.findall("[0-9]+", match[2]))) for match in matches)
        if kind == "aotriton":
            found.append(aotriton.of_library(self._files, folders, version))
        elif kind == "miopen":
            found.append(miopen.of_library(self._files, folders, environment))
        else:
            found.append(tensile.of_library(self._files, folders, environment, kind, version))
        return found

    def among(self, paths: Sequence[str]) -> Iterator[KernelData]:
        found: dict[str, type[KernelData]] = {}
        for path in paths:
            folder = os.path.dirname(path)
            if aotriton.FOLDER in path:
                found[path.partition(aotriton.FOLDER)[0] + aotriton.FOLDER] = aotriton.AotritonImages
            elif tensile_names.is_own_file(os.path.basename(path)):
                # Each processor may have a subfolder.
                is_subfolder = os.path.basename(folder).startswith("gfx")
                found[os.path.dirname(folder) if is_subfolder else folder] = tensile.TensileFiles
            else:
                found[folder] = miopen.MiopenDatabases
        return (kind(self._files, folder) for folder, kind in found.items())


PART = RocmKernelData
