"""Judges a list of targets from the catalog, for a range of releases of a vendor's toolkit that is not installed."""

from collections.abc import Sequence
from typing import NamedTuple

from offloadarch.core import catalog, plugins, refusal_reasons
from offloadarch.core.catalog.model import dotted
from offloadarch.core.catalog.releases import Release, titles
from offloadarch.core.compiler import Refusal
from offloadarch.core.target_id import TargetId, fault
from offloadarch.core.vendor import vendors
from offloadarch.support.notes import Note


class Toolkit:
    """A vendor's part `toolkit`. Without one, a release takes each target whose window in the catalog holds it."""

    def refusal(self, target: TargetId, release: Release, asked: str, has_compiler: bool) -> Refusal | None:
        """Return why a release does not build or load a target. `asked` names the release, for the reason."""
        why = refusal_reasons.outside_toolkit(target, release.minor)
        return Refusal(f"{why}, {asked}") if why else None

    def notes(self, targets: Sequence[TargetId], oldest: Release) -> list[Note]:
        return []

    def meaning(self, word: str, release: Release) -> list[TargetId]:
        """Return what the release's compiler builds for a word of its own, such as `all-major`."""
        return []


class ToolkitRange(NamedTuple):
    """Stands in for every release in a range such as ">=6.4,<8"."""

    vendor: str
    # Oldest first.
    releases: Sequence[Release]
    # Whether a real compiler is asked too.
    has_compiler: bool = False

    def refusals(self, targets: Sequence[TargetId]) -> dict[TargetId, Refusal]:
        """Return the targets that some release does not build or load, each with the oldest such release's reason."""
        return {target: refusal for target in targets if (refusal := self._refusal(target))}

    def notes(self, targets: Sequence[TargetId]) -> list[Note]:
        return self._toolkit.notes([target for target in targets if target.vendor == self.vendor], self.releases[0])

    @property
    def _toolkit(self) -> Toolkit:
        return plugins.vendor_part(self.vendor, "toolkit") or Toolkit()

    def _refusal(self, target: TargetId) -> Refusal | None:
        title = titles()[vendors()[self.vendor].toolkit]
        if target.processor not in catalog.processors() or fault(target):
            return Refusal(f"is not in the catalog, which answers for {title} releases")
        for release in self.releases:
            asked = f"and {title} {dotted(release.minor)} was asked for"
            refusal = self._toolkit.refusal(target, release, asked, self.has_compiler)
            if refusal:
                return refusal
        return None
