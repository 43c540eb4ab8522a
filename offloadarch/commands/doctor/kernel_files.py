"""Finds the kernels that ROCm's libraries keep as data files, in the places where each library looks for them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor.libraries import KernelFiles, Shortfall
from offloadarch.core.catalog.model import Version
from offloadarch.core.target_id import TargetId
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.io.limits import Unreadable
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.kernel_data import aotriton, tensile

# auditwheel adds a hash to the name of a library that it copies into a wheel.
_LIBRARY = re.compile(
    r"(?:lib)?(rocblas|hipblaslt|hipsparselt|aotriton|miopen)(?:_v[0-9])?(?:-[0-9a-f]{8})?\.(?:so|dll)((?:\.[0-9]+)*)"
)


class _TensileUser(NamedTuple):
    project: str
    variable: str
    # From the library's own folder. It takes the first that exists, and `installed` is where it should be.
    folders: tuple[str, ...]
    installed: str
    # Whether it also looks for a processor's own subfolder in the folder that the variable names.
    descends_from_variable: bool = False


# From each project's tensile_host.cpp, and hipBLASLt's rocblaslt_auxiliary.cpp.
_TENSILE_USERS = {
    "rocblas": _TensileUser(
        "rocBLAS",
        "ROCBLAS_TENSILE_LIBPATH",
        ("../../Tensile/library", "library", "../rocblas/library", "../Tensile/library"),
        "rocblas/library",
        descends_from_variable=True,
    ),
    "hipblaslt": _TensileUser(
        "hipBLASLt",
        "HIPBLASLT_TENSILE_LIBPATH",
        ("hipblaslt/library", "../Tensile/library", "library", "../lib/hipblaslt/library"),
        "hipblaslt/library",
    ),
    "hipsparselt": _TensileUser(
        "hipSPARSELt",
        "ROCSPARSELT_TENSILE_LIBPATH",
        ("../Tensile/library", "../hipblaslt/Tensile/library", "../hipsparselt/library"),
        "hipsparselt/library",
    ),
}


def is_a_user(names: Sequence[str]) -> bool:
    """Return whether a library of one of these names, in lower case, has kernel files."""
    return any(map(_LIBRARY.fullmatch, names))


def of_library(
    files: FileSystem, names: Sequence[str], folders: Sequence[str], environment: Mapping[str, str]
) -> "FolderOfKernels | None":
    """Return the kernel files of a library, if it is one that has them.

    `names` are its SONAME and its file's name. `folders` are those that it may be loaded from, the likeliest first.
    """
    matches = [match for match in map(_LIBRARY.fullmatch, map(str.lower, names)) if match]
    if not matches:
        return None
    kind = matches[0][1]
    version = max(tuple(map(int, re.findall("[0-9]+", match[2]))) for match in matches)
    if kind == "aotriton":
        return AotritonImages(files, _first_folder(files, folders, [aotriton.FOLDER]), version or None)
    if kind == "miopen":
        return MiopenDatabases(files, _first_folder(files, folders, ["../share/miopen/db"]))
    user = _TENSILE_USERS[kind]
    relative = [*user.folders, *_debians_folders(files, folders[0], kind, version), user.installed]
    usual = TensileFiles(files, _first_folder(files, folders, relative), user)
    return _RedirectedTensileFiles(usual, environment[user.variable]) if user.variable in environment else usual


def _first_folder(files: FileSystem, bases: Sequence[str], relative: Sequence[str]) -> str:
    """Return the first of these folders that exists or, if none does, the last one under the first base."""
    candidates = (os.path.join(base, folder) for base in bases for folder in relative)
    return next(filter(files.is_folder, candidates), os.path.join(bases[0], relative[-1]))


def _debians_folders(files: FileSystem, base: str, kind: str, version: Version) -> Iterator[str]:
    """Debian builds rocBLAS to look in rocblas/VERSION/library, so that several releases can be installed."""
    for name in files.names(os.path.join(base, kind)):
        # librocblas.so.0 stood for every release before 3.
        if version[:1] in ((), (0,)) or name.partition(".")[0] == str(version[0]):
            yield f"{kind}/{name}/library"


class FolderOfKernels(KernelFiles):
    def __init__(self, files: FileSystem, folder: str) -> None:
        self.files = files
        self.folder = folder
        self._shortfalls: dict[tuple[str, bool | None], Shortfall | None] = {}

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        key = (gpu.processor, gpu.features.get("xnack"))
        if key not in self._shortfalls:
            self._shortfalls[key] = self._check(*key)
        return self._shortfalls[key]

    def own_folders(self) -> list[str]:
        """Return the folders whose files belong to the library."""
        return [self.folder]

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        raise NotImplementedError

    def _shown(self, path: str) -> str:
        return str(self.files.location(os.path.normpath(path)))

    def _has_none_for(self, processor: str, others: Sequence[str]) -> str:
        processors = sorted(TargetId(processor=name) for name in set(others))
        held = f"only for {listed(processors)}" if processors else "none at all"
        return f"{self._shown(self.folder)} has no {self.noun} for {processor} ({held})"


class TensileFiles(FolderOfKernels):
    noun = "Tensile files"

    def __init__(self, files: FileSystem, folder: str, user: _TensileUser | None = None) -> None:
        super().__init__(files, folder)
        self.user = user
        self.project = user.project if user else "Tensile"
        self._descends = True

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        # Where a chip's first silicon has no files of its own, it gets those of the later one.
        for name in dict.fromkeys([processor, processor.removesuffix("-strict")]):
            folder = self._folder_for(name, xnack)
            for index in tensile.index_files(name):
                if self.files.size(os.path.join(folder, index)):
                    return self._check_index(folder, index, name, xnack)
        return Shortfall(self._has_none_for(processor, self._indexed_processors()))

    def _folder_for(self, processor: str, xnack: bool | None) -> str:
        subfolders = [processor] if xnack is None else [f"{processor}-xnack{'+' if xnack else '-'}", processor]
        candidates = [os.path.join(self.folder, name) for name in subfolders if self._descends]
        return next(filter(self.files.is_folder, candidates), self.folder)

    def _indexed_processors(self) -> list[str]:
        names = self.files.names(self.folder)
        subfolders = [name.partition("-xnack")[0] for name in names if name.startswith("gfx") and self._descends]
        return [*subfolders, *filter(None, map(tensile.index_processor, names))]

    def _check_index(self, folder: str, index: str, processor: str, xnack: bool | None) -> Shortfall | None:
        path = os.path.join(folder, index)
        try:
            parts = tensile.parts(self.files.read(path), index) if tensile.is_lazy_index(index) else frozenset()
        except Unreadable as error:
            return Shortfall(f"can't read its index {self._shown(path)}: {error}", "unknown")
        if not parts:
            return self._check_any_code(folder, processor, xnack)
        descriptions = [tensile.description_files(part) for part in sorted(parts)]
        code = [tensile.code_files(part, processor, xnack) for part in sorted(parts)]
        code.append(tensile.helper_files(processor, xnack))
        for wanted, what in ((descriptions, "files that its index names"), (code, "code objects that its index needs")):
            gone = [names for names in wanted if not any(self.files.size(os.path.join(folder, n)) for n in names)]
            if gone:
                count = f"{len(gone)} of the {len(wanted)} {what} for {processor}"
                return Shortfall(f"{count} are gone from {self._shown(folder)}, such as {gone[0][0]}")
        return None

    def _check_any_code(self, folder: str, processor: str, xnack: bool | None) -> Shortfall | None:
        """With an index that names no files, the library loads each code object that has the processor in its name."""
        other_mode = {True: "xnack-", False: "xnack+", None: "/"}[xnack]
        for name in self.files.names(folder):
            if processor in name and name.endswith("co") and other_mode not in name:
                return None
        return Shortfall(f"{self._shown(folder)} has an index for {processor}, but none of its code")


class _RedirectedTensileFiles(TensileFiles):
    """The files in the folder that the library's environment variable names. Even an empty value counts."""

    def __init__(self, usual: TensileFiles, value: str) -> None:
        super().__init__(usual.files, value or os.sep, usual.user)
        assert usual.user is not None
        self._usual = usual
        self._value = value
        self._variable = usual.user.variable
        self._descends = usual.user.descends_from_variable

    def own_folders(self) -> list[str]:
        return [self.folder, self._usual.folder]

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        shortfall = super()._check(processor, xnack) or self._belongs_to_another(processor, xnack)
        if shortfall is None:
            return None
        reason = f"{self._variable} is set{'' if self._value else ' and empty'}, and {shortfall.reason}"
        if self._usual._check(processor, xnack) is None:
            return shortfall._replace(reason=reason, fix=f"Unset {self._variable}.")
        fix = f"Set {self._variable} to the folder that holds {self.project}'s {tensile.index_files(processor)[0]}."
        return shortfall._replace(reason=reason, fix=fix)

    def _belongs_to_another(self, processor: str, xnack: bool | None) -> Shortfall | None:
        """rocBLAS and hipBLASLt give their indexes the same name, but can't read each other's."""
        names = self.files.names(self._folder_for(processor, xnack))
        has_rocblas_parts = any(name.startswith("TensileLibrary_Type_") for name in names)
        has_other_parts = any("_Type_" in name and not name.startswith("TensileLibrary_Type_") for name in names)
        if self.project == "rocBLAS" and has_other_parts and not has_rocblas_parts:
            return Shortfall(f"{self._shown(self.folder)} holds hipBLASLt's files, which rocBLAS can't use")
        if self.project != "rocBLAS" and has_rocblas_parts and not has_other_parts:
            return Shortfall(f"{self._shown(self.folder)} holds rocBLAS's files, which {self.project} can't use")
        return None


