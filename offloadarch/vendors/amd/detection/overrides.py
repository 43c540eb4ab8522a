"""Applies the environment variables that make AMD's runtime take a GPU for another processor."""

import re
from collections.abc import Mapping

from offloadarch.core import catalog
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted
from offloadarch.vendors.amd.detection.kfd import KfdNode
from offloadarch.vendors.amd.vendor import gfx_name

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
_DISABLE_STRICT = "HSA_DISABLE_GFX12_STRICT"
# The bits of a node's capability that hold the revision of its silicon.
_REVISION_BITS = 0x03C00000
# The runtime reads the value with sscanf("%u.%u.%u"), which allows white space and a plus sign before each number.
_NUMBER = r"[ \t-\r]*\+?0*([0-9]{1,3})"
_VERSION = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}"
_MAX_MAJOR, _MAX_MINOR, _MAX_STEPPING = 63, 255, 255


def apply(node: KfdNode, environment: Mapping[str, str]) -> KfdNode:
    """Return what the runtime takes a GPU for. Raises OffloadArchError for a value that would stop the runtime."""
    own_variable = f"{OVERRIDE}_{node.number}"
    variable = own_variable if own_variable in environment else OVERRIDE
    if variable in environment:
        version = _read_version(variable, environment[variable])
        if version != (0, 0, 0):
            return _overridden(node, gfx_name(*version), variable, environment[variable])

    is_first_revision = node.capability is not None and not node.capability & _REVISION_BITS
    strict = f"{node.processor}-strict"
    if environment.get(_DISABLE_STRICT) == "0" and is_first_revision and catalog.find(strict):
        reason = f"{_DISABLE_STRICT}=0 makes the runtime take revision 0 of {node.processor} for {strict}."
        return _seen_as(node, strict, Note("override", _DISABLE_STRICT, reason))
    return node


def _overridden(node: KfdNode, processor: str | None, variable: str, value: str) -> KfdNode:
    if processor == node.processor:
        return node
    setting = f"{variable}={value.strip()}"
    real = node.processor or "an unidentified GPU"
    if not catalog.find(processor or ""):
        reason = f"{setting} names no processor that is known, so the runtime drops {real}."
        return _seen_as(node, None, Note("override", variable, reason, "Correct it, or unset it."))
    reason = f"{setting} makes the runtime take {real} for {processor}."
    return _seen_as(node, processor, Note("override", variable, reason))


def _seen_as(node: KfdNode, processor: str | None, note: Note) -> KfdNode:
    return node._replace(processor=processor, real=node.processor, notes=(note,))


def _read_version(variable: str, value: str) -> tuple[int, int, int]:
    numbers = re.fullmatch(_VERSION, value)
    if numbers:
        major, minor, stepping = map(int, numbers.groups())
        if major <= _MAX_MAJOR and minor <= _MAX_MINOR and stepping <= _MAX_STEPPING:
            return major, minor, stepping
    raise failure(
        "bad-environment",
        variable,
        f"{variable}={quoted(value)} names no processor, and the runtime will refuse it.",
        "Write three decimal numbers (10.3.0 is gfx1030, 9.0.10 is gfx90a), or unset it.",
    )
