"""Lets a variable of one vendor, such as CMAKE_CUDA_ARCHITECTURES, replace that vendor's part of a default."""

from offloadarch.core import plugins
from offloadarch.core.target_id import of_vendor
from offloadarch.selection.expansion import Expansion, Fallback
from offloadarch.selection.items import parse
from offloadarch.selection.picks import Picks
from offloadarch.selection.ports import World


def expand_with(vendor: str, replacement: str, default: str, world: World, fallback: Fallback | None) -> Expansion:
    """Expand a default selection, with the user's selection in place of its targets of one vendor.

    A default that has no target of that vendor, and could detect none, is left as it is.
    """
    detects = any(item.name == "native" for item in parse(default))
    # The user has named GPUs, so it is no error if this machine has none.
    lenient = Fallback("none", Picks()) if detects and fallback is None else fallback
    expansion = Expansion(default, world, lenient)
    may_detect = detects and not expansion.removals.of_vendor(vendor)
    if not may_detect and not of_vendor(expansion.kept(), vendor):
        return Expansion(default, world, fallback)
    users = Expansion(_as_selection(vendor, replacement, world), world)
    for target in of_vendor(expansion.picks, vendor):
        del expansion.picks[target]
    expansion.picks.update(users.kept())
    if expansion.picks == users.kept():  # nothing of the fallback is left to speak of
        expansion.notes = [note for note in expansion.notes if note.code != "fallback"]
    expansion.notes += users.notes
    return expansion


def _as_selection(vendor: str, replacement: str, world: World) -> str:
    text = replacement.strip().lower()
    if text in ("all", "all-major"):
        return ";".join(map(str, world.compiler_targets(vendor, text)))
    return text and ";".join([text, *(f"no-{other}" for other in plugins.vendor_names() if other != vendor)])
