"""Finds the libraries that a file needs, as the dynamic loader would, but without running anything.

The rules are those of ld.so(8) or, for a Windows file, of Windows' standard search order.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from offloadarch.core.runtime_library import runtime_library
from offloadarch.core.vendor import vendors
from offloadarch.formats.filesystem import FileSystem, folders_above, read_or_empty
from offloadarch.formats.hosts import glibc, ld_cache
from offloadarch.formats.hosts.glibc import Glibc
from offloadarch.formats.model import Linking

_TOKEN = re.compile(r"\$(?:(ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})")


class Dependency(NamedTuple):
    # As the file that needs it spells it.
    name: str
    needed_by: str
    # The path by which the loader opens it, which may be a link. None if it is not found.
    path: str | None
    # Whether it was found relative to the file that needs it, so that it would be the same on any machine.
    is_carried: bool = False
    # A file of that name which is no library. The loader gives up when it meets one.
    impostor: str | None = None


class _Loaded(NamedTuple):
    path: str
    linking: Linking
    # The file whose need brought this one in.
    parent: "_Loaded | None"


class Loader:
    """The dynamic loader of one file system, with one set of environment variables."""

    def __init__(
        self, files: FileSystem, environment: Mapping[str, str], linking_of: Callable[[str], Linking | None]
    ) -> None:
        self.files = files
        self.environment = environment
        self.linking_of = linking_of
        self._glibcs: dict[tuple[str, str], Glibc] = {}
        self._subfolders: dict[tuple[str, Glibc], list[str]] = {}

    def dependencies(self, path: str) -> list[Dependency]:
        """Return all that is loaded with a program or a library, in the order of loading."""
        linking = self.linking_of(path)
        if linking is None:
            return []
        # The kernel resolves the links to a program. Nothing resolves those to a library.
        main = _Loaded(self.files.real_path(path) if linking.is_program else path, linking, None)
        process = _WindowsProcess(self, main) if linking.system == "windows" else _LinuxProcess(self, main)
        return process.load_all()

    @cached_property
    def cache(self) -> dict[str, list[str]]:
        return ld_cache.paths_by_name(read_or_empty(self.files, "/etc/ld.so.cache"))

    def glibc(self, linking: Linking) -> Glibc:
        key = (linking.interpreter or glibc.USUAL_LOADERS.get(linking.cpu, ""), linking.cpu)
        if key not in self._glibcs:
            self._glibcs[key] = glibc.describe(self.files, *key)
        return self._glibcs[key]

    def with_subfolders(self, folder: str, build: Glibc) -> list[str]:
        """Return the folders that exist of those that one entry of a search path stands for."""
        if (folder, build) not in self._subfolders:
            candidates = [*(os.path.join(folder, each) for each in build.subfolders), folder]
            self._subfolders[folder, build] = [each for each in candidates if self.files.is_folder(each)]
        return self._subfolders[folder, build]


class _Process:
    """The loading of one program: breadth first, and each library once."""

    def __init__(self, loader: Loader, main: _Loaded) -> None:
        self._loader = loader
        self._files = loader.files
        self._main = main
        self._loaded = [main]
        self._known_names = {main.linking.soname}
        self._known_files = {self._files.real_path(main.path)}
        self._dependencies: list[Dependency] = []
        self._carried_folders: set[str] = set()

    def load_all(self) -> list[Dependency]:
        for name in self._preloads():
            self._load(name, self._main)
        for user in self._loaded:  # The list grows as it is walked.
            for name in user.linking.needed:
                self._load(name, user)
        return self._dependencies

    def _preloads(self) -> list[str]:
        return []

    def _candidates(self, name: str, user: _Loaded) -> Iterator[str]:
        raise NotImplementedError

    def _load(self, name: str, user: _Loaded) -> None:
        if name in self._known_names:
            return
        for path in filter(self._files.is_file, self._candidates(name, user)):
            linking = self._loader.linking_of(path)
            if linking is None or linking.system != user.linking.system:
                self._dependencies.append(Dependency(name, user.path, None, impostor=path))
                return
            if linking.cpu != user.linking.cpu:
                continue
            if "$" not in name:
                self._known_names.add(name)
            real_path = self._files.real_path(path)
            if real_path not in self._known_files:
                self._known_files.add(real_path)
                self._known_names.add(linking.soname)
                self._loaded.append(_Loaded(path, linking, user))
                is_carried = os.path.dirname(path) in self._carried_folders
                self._dependencies.append(Dependency(name, user.path, path, is_carried))
            return
        self._dependencies.append(Dependency(name, user.path, None))


class _WindowsProcess(_Process):
    def _candidates(self, name: str, user: _Loaded) -> Iterator[str]:
        for folder in self._search_path:
            same = (each for each in self._files.names(folder) if each.lower() == name.lower())
            yield from (os.path.join(folder, each) for each in same)

    @cached_property
    def _search_path(self) -> list[str]:
        own = [os.path.dirname(self._main.path) or os.curdir]
        if self._main.path.lower().endswith(".pyd"):
            own += self._folders_of_wheels()
        self._carried_folders.update(own)
        variables = {name.upper(): value for name, value in self._loader.environment.items()}
        windows = variables.get("SYSTEMROOT")
        system = [os.path.join(windows, "System32"), windows] if windows else []
        return [*own, *system, os.curdir, *filter(None, variables.get("PATH", "").split(os.pathsep))]

    def _folders_of_wheels(self) -> Iterator[str]:
        """Yield the folders that Python packages are known to add with os.add_dll_directory()."""
        for site in folders_above(self._files.real_path(self._main.path)):
            if any(name.endswith(".dist-info") for name in self._files.names(site)):
                of_vendors = (pattern for vendor in vendors() for pattern in runtime_library(vendor).dll_folders)
                for pattern in ("*.libs", *of_vendors, "torch/lib"):
                    yield from self._matching(site, pattern)
                return

    def _matching(self, top: str, pattern: str) -> list[str]:
        paths = [top]
        for part in pattern.split("/"):
            paths = [
                os.path.join(path, name) for path in paths for name in fnmatch.filter(self._files.names(path), part)
            ]
        return paths


class _LinuxProcess(_Process):
    def __init__(self, loader: Loader, main: _Loaded) -> None:
        super().__init__(loader, main)
        self._glibc = loader.glibc(main.linking)
        # In its secure mode, the loader trusts neither the environment nor the program's own place.
        self._is_secure = main.linking.is_program and self._files.changes_user(main.path)
        self._environment = {} if self._is_secure else loader.environment

    def _preloads(self) -> list[str]:
        listed = os.fsdecode(read_or_empty(self._files, "/etc/ld.so.preload"))
        text = self._environment.get("LD_PRELOAD", "") + " " + re.sub(r"#.*", "", listed)
        return re.findall(r"[^\s:]+", text)

    def _candidates(self, name: str, user: _Loaded) -> Iterator[str]:
        name = self._expanded(name, user)
        if "/" in name:
            yield name
            return
        for folder in self._named_folders(user):
            yield from self._in_folder(folder, name)
        yield from self._in_cache(name, user)
        if user.linking.uses_default_folders:
            for folder in self._glibc.default_folders:
                yield from self._in_folder(folder, name)

    def _named_folders(self, user: _Loaded) -> Iterator[str]:
        """Yield the folders of RPATH, LD_LIBRARY_PATH and RUNPATH. Only an RPATH is passed down to other libraries."""
        ancestor = user if user.linking.runpath is None else None
        while ancestor is not None:
            if ancestor.linking.runpath is None:
                yield from self._folders(ancestor.linking.rpath, ancestor)
            ancestor = ancestor.parent
        yield from self._folders(self._environment.get("LD_LIBRARY_PATH", "").replace(";", ":"), self._main)
        yield from self._folders(user.linking.runpath, user)

    def _folders(self, search_path: str | None, owner: _Loaded) -> Iterator[str]:
        for entry in search_path.split(":") if search_path else ():
            folder = self._expanded(entry, owner) or os.curdir
            if "ORIGIN" in entry and folder != entry:
                if self._is_secure and owner is self._main:
                    continue
                self._carried_folders.add(folder.rstrip("/"))
            yield folder

    def _expanded(self, text: str, owner: _Loaded) -> str:
        origin = os.path.dirname(owner.path) or os.curdir
        values = {"ORIGIN": origin, "LIB": self._glibc.lib, "PLATFORM": self._glibc.platform}
        return _TOKEN.sub(lambda token: values[token[1] or token[2]], text)

    def _in_folder(self, folder: str, name: str) -> Iterator[str]:
        return (os.path.join(each, name) for each in self._loader.with_subfolders(folder, self._glibc))

    def _in_cache(self, name: str, user: _Loaded) -> list[str]:
        paths = self._loader.cache.get(name, [])
        if not user.linking.uses_default_folders:
            default_folders = tuple(folder + "/" for folder in self._glibc.default_folders)
            paths = [path for path in paths if not path.startswith(default_folders)]
        levels = [each for each in self._glibc.subfolders if each.startswith("glibc-hwcaps/")]
        for_this_cpu = [path for level in levels for path in paths if f"/{level}/" in path]
        return for_this_cpu + [path for path in paths if "/glibc-hwcaps/" not in path]
