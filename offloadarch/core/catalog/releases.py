"""The releases of each vendor's toolkit, such as ROCm, and the processors that each supports."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from offloadarch.core import catalog
from offloadarch.core.catalog.model import dotted
from offloadarch.core.vendor import VendorName, Version, vendors
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.ranges import examples_in, read_range, read_version
from offloadarch.support.wording import listed, quoted


class Release(NamedTuple):
    """A release, which also stands for its later patches, up to the next one that the catalog lists."""

    version: Version
    # The processors on the vendor's own list.
    supported: tuple[str, ...]
    # The major version of its LLVM, or 0 if that is not known.
    llvm: int = 0

    @property
    def minor(self) -> Version:
        """The version without its patch number, such as (6, 4)."""
        return self.version[:2]


def titles() -> dict[str, str]:
    """Return how messages name each toolkit, by its word: "ROCm" for rocm."""
    return {vendors()[vendor].toolkit: data["title"] for vendor, data in _data().items()}


def known(toolkit: str) -> list[Release]:
    """Return the releases of a toolkit, oldest first."""
    vendor = next(name for name, vendor in vendors().items() if vendor.toolkit == toolkit)
    return [_release(vendor, read_version(name), entry) for name, entry in _data()[vendor]["releases"].items()]


def named(toolkit: str, text: str) -> Release:
    """Return the release with this number. Without a patch number, that is its last patch."""
    version = read_version(text)
    same_minor = [release for release in known(toolkit) if release.minor == version[:2]]
    not_later = [release for release in same_minor if release.version[: len(version)] <= version]
    if not not_later:
        raise _unknown(toolkit, text)
    return not_later[-1]


def matching(toolkit: str, specifier: str) -> list[Release]:
    """Return the releases in a range such as `>=6.4,<8`, oldest first."""
    bounds = read_range(specifier)
    if not bounds:
        reason = f"{quoted(specifier)} is not a range of {titles()[toolkit]} releases."
        raise failure("bad-option", specifier, reason, "Give {} a release or a range: 7.2, '>=6.4,<8'.", toolkit)
    minors = sorted({release.minor for release in known(toolkit)})
    versions = [version for minor in minors for version in examples_in(bounds, minor)]
    if not versions:
        raise _unknown(toolkit, specifier)
    return list(dict.fromkeys(named(toolkit, dotted(version)) for version in versions))


def _release(vendor: VendorName, version: Version, entry: Mapping[str, Any]) -> Release:
    """Where a release has no list of its own, each processor's range of releases tells."""
    processors = (each for each in catalog.processors().values() if each.vendor == vendor)
    supported = entry.get("supported") or (each.name for each in processors if each.releases.toolkit.holds(version[:2]))
    return Release(version, tuple(supported), entry.get("llvm", 0))


def _unknown(toolkit: str, text: str) -> OffloadArchError:
    minors = listed(dict.fromkeys(dotted(release.minor) for release in known(toolkit)))
    reason = f"{quoted(text)} is no {titles()[toolkit]} release whose list offloadarch has."
    return failure("unknown-word", text, reason, f"It has {minors}; for another, ask the compiler.")


@cache
def _data() -> Mapping[VendorName, Any]:
    return catalog.of_vendors("releases")