class AotritonImages(FolderOfKernels):
    project = "AOTriton"
    noun = "kernel images"

    def __init__(self, files: FileSystem, folder: str, release: Version | None = None) -> None:
        super().__init__(files, folder)
        self._release = release

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        filled = [name for name in self.files.names(self.folder) if self._holds_a_file(os.path.join(self.folder, name))]
        held = [each for name in filled for each in aotriton.processors_in(name, self._release)]
        if processor in held:
            return None
        strange = [name for name in filled if name.startswith("amd-") and not aotriton.processors_in(name)]
        if strange:
            return Shortfall(f"it is not known which GPUs the images in {listed(strange)} are for", "unknown")
        return Shortfall(self._has_none_for(processor, held))

    def _holds_a_file(self, path: str, depth: int = 4) -> bool:
        if self.files.size(path):
            return True
        return depth > 0 and any(self._holds_a_file(os.path.join(path, n), depth - 1) for n in self.files.names(path))


class MiopenDatabases(FolderOfKernels):
    project = "MIOpen"
    noun = "databases"

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        # A database's name goes on with the number of compute units.
        if any(name.startswith(processor) for name in self.files.names(self.folder)):
            return None
        reason = f"{self._shown(self.folder)} has no database for {processor}"
        return Shortfall(f"{reason}, so MIOpen will compile and tune its kernels at run time", "harmless")
