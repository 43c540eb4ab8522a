"""The folders in which rocBLAS, hipBLASLt and hipSPARSELt keep the kernels that Tensile made."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import Version
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.kernel_data import Shortfall
from offloadarch.formats.model import Location
from offloadarch.vendors.amd.kernel_data import tensile_names
from offloadarch.vendors.amd.kernel_data.folders import KernelFolder, first_folder, names_used_by

_PROCESSOR = r"gfx[0-9]+(?:-[0-9]+)?-generic|gfx[0-9]{1,3}[0-9a-f](?![0-9a-z])"
_CODE = re.compile(rf".*[-_]({_PROCESSOR})(?:-xnack([+-]))?\.(?:co|hsaco)(?:\.\w+)?")


class _TensileUser(NamedTuple):
    project: str
    variable: str
    # From the library's own folder. It takes the first that exists, and `installed` is where it should be.
    folders: tuple[str, ...]
    installed: str
    # Whether it also looks for a processor's own subfolder in the folder that the variable names.
    descends_from_variable: bool = False
    # Whether all its kernels use matrix instructions.
    needs_matrix_cores: bool = True


# From each project's tensile_host.cpp, and hipBLASLt's rocblaslt_auxiliary.cpp.
_USERS = {
    "rocblas": _TensileUser(
        "rocBLAS",
        "ROCBLAS_TENSILE_LIBPATH",
        ("../../Tensile/library", "library", "../rocblas/library", "../Tensile/library"),
        "rocblas/library",
        descends_from_variable=True,
        needs_matrix_cores=False,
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


def of_library(
    files: FileSystem, folders: Sequence[str], environment: Mapping[str, str], kind: str, version: Version
) -> "TensileFiles":
    user = _USERS[kind]
    relative = [*user.folders, *_debians_folders(files, folders[0], kind, version), user.installed]
    usual = TensileFiles(files, first_folder(files, folders, relative), user)
    return _RedirectedTensileFiles(usual, user, environment[user.variable]) if user.variable in environment else usual


def _debians_folders(files: FileSystem, base: str, kind: str, version: Version) -> Iterator[str]:
    """Debian builds rocBLAS to look in rocblas/VERSION/library, so that several releases can be installed."""
    for name in files.names(os.path.join(base, kind)):
        # librocblas.so.0 stood for every release before 3.
        if version[:1] in ((), (0,)) or name.partition(".")[0] == str(version[0]):
            yield f"{kind}/{name}/library"


class TensileFiles(KernelFolder):
    noun = "Tensile files"
    _descends = True

    def __init__(self, files: FileSystem, folder: str, user: _TensileUser | None = None) -> None:
        super().__init__(files, folder)
        self.project = user.project if user else "Tensile"
        self._needs_matrix_cores = user is not None and user.needs_matrix_cores
        self._shortfalls: dict[tuple[str, bool | None], Shortfall | None] = {}

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        key = (gpu.processor, gpu.features.get("xnack"))
        if key not in self._shortfalls:
            self._shortfalls[key] = self._check(*key)
        shortfall = self._shortfalls[key]
        is_unsupported = self._needs_matrix_cores and facts(gpu).capabilities.isdisjoint({"mfma", "wmma"})
        if shortfall and is_unsupported and gpu.processor not in self._indexed_processors():
            return shortfall._replace(severity="unsupported")
        return shortfall

    def places(self) -> list[str]:
        return sorted({os.path.join(self.path, os.path.dirname(name)) for name in self._sizes})

    def sizes(self) -> dict[TargetId, int]:
        """Tensile finds a processor's code only through that processor's index, or one index for them all."""
        indexed = {tensile_names.index_processor(os.path.basename(name)) for name in self._indexes()}
        sizes: Counter[TargetId] = Counter()
        for name, size in self._sizes.items():
            code = _CODE.fullmatch(name)
            if code and (code[1] in indexed or None in indexed):
                sizes[TargetId(processor=code[1], features={"xnack": code[2] == "+"} if code[2] else {})] += size
        return +sizes

    def spare(self, gpus: Collection[TargetId]) -> list[Location]:
        """A file is spare if it is named for another processor, or if only other processors' indexes name it."""
        used = {None, *names_used_by(gpus)}
        needed: set[str] = set()
        named_by_others: set[str] = set()
        indexes = self._indexes()
        for index in indexes:
            (needed if _processor_in(index) in used else named_by_others).update(self._named_by(index))
        spare = (
            name
            for name in self._sizes
            if name not in needed and (name in named_by_others or _processor_in(name) not in used)
        )
        # The indexes go last, so that after an interruption they still say which files were theirs.
        return [self._location(name) for name in sorted(spare, key=indexes.__contains__)] if indexes else []

    def _is_own(self, name: str) -> bool:
        return tensile_names.is_own_file(name) or (name.startswith("gfx") and "." not in name)

    def _indexes(self) -> list[str]:
        return [name for name, size in self._sizes.items() if size and tensile_names.is_index(os.path.basename(name))]

    def _named_by(self, index: str) -> list[str]:
        name = os.path.basename(index)
        processor = tensile_names.index_processor(name)
        if processor is None or not tensile_names.is_lazy_index(name):
            return []
        try:
            parts = tensile_names.parts(self._files.read(os.path.join(self.path, index)), name)
        except Unreadable as error:
            raise Unreadable(f"its index {index} can't be read: {error}") from None
        folder = index.removesuffix(name)
        return [folder + file for part in parts for file in tensile_names.files_of_part(part, processor)]

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        # Where a chip's first silicon has no files of its own, it gets those of the later one.
        for name in dict.fromkeys([processor, processor.removesuffix("-strict")]):
            folder = self._folder_for(name, xnack)
            for index in tensile_names.index_files(name):
                if self._files.size(os.path.join(folder, index)):
                    return self._check_index(folder, index, name, xnack)
        return Shortfall(self._has_none_for(processor, self._indexed_processors()))

    def _folder_for(self, processor: str, xnack: bool | None) -> str:
        subfolders = [processor] if xnack is None else [f"{processor}-xnack{'+' if xnack else '-'}", processor]
        candidates = [os.path.join(self.path, name) for name in subfolders if self._descends]
        return next(filter(self._files.is_folder, candidates), self.path)

    def _indexed_processors(self) -> list[str]:
        names = self._files.names(self.path)
        subfolders = [name.partition("-xnack")[0] for name in names if name.startswith("gfx") and self._descends]
        return [*subfolders, *filter(None, map(tensile_names.index_processor, names))]

    def _check_index(self, folder: str, index: str, processor: str, xnack: bool | None) -> Shortfall | None:
        path = os.path.join(folder, index)
        if not tensile_names.is_lazy_index(index):
            return self._check_any_code(folder, processor, xnack)
        try:
            parts = tensile_names.parts(self._files.read(path), index)
        except Unreadable as error:
            return Shortfall(f"can't read its index {self._files.location(path)}: {error}", "unknown")
        if not parts:
            return self._check_any_code(folder, processor, xnack)
        descriptions = [tensile_names.description_files(part) for part in sorted(parts)]
        code = [tensile_names.code_files(part, processor, xnack) for part in sorted(parts)]
        code.append(tensile_names.helper_files(processor, xnack))
        for wanted, what in ((descriptions, "files that its index names"), (code, "code objects that its index needs")):
            gone = [names for names in wanted if not any(self._files.size(os.path.join(folder, n)) for n in names)]
            if gone:
                count = f"{len(gone)} of the {len(wanted)} {what} for {processor}"
                return Shortfall(f"{count} are gone from {self._files.location(folder)}, such as {gone[0][0]}")
        return None

    def _check_any_code(self, folder: str, processor: str, xnack: bool | None) -> Shortfall | None:
        """With an index that names no files, the library loads each code object that has the processor in its name."""
        for name in self._files.names(folder):
            is_for_other_mode = xnack is not None and ("xnack-" if xnack else "xnack+") in name
            if processor in name and name.endswith("co") and not is_for_other_mode:
                return None
        return Shortfall(f"{self._files.location(folder)} has an index for {processor}, but none of its code")


