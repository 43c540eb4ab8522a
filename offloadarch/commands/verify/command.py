"""Checks, for a build, that what it has just built holds the targets of its list."""

from typing import NamedTuple

from offloadarch.commands.inspect.command import inspect
from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.core.model import models
from offloadarch.support.errors import AnswerIsNo, OffloadArchError


class VerifyRequest(NamedTuple):
    # The files of one build target.
    paths: tuple[str, ...]
    # The list, which the files must hold exactly, or on whose GPUs they must load.
    expect: str | None
    covers: str | None
    # CMake's names for the GPU languages in which the build target has sources.
    languages: tuple[str, ...] = ()


class Verification(NamedTuple):
    notes: tuple[str, ...]
    error: OffloadArchError | None


def verify(request: VerifyRequest) -> Verification:
    expect = request.expect
    if expect is None and not request.covers:
        expect = ""
    vendors = frozenset(model.vendors[0] for model in models().values() if model.cmake_language in request.languages)
    found = inspect(InspectRequest(request.paths, expect, request.covers, from_build=True, vendors=vendors))
    faults = found.faults
    if not faults:
        return Verification(found.notes, None)
    return Verification(found.notes, AnswerIsNo(*faults) if found.is_complete else OffloadArchError(*faults))
