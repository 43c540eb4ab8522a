"""Reads which targets a build's command compiles for, and turns it into commands for one target at a time."""

import os
import re
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from offloadarch.compilers.commands import compile_commands, custom_commands
from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.compilers.probing.installed import vendors_of
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.target_id import TargetId
from offloadarch.support.process import Job
from offloadarch.vendors.nvidia import rules as nvidia

_CLANG_TARGET_OPTIONS = ("--offload-arch", "--amdgpu-target", "--cuda-gpu-arch")
_NVCC_TARGET_OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code")
# nvcc's options that choose targets or outputs, with and without a value.
_NVCC_REPLACED_OPTIONS = (*_NVCC_TARGET_OPTIONS, "-o", "--output-file", "-MF", "-MT", "-odir", "--keep-dir", "-Werror")
_NVCC_REPLACED_FLAGS = re.compile(r"-c|--compile|-M(M?D|P)|--?keep|--?save-temps|-dlto|-dc|--device-c|-ptx|-fatbin")
# The flags that tell a compiler where its other parts are.
_SET_UP_FLAGS = re.compile(r"-nogpu(lib|inc)|-nocuda(lib|inc)|--(rocm|hip|cuda)-[a-z-]*(path|lib)=.*|-ccbin=.*")


class GpuSource(NamedTuple):
    """A command that compiles HIP or CUDA, with clang, hipcc or nvcc."""

    compilation: Compilation

    @property
    def program(self) -> str:
        """The compiler, without a launcher such as ccache."""
        program = self.compilation.compiler[-1]
        return os.path.join(self.compilation.folder, program) if os.path.dirname(program) else program

    @property
    def is_nvcc(self) -> bool:
        return vendors_of(self.program) == ("nvidia",)

    @property
    def set_up_flags(self) -> list[str]:
        return [word for word in self.compilation.arguments if _SET_UP_FLAGS.fullmatch(word)]

    @property
    def vendor(self) -> VendorName:
        return "nvidia" if self.is_nvcc or self._language == "cuda" else "amd"

    @property
    def is_gpu_code(self) -> bool:
        """Whether the command has a device side. A build may give the target flags to plain C++ sources too."""
        if self.is_nvcc:
            return self._language in ("cu", "cuda")
        is_hipcc = vendors_of(self.program) == ("amd",)
        return self._language in ("hip", "cuda") or (is_hipcc and self._language in ("cpp", "cc", "cxx"))

    @property
    def is_openmp(self) -> bool:
        """Whether the command offloads to a GPU through OpenMP, and not as HIP or CUDA."""
        arguments = self.compilation.arguments
        has_target = any(word.startswith(("--offload-arch", "-fopenmp-targets")) for word in arguments)
        return has_target and not self.is_gpu_code and any(word.startswith("-fopenmp") for word in arguments)

    @property
    def object_file(self) -> str:
        outputs = [value for _, value in _options(self.compilation.arguments, ["-o"])]
        return os.path.join(self.compilation.folder, *outputs[-1:])

    @property
    def option_files(self) -> list[str]:
        """The files from which the compiler reads further arguments."""
        arguments = self.compilation.arguments
        names = [word[1:] for word in arguments if word.startswith("@")]
        names += [value for _, value in _options(arguments, ["--options-file", "-optf"])]
        return [os.path.join(self.compilation.folder, name) for name in names]

    def is_compiled_into(self, places: Set[str]) -> bool:
        """Return whether the object file is one of these real paths, or lies below one."""
        path = Path(os.path.realpath(self.object_file))
        return any(str(place) in places for place in (path, *path.parents))

    def job(self, command: Sequence[str]) -> Job:
        """Return a job that runs a command where this one would run."""
        # With nvcc installed, hipcc may take NVIDIA for its platform.
        return Job(command, self.compilation.folder, {"HIP_PLATFORM": "amd", **os.environ})

    def generics(self) -> set[TargetId]:
        return {target for target in self.targets() if target.is_generic}

    def targets(self) -> set[TargetId]:
        """Return the targets that the command names. Words such as `native` name none."""
        return _nvcc_targets(self.compilation.arguments) if self.is_nvcc else _clang_targets(self.compilation.arguments)

    def code_command(self, target: TargetId, output: str, headers_file: str) -> list[str]:
        """Return a command that writes one target's code object or cubin, and a Makefile rule that lists its inputs."""
        if self.is_nvcc:
            return [*self._nvcc_command(target), "-cubin", "-o", output, "-MD", "-MF", headers_file]
        command = self._clang_command(target, output)
        if self._is_relocatable and target.vendor == "amd":
            command += ["-Xclang", "-emit-obj"]  # it would be bitcode
        # clang's driver ignores -MD when it compiles only the device side.
        for word in ("-dependency-file", headers_file, "-MT", "code", "-sys-header-deps"):
            command += ["-Xclang", word]
        return command

    def intermediate_command(self, target: TargetId, output: str) -> list[str]:
        """Return a command that writes what the source means for a target: clang's unoptimised IR, or nvcc's PTX."""
        if self.is_nvcc:
            return [*self._nvcc_command(target), "-ptx", "-o", output]
        # The device libraries are left out, since they tell all targets apart, whatever the source does.
        flags = ["-S", "-emit-llvm", "-g0", "-nogpulib", "-Xclang", "-disable-llvm-passes"]
        return self._clang_command(target, output) + flags

    def preprocess_command(self, target: TargetId, output: str) -> list[str]:
        """Return a command that writes the device side's preprocessed text for an AMD target."""
        return [*self._clang_command(target, output), "-E", "-w"]

    @property
    def _language(self) -> str:
        """What -x says, or else the source's suffix, in which .cu is CUDA to all but hipcc."""
        stated = [
            word.removeprefix("-x").lstrip("=") or next_word
            for word, next_word in pairwise([*self.compilation.arguments, ""])
            if word.startswith("-x")
        ]
        if stated:
            return stated[-1]
        suffix = os.path.splitext(self.compilation.file)[1][1:]
        if suffix == "cu":
            return "hip" if vendors_of(self.program) == ("amd",) else "cuda"
        return suffix

    @property
    def _is_relocatable(self) -> bool:
        """Whether other sources may call this one's device functions, which must then be kept."""
        if self.is_nvcc:
            return any(word in ("-dc", "--device-c") for word in self.compilation.arguments)
        choices = [word for word in self.compilation.arguments if word in ("-fgpu-rdc", "-fno-gpu-rdc")]
        return choices[-1:] == ["-fgpu-rdc"]

    def _clang_command(self, target: TargetId, output: str) -> list[str]:
        command = self.compilation.device_command(str(target), output)
        command = [self.program, *command[len(self.compilation.compiler) :]]
        # Symbols' names depend on this ID, which is otherwise a hash of the command line.
        command += ["-cuid=offloadarch", "-fno-color-diagnostics"]
        if target.vendor == "amd":
            # A generic needs this version, and both sides must be built alike.
            command += ["--no-gpu-bundle-output", "-mcode-object-version=6"]
        if self._is_relocatable:
            command.append("-fgpu-rdc")
        return command

    def _nvcc_command(self, target: TargetId) -> list[str]:
        command = [self.program]
        words = iter(self.compilation.arguments[len(self.compilation.compiler) :])
        for word in words:
            if word in _NVCC_REPLACED_OPTIONS:
                next(words, None)
            elif word.partition("=")[0] not in _NVCC_REPLACED_OPTIONS and not _NVCC_REPLACED_FLAGS.fullmatch(word):
                command.append(word)
        if self._is_relocatable:
            command.append("-rdc=true")
        return command + nvidia.nvcc_flags([target])