class _RedirectedTensileFiles(TensileFiles):
    """The files in the folder that the library's environment variable names. Even an empty value counts."""

    def __init__(self, usual: TensileFiles, user: _TensileUser, value: str) -> None:
        super().__init__(usual._files, value or os.sep, user)
        self._usual = usual
        self._value = value
        self._variable = user.variable
        self._descends = user.descends_from_variable

    def places(self) -> list[str]:
        return [*super().places(), *self._usual.places()]

    def _check(self, processor: str, xnack: bool | None) -> Shortfall | None:
        shortfall = super()._check(processor, xnack) or self._belongs_to_another(processor, xnack)
        if shortfall is None:
            return None
        reason = f"{self._variable} is set{'' if self._value else ' and empty'}, and {shortfall.reason}"
        if self._usual._check(processor, xnack) is None:
            return shortfall._replace(reason=reason, fix=f"Unset {self._variable}.")
        index = tensile_names.index_files(processor)[0]
        fix = f"Set {self._variable} to the folder that holds {self.project}'s {index}."
        return shortfall._replace(reason=reason, fix=fix)

    def _belongs_to_another(self, processor: str, xnack: bool | None) -> Shortfall | None:
        """rocBLAS and hipBLASLt give their indexes the same name, but can't read each other's."""
        names = self._files.names(self._folder_for(processor, xnack))
        has_rocblas_parts = any(name.startswith("TensileLibrary_Type_") for name in names)
        has_other_parts = any("_Type_" in name and not name.startswith("TensileLibrary_Type_") for name in names)
        if self.project == "rocBLAS" and has_other_parts and not has_rocblas_parts:
            return Shortfall(f"{self.location} holds hipBLASLt's files, which rocBLAS can't use")
        if self.project != "rocBLAS" and has_rocblas_parts and not has_other_parts:
            return Shortfall(f"{self.location} holds rocBLAS's files, which {self.project} can't use")
        return None


def _processor_in(path: str) -> str | None:
    """Return the processor in a file's name, if it has exactly one."""
    found = set(re.findall(_PROCESSOR, os.path.basename(path)))
    return found.pop() if len(found) == 1 else None
