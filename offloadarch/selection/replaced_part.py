"""Lets a user's CMAKE_CUDA_ARCHITECTURES replace the NVIDIA part of a project's default selection."""

from offloadarch.core.target_id import of_vendor
from offloadarch.selection.expansion import Expansion, Fallback
from offloadarch.selection.items import parse
from offloadarch.selection.picks import Picks
from offloadarch.selection.ports import World
from offloadarch.vendors.nvidia import rules as nvidia

# CMake's word for passing no architecture to the compiler.
OFF = "OFF"


def expand_with(architectures: str, default: str, world: World, fallback: Fallback | None) -> Expansion:
    """Expand a default selection, with the user's architectures in place of its NVIDIA targets.

    A default that has no NVIDIA target, and could detect none, is left as it is.
    """
    detects = any(item.name == "native" for item in parse(default))
    # The user has named GPUs, so it is no error if this machine has none.
    lenient = Fallback("none", Picks()) if detects and fallback is None else fallback
    expansion = Expansion(default, world, lenient)
    may_detect_nvidia = detects and not expansion.removals.of_vendor("nvidia")
    if not may_detect_nvidia and not of_vendor(expansion.kept(), "nvidia"):
        return Expansion(default, world, fallback)
    users = Expansion(_as_selection(architectures, world), world)
    for target in of_vendor(expansion.picks, "nvidia"):
        del expansion.picks[target]
    expansion.picks.update(users.kept())
    if expansion.picks == users.kept():  # nothing of the fallback is left to speak of
        expansion.notes = [note for note in expansion.notes if note.code != "fallback"]
    expansion.notes += users.notes
    return expansion


def _as_selection(architectures: str, world: World) -> str:
    if architectures == OFF:
        return ""
    text = architectures.strip().lower()
    if text in ("all", "all-major"):
        return ";".join(map(str, world.nvcc_targets(text)))
    return nvidia.from_cmake(text) + ";no-amd"
