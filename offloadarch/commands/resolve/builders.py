"""The compilers and releases that a request names, which judge whether each target builds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from offloadarch.compilers.probing.answers import BrokenCompiler
from offloadarch.compilers.probing.installed import Compiler, vendors_of
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.target_id import TargetId
from offloadarch.selection.ports import Builder
from offloadarch.selection.request import Command, Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

if TYPE_CHECKING:
    from offloadarch.compilers.probing.toolkits import Toolkits


class Builders:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._llvm = _llvm_releases(request)
        self._toolkits = _toolkits(request)
        self._commands: dict[Compiler, Command] = {}
        for command in request.compilers:
            for vendor in (command.vendor,) if command.vendor else vendors_of(command.program):
                self._commands[Compiler(command.program, command.flags, vendor, request.cache_dir)] = command

    @property
    def compilers(self) -> list[Compiler]:
        return list(self._commands)

    @property
    def asked(self) -> list[Compiler]:
        """The compilers that have answered a question."""
        return [compiler for compiler in self._commands if compiler.was_asked]

    def of_vendor(self, vendor: VendorName) -> list[Builder]:
        with_vendor: list[Toolkits | Compiler] = [*self._toolkits, *self._commands]
        return [*self._llvm, *(builder for builder in with_vendor if builder.vendor == vendor)]

    def drop_broken(self, error: BrokenCompiler) -> Note:
        """Stop asking the compiler that has just failed, and return a note that says so.

        The error is raised again unless that compiler was merely found on the machine, as the build may not use it.
        """
        broken = next(compiler for compiler in self._commands if compiler.is_broken)
        if self._commands.pop(broken).standing != "found":
            raise error
        return error.details[0]._replace(reason=f"the catalog answers in place of a compiler, as {error.reason}")

    def notes_on(self, targets: Sequence[TargetId]) -> list[Note]:
        notes = [note for compiler in self.asked for note in compiler.notes]
        notes += self._check_vendors(targets)
        for toolkits in self._toolkits:
            notes += toolkits.notes(targets)
        return notes

    def _check_vendors(self, targets: Sequence[TargetId]) -> list[Note]:
        """Raise an error if the named compiler is for none of the list, and return a note if it is for only a part."""
        named = next((command for command in self._request.compilers if command.standing == "named"), None)
        served = _served_vendors(self._request)
        others = [target for target in targets if target.vendor not in served]
        if named is None or not others:
            return []
        if len(others) == len(targets):
            reason = f"{named.program} can't build {listed(others)}, which is for another vendor's compiler."
            raise failure("cannot-build", listed(others), reason, "Name that one: {}.", "compiler")
        unjudged = listed(target for target in others if not self.of_vendor(target.vendor))
        if not unjudged:
            return []
        reason = f"{named.program} was not asked about {listed(others)}, which is for another vendor's compiler."
        return [Note("compiler", unjudged, reason)]


def _served_vendors(request: Request) -> set[VendorName]:
    """Return the vendors for which the build surely has a compiler."""
    served: set[VendorName] = set()
    for command in request.compilers:
        if command.standing == "named":
            served.update(vendors_of(command.program))
        elif command.standing == "enabled" and command.vendor:
            served.add(command.vendor)
    return served


def _toolkits(request: Request) -> "list[Toolkits]":
    if request.rocm is None and request.cuda is None:
        return []
    from offloadarch.compilers.probing.toolkits import Toolkits

    has_compiler = "amd" in _served_vendors(request)
    ranges = {"rocm": request.rocm, "cuda": request.cuda}
    return [Toolkits(name, text, has_compiler) for name, text in ranges.items() if text is not None]


def _llvm_releases(request: Request) -> list[Builder]:
    if request.llvm is None:
        if request.compiler_flags and not request.compilers:
            reason = "the compiler's flags have no compiler to go to."
            raise failure("bad-option", "compiler_flags", reason, "Name one with {}, or LLVM releases.", "compiler")
        return []
    if request.compilers:
        reason = "LLVM releases stand in for a compiler, so they can't go with one."
        raise failure("bad-option", "llvm", reason, "Give one of them: leave out the compiler, or {}.", "llvm")
    from offloadarch.compilers.llvm.releases import LlvmReleases

    return [LlvmReleases(request.llvm, request.compiler_flags)]