def read(build_dir: str, objects: Sequence[str] | None = None) -> list[GpuSource]:
    """Return a build folder's commands that have a device side. `objects` picks them by their output or its folder."""
    compilations = [each for group in compile_commands.read(build_dir).values() for each in group if each.compiler]
    sources = map(GpuSource, dict.fromkeys([*compilations, *custom_commands.read(build_dir)]))
    found = [source for source in sources if source.is_gpu_code or source.is_openmp]
    if objects is None:
        return found
    places = set(map(os.path.realpath, objects))
    return [source for source in found if source.is_compiled_into(places)]


def _options(arguments: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each of these options with its value, which follows an equals sign or is the next word."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in names:
            yield name, value if equals else next(words, "")


def _clang_targets(arguments: Sequence[str]) -> set[TargetId]:
    targets: set[TargetId] = set()
    for option, value in _options(arguments, [*_CLANG_TARGET_OPTIONS, "--no-offload-arch"]):
        if option in _CLANG_TARGET_OPTIONS:
            targets |= _parsed(value.split(","))
        else:
            targets = set() if value == "all" else targets - _parsed(value.split(","))
    return targets | {nvidia.twin(cubin) for cubin in _with_ptx(arguments, targets)}


def _with_ptx(arguments: Sequence[str], targets: set[TargetId]) -> set[TargetId]:
    """Return the cubins whose PTX clang is told to keep too."""
    cubins = {target for target in targets if target.vendor == "nvidia"}
    values = [value for _, value in _options(arguments, ["--cuda-include-ptx"])]
    return cubins if "all" in values else cubins & _parsed(values)


def _nvcc_targets(arguments: Sequence[str]) -> set[TargetId]:
    targets: set[TargetId] = set()
    architecture: set[TargetId] = set()
    has_code_option = False
    for option, value in _options(arguments, _NVCC_TARGET_OPTIONS):
        named = _parsed(re.findall(r"(?:sm|compute)_\w+", value.rpartition("code=")[2]))
        if option in ("-arch", "--gpu-architecture"):
            architecture = named
        else:
            targets |= named
            has_code_option = has_code_option or option in ("-code", "--gpu-code")
    if has_code_option:
        return targets
    # By itself, -arch=sm_80 means the cubin and its PTX.
    return targets | architecture | {nvidia.twin(target) for target in architecture if not target.ptx}


def _parsed(words: Sequence[str]) -> set[TargetId]:
    """Return the target IDs among these words. One that the catalog lacks is an error, as it would go unproven."""
    return {TargetId.parse(word) for word in words if word != "native"}
