"""Judges a list of targets by asking a real compiler, and remembers its answers."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from offloadarch.core import refusal_reasons as reasons
from offloadarch.compilers.probing.answers import BUILDS, Answers, BrokenCompiler, Verdict
from offloadarch.core.compiler import Refusal
from offloadarch.core.catalog.model import SPIRV, VendorName
from offloadarch.core.target_id import TargetId, releases
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.vendor import SPIRV

if TYPE_CHECKING:
    from offloadarch.compilers.probing.probe import Probe

# clang compiling HIP, clang compiling CUDA, or nvcc.
_Mode = Literal["hip", "cuda", "nvcc"]

# The flags that can't change the answer, or that would keep the probe from reaching code generation.
_IRRELEVANT_FLAG = r"-O\w*|-g[0-9]?|-DNDEBUG|-fgpu-rdc|-f(offload-)?lto.*|-M[MDP]*|--?save-temps.*|--offload-arch=.*"
_IRRELEVANT_WITH_VALUE = ("-include", "-imacros", "-x")


def vendors_of(program: str) -> tuple[VendorName, ...]:
    """Return the vendors that a compiler builds for, going by its name. Any name but nvcc and hipcc is a clang."""
    name = os.path.basename(program).lower()
    if "nvcc" in name:
        return ("nvidia",)
    if "hipcc" in name:
        return ("amd",)
    return ("amd", "nvidia")


class Compiler:
    """One compiler with its flags, asked about one vendor's targets. It runs only for a question that is not cached."""

    def __init__(self, program: str, flags: Sequence[str], vendor: VendorName, cache: str | None) -> None:
        self.program = program
        self.vendor = vendor
        self.was_asked = False
        self.is_broken = False
        self._flags = flags
        self._cache = cache
        self._mode = _mode(program, vendor)

    @cached_property
    def path(self) -> str:
        if os.path.dirname(self.program) and os.path.isfile(self.program):
            return os.path.abspath(self.program)
        import shutil

        found = shutil.which(self.program)
        if found is None:
            reason = f"the compiler {self.program} was not found."
            raise BrokenCompiler.of(self.program, reason, "Install it, or give its full path.")
        return os.path.abspath(found)

    @property
    def name(self) -> str:
        return self._answers.name

    @property
    def inputs(self) -> tuple[str, ...] | None:
        """The files whose change may change this compiler's answers, or None if they may change by themselves."""
        return self._answers.inputs

    @property
    def notes(self) -> list[Note]:
        texts = list(self._answers.notes)
        own_targets = [flag for flag in self._flags if flag.startswith("--offload-arch=")]
        if own_targets:
            texts.append(f"the compiler's flags hold {listed(own_targets)}, which is built besides this list.")
        return [Note("compiler", self.program, text) for text in texts]

    def nvcc_targets(self, word: str) -> list[TargetId] | None:
        """Return what this compiler builds for `-arch=WORD`, or None if it is not nvcc."""
        if self._mode != "nvcc":
            return None
        from offloadarch.compilers.cuda_toolkit.probe import NvccProbe

        with self._asking():
            return NvccProbe(self._command, self._answers).meaning(word)

    def refusals(self, targets: Sequence[TargetId]) -> dict[TargetId, Refusal]:
        """Return the targets that must leave the list before it builds, each with the reason."""
        with self._asking():
            verdicts = self._verdicts(targets)
        return {
            target: Refusal(self._reason(target, verdict), only_the_feature=verdict.kind == "feature")
            for target, verdict in verdicts.items()
            if verdict != BUILDS
        }

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self.was_asked = True
        try:
            yield
        except BrokenCompiler:
            self.is_broken = True
            raise

    @cached_property
    def _command(self) -> list[str]:
        return [self.path, *_relevant(self._flags)]

    @cached_property
    def _answers(self) -> Answers:
        return Answers(self._command, self._mode, self._cache)

    def _verdicts(self, targets: Sequence[TargetId]) -> dict[TargetId, Verdict]:
        machine_code = [target for target in targets if target.processor != SPIRV]
        verdicts = self._ask({target: str(target) for target in machine_code})
        # clang 19 builds SPIR-V only if it is alone in the list, so it is tried beside a target that builds.
        company = [target for target in machine_code if verdicts[target] == BUILDS][:1]
        for spirv in set(targets) - set(machine_code):
            question = f"{spirv} in company" if company else f"{spirv} alone"
            verdicts |= self._ask({spirv: question}, company)
        return verdicts

    def _ask(self, questions: dict[TargetId, str], company: Sequence[TargetId] = ()) -> dict[TargetId, Verdict]:
        """Return each target's verdict, which is cached under its question. `company` is compiled with them."""
        known = self._answers.verdicts
        new = [target for target, question in questions.items() if question not in known]
        if new:
            verdicts = self._probe().ask([*company, *new])
            known.update({questions[target]: verdicts[target] for target in new})
            self._answers.save()
        return {target: known[question] for target, question in questions.items()}

    def _probe(self) -> "Probe":
        # These imports are slow, and a run that the cache answers does not need them.
        from offloadarch.compilers.llvm.probes import CudaProbe, HipProbe
        from offloadarch.compilers.cuda_toolkit.probe import NvccProbe

        if self._mode == "nvcc":
            return NvccProbe(self._command, self._answers)
        if self._mode == "cuda":
            return CudaProbe(self._command, self._answers)
        return HipProbe(self._command, self._answers)

    def _reason(self, target: TargetId, verdict: Verdict) -> str:
        name = self.name
        match verdict.kind:
            case "name":
                why = self._release_lacks(target)
                return f"{why}, and the compiler is {name}" if why else f"is not a target of {name}"
            case "feature":
                reason = f"has a feature that {name} does not take on {target.processor}"
                why = reasons.late_feature(target, self._answers.release)
                return f"{reason} (it {why})" if why else reason
            case "library":
                return f"has no device library in the ROCm that {name} uses (update it, or set --rocm-device-lib-path)"
            case "code object":
                return reasons.old_code_object(name)
            case "company":
                return f'can\'t be in one list with gfx targets under {name}, which said: "{verdict.detail}"'
            case _:
                return f"fails to compile with {name} ({verdict.detail})"

    def _release_lacks(self, target: TargetId) -> str | None:
        if self._mode == "nvcc":
            return reasons.outside(target, releases(target).toolkit, "CUDA", self._answers.release)
        return reasons.outside(target, releases(target).llvm, "LLVM", self._answers.release)


def _mode(program: str, vendor: VendorName) -> _Mode:
    if vendor == "amd":
        return "hip"
    return "nvcc" if vendors_of(program) == ("nvidia",) else "cuda"


def _relevant(flags: Sequence[str]) -> Iterator[str]:
    """Yield the flags that may change a compiler's answer, so that Debug and Release builds share their answers."""
    previous = ""
    for flag in flags:
        is_passed_on = previous.startswith("-X")  # as in -Xclang -O2
        is_irrelevant = previous in _IRRELEVANT_WITH_VALUE or flag in _IRRELEVANT_WITH_VALUE
        if is_passed_on or not (is_irrelevant or re.fullmatch(_IRRELEVANT_FLAG, flag)):
            yield flag
        previous = flag
