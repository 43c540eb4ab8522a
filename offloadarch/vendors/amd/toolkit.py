"""Judges a list of targets from the catalog, for a range of ROCm or CUDA releases: what they build and load."""

from collections.abc import Iterable, Sequence

from offloadarch.core import catalog, refusal_reasons
from offloadarch.core.catalog import releases as toolkits
from offloadarch.core.catalog.model import NEVER, VendorName, dotted
from offloadarch.core.catalog.releases import Release
from offloadarch.core.compiler import Refusal
from offloadarch.core.target_id import TargetId, facts, fault, members, releases
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd import load_rule as amd
from offloadarch.vendors.amd.vendor import CONFIRMED_HIP

_FIRST_CONFIRMED, _LAST_CONFIRMED = CONFIRMED_HIP


class Toolkits:
    """Stands in for every release of "rocm" or "cuda" in a range such as ">=6.4,<8".

    If there is a real compiler, ROCm's releases only judge what loads. AMD's compilers are snapshots of LLVM with
    backports, so the real one knows better what builds.
    """

    def __init__(self, toolkit: str, specifier: str) -> None:
        self.vendor: VendorName = "amd" if toolkit == "rocm" else "nvidia"
        self.releases = toolkits.matching(toolkit, specifier)
        self._title = toolkits.titles()[toolkit]
        self._has_compiler = False
        self.oldest = self.releases[0].minor

    def beside_compiler(self, has_compiler: bool) -> "Toolkits":
        self._has_compiler = has_compiler
        return self

    def refusals(self, targets: Sequence[TargetId]) -> dict[TargetId, Refusal]:
        """Return the targets that some release does not build or load, each with the oldest such release's reason."""
        found = {}
        for target in targets:
            for release in self.releases:
                refusal = self._refusal(target, release)
                if refusal:
                    found[target] = refusal
                    break
        return found

    def notes(self, targets: Iterable[TargetId]) -> list[Note]:
        """Return a caveat if the range reaches a ROCm that was never run, and AMD does not vouch for a target there."""
        oldest = self.releases[0]
        if self.vendor != "amd" or oldest.minor >= _FIRST_CONFIRMED:
            return []
        doubtful = [target for target in targets if target.vendor == "amd" and target.processor not in oldest.supported]
        if not doubtful:
            return []
        reason = f"ROCm {dotted(oldest.minor)} does not support {listed(doubtful)}, and was not tried with that."
        return [Note("caveat", listed(doubtful), reason)]

    def _refusal(self, target: TargetId, release: Release) -> Refusal | None:
        if target.processor not in catalog.processors() or fault(target):
            return Refusal(f"is not in the catalog, which answers for {self._title} releases")
        asked = f"and {self._title} {dotted(release.minor)} was asked for"
        if self.vendor == "nvidia":
            why = refusal_reasons.outside(target, releases(target).toolkit, "CUDA", release.minor)
            return Refusal(f"{why}, {asked}") if why else None

        why = _why_it_does_not_load(target, release)
        if why:
            return Refusal(f"{why}, {asked}")
        if self._has_compiler or not release.llvm:
            return None
        return _refusal_of_its_compiler(target, release, asked)


def _refusal_of_its_compiler(target: TargetId, release: Release, asked: str) -> Refusal | None:
    late = refusal_reasons.late_feature(target, (release.llvm,))
    if late:
        return Refusal(f"{late}, {asked}", only_the_feature=True)
    absent = refusal_reasons.outside(target, releases(target).llvm, "LLVM", (release.llvm,))
    return Refusal(f"{absent}, {asked}, whose compiler is LLVM {release.llvm}") if absent else None


def _why_it_does_not_load(target: TargetId, release: Release) -> str | None:
    window = facts(target).releases.toolkit
    if window == NEVER or window.first > _LAST_CONFIRMED:
        reason = f"is loaded by no ROCm up to {dotted(_LAST_CONFIRMED)}"
        return f"{reason} (later ones were not tried)" if release.minor > _LAST_CONFIRMED else reason
    absent = refusal_reasons.outside(target, window, "ROCm", release.minor)
    if absent:
        return absent
    # A generic must load on each of its members that this release knows.
    known_members = (member for member in members(target) if facts(member).releases.toolkit.holds(release.minor))
    stranded = [member.processor for member in known_members if not amd.window(target, member).holds(release.minor)]
    return f"does not load on {listed(stranded)}" if stranded else None
