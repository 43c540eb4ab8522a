"""What a release of ROCm builds and loads."""

from collections.abc import Sequence

from offloadarch.core import refusal_reasons
from offloadarch.core.catalog.model import NEVER, dotted
from offloadarch.core.catalog.releases import Release
from offloadarch.core.compiler import Refusal
from offloadarch.core.target_id import TargetId, facts, members
from offloadarch.core.toolkit import Toolkit
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd import load_rule as amd
from offloadarch.vendors.amd.vendor import CONFIRMED_HIP

_FIRST_CONFIRMED, _LAST_CONFIRMED = CONFIRMED_HIP


class Rocm(Toolkit):
    def refusal(self, target: TargetId, release: Release, asked: str, has_compiler: bool) -> Refusal | None:
        why = _why_it_does_not_load(target, release)
        if why:
            return Refusal(f"{why}, {asked}")
        # AMD's compilers are snapshots of LLVM with backports, so a real one knows better what builds.
        return None if has_compiler or not release.llvm else _refusal_of_its_compiler(target, release, asked)

    def notes(self, targets: Sequence[TargetId], oldest: Release) -> list[Note]:
        """Return a caveat if the range reaches a ROCm that was never run, and AMD does not vouch for a target there."""
        doubtful = [target for target in targets if target.processor not in oldest.supported]
        if oldest.minor >= _FIRST_CONFIRMED or not doubtful:
            return []
        reason = f"ROCm {dotted(oldest.minor)} does not support {listed(doubtful)}, and was not tried with that."
        return [Note("caveat", listed(doubtful), reason)]


def _refusal_of_its_compiler(target: TargetId, release: Release, asked: str) -> Refusal | None:
    late = refusal_reasons.late_feature(target, (release.llvm,))
    if late:
        return Refusal(f"{late}, {asked}", only_the_feature=True)
    absent = refusal_reasons.outside_llvm(target, (release.llvm,))
    return Refusal(f"{absent}, {asked}, whose compiler is LLVM {release.llvm}") if absent else None


def _why_it_does_not_load(target: TargetId, release: Release) -> str | None:
    window = facts(target).releases.toolkit
    if window == NEVER or window.first > _LAST_CONFIRMED:
        reason = f"is loaded by no ROCm up to {dotted(_LAST_CONFIRMED)}"
        return f"{reason} (later ones were not tried)" if release.minor > _LAST_CONFIRMED else reason
    absent = refusal_reasons.outside_toolkit(target, release.minor)
    if absent:
        return absent
    # A generic must load on each of its members that this release knows.
    known_members = (member for member in members(target) if facts(member).releases.toolkit.holds(release.minor))
    stranded = [member.processor for member in known_members if not amd.window(target, member).holds(release.minor)]
    return f"does not load on {listed(stranded)}" if stranded else None


PART = Rocm()
