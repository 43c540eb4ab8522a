"""Says why a release does not build a target. Each text is the rest of a sentence that starts with "it"."""

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Window, dotted
from offloadarch.core.catalog.releases import titles
from offloadarch.core.target_id import TargetId, facts, releases
from offloadarch.core.vendor import Version, vendors


def outside_llvm(target: TargetId, release: Version) -> str | None:
    """Return why a release of LLVM lacks a target, or None if it has it."""
    return _outside(target, releases(target).llvm, "LLVM", release, can_rename=False)


def outside_toolkit(target: TargetId, release: Version) -> str | None:
    """Return why a release of the toolkit of a target's vendor lacks it, or None if it has it."""
    title = titles()[vendors()[target.vendor].toolkit]
    return _outside(target, releases(target).toolkit, title, release, can_rename=True)


def _outside(target: TargetId, window: Window, tool: str, release: Version, can_rename: bool) -> str | None:
    renamed = catalog.other_name(target.processor) if can_rename else None
    other_name = f"{dotted(renamed.version)}, {renamed.name}" if renamed else None
    if release < window.first:
        reason = f"needs {tool} {dotted(window.first)}"
        return f"{reason} (earlier releases call it {other_name})" if other_name else reason
    if window.end is None or release < window.end:
        return None

    reason = f"was removed in {tool} {dotted(window.end)}"
    successor = facts(target).successor
    if successor:
        reason += f" (use its successor, {successor})"
    if other_name:
        reason += f" (which calls it {other_name})"
    return reason


def late_feature(target: TargetId, llvm: Version) -> str | None:
    """Return why a release of LLVM can't select one of a target's features, or None if it can select them all."""
    for feature, since in facts(target).selectable_since.items():
        if feature in target.features and llvm < (since,):
            return f"needs LLVM {since} to select {feature}"
    return None


def old_code_object(compiler: str) -> str:
    return (
        f"needs code object version 6, which {compiler} does not produce with these flags "
        "(-mcode-object-version=6 would help)"
    )
