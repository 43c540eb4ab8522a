"""Finds a build's commands that compile device code, and turns each into commands for one target at a time."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Protocol, runtime_checkable

from offloadarch.compilers.commands import compile_commands, custom_commands
from offloadarch.compilers.commands.arguments import options
from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.compilers.probing.installed import InstalledCompiler
from offloadarch.compilers.probing.probe import ask_version
from offloadarch.core.compiler import AnotherCompiler, BrokenCompiler, Compiler, FlagList, compilers
from offloadarch.core.model import models
from offloadarch.core.target_id import TargetId
from offloadarch.support.process import Job


@dataclass(frozen=True)
class GpuSource(ABC):
    """A command that compiles device code. Each compiler has a subclass."""

    compilation: Compilation

    @property
    @abstractmethod
    def flag_list(self) -> FlagList:
        """How its compiler builds its model."""

    @property
    @abstractmethod
    def is_gpu_code(self) -> bool:
        """Whether it compiles a source of that model. A build may give the target flags to plain C++ sources too."""

    @property
    def is_openmp(self) -> bool:
        """Whether it offloads to a GPU through OpenMP instead."""
        return False

    @property
    @abstractmethod
    def set_up_flags(self) -> list[str]:
        """The flags that decide which targets the commands below can build."""

    @abstractmethod
    def code_command(self, target: TargetId, output: str, headers_file: str = "") -> list[str]:
        """Return a command that writes one target's code object or cubin."""

    @abstractmethod
    def intermediate_command(self, target: TargetId, output: str) -> list[str]:
        """Return a command that writes what the source means for a target: clang's unoptimised IR, or nvcc's PTX."""

    @abstractmethod
    def preprocess_command(self, target: TargetId, output: str) -> list[str]:
        """Return a command that writes the device side's preprocessed text."""

    @property
    def program(self) -> str:
        return self.compilation.program

    @property
    def vendor(self) -> str:
        return models()[self.flag_list.model].vendors[0]

    @property
    def object_file(self) -> str:
        outputs = [value for _, value in options(self.compilation.arguments, ["-o"])]
        return os.path.join(self.compilation.folder, *outputs[-1:])

    @property
    def option_files(self) -> list[str]:
        """The files from which the compiler reads further arguments."""
        arguments = self.compilation.arguments
        names = [word[1:] for word in arguments if word.startswith("@")]
        names += [value for _, value in options(arguments, ["--options-file", "-optf"])]
        return [os.path.join(self.compilation.folder, name) for name in names]

    @property
    def stated_language(self) -> str:
        """What the last -x says, or an empty string."""
        stated = [
            word.removeprefix("-x").lstrip("=") or next_word
            for word, next_word in pairwise([*self.compilation.arguments, ""])
            if word.startswith("-x")
        ]
        return stated[-1] if stated else ""

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.compilation.file)[1][1:]

    def compiler(self, cache_folder: str | None) -> InstalledCompiler:
        return InstalledCompiler(self.program, self.set_up_flags, self.flag_list.model, cache_folder)

    def is_compiled_into(self, places: Set[str]) -> bool:
        """Return whether the object file is one of these real paths, or lies below one."""
        path = Path(os.path.realpath(self.object_file))
        return any(str(place) in places for place in (path, *path.parents))

    def job(self, command: Sequence[str]) -> Job:
        """Return a job that runs a command where this one would run."""
        return Job(command, self.compilation.folder)

    def generics(self) -> set[TargetId]:
        return {target for target in self.targets() if target.is_generic}

    def targets(self) -> set[TargetId]:
        """Return the targets that the command names. One that the catalog lacks would go unproven, so is an error."""
        return {TargetId.parse(str(target)) for target in self.flag_list.targets_after(self.compilation.arguments)}


@runtime_checkable
class ReadsCommands(Protocol):
    """A compiler that can read and rewrite its own commands."""

    def gpu_source(self, compilation: Compilation) -> GpuSource: ...


def read(build_dir: str, objects: Sequence[str] | None = None) -> list[GpuSource]:
    """Return a build folder's commands that have a device side. `objects` picks them by their output or its folder."""
    compiler_of = cache(_compiler_of)
    listed = [each for group in compile_commands.read(build_dir).values() for each in group if each.compiler]
    custom = custom_commands.read(build_dir, lambda program: not isinstance(compiler_of(program), BrokenCompiler))
    sources = (_source_of(each, compiler_of(each.program)) for each in dict.fromkeys([*listed, *custom]))
    found = [source for source in sources if source.is_gpu_code or source.is_openmp]
    if objects is None:
        return found
    places = set(map(os.path.realpath, objects))
    return [source for source in found if source.is_compiled_into(places)]


def _compiler_of(program: str) -> Compiler | BrokenCompiler:
    try:
        return compilers()[ask_version([program])[0]]
    except BrokenCompiler as error:
        return error


def _source_of(compilation: Compilation, compiler: Compiler | BrokenCompiler) -> GpuSource:
    """The command of a program that we do not know, such as gcc, is read as the first compiler would read it.

    If it then has device code, asking that program about targets reports what it is.
    """
    if isinstance(compiler, BrokenCompiler) and not isinstance(compiler, AnotherCompiler) and compilation.names_targets:
        raise compiler
    reader = next(each for each in (compiler, *compilers().values()) if isinstance(each, ReadsCommands))
    return reader.gpu_source(compilation)
