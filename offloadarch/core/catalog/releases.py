"""The releases of ROCm and CUDA, and the processors that each supports."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Version, dotted
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.ranges import examples_in, read_range, read_version
from offloadarch.support.wording import listed, quoted

TITLES = {"rocm": "ROCm", "cuda": "CUDA"}


class Release(NamedTuple):
    """A release, which also stands for its later patches, up to the next one that the catalog lists."""

    version: Version
    # The processors on the vendor's own list.
    supported: tuple[str, ...]
    # For ROCm, the major version of its compiler, or 0 if that is not known.
    llvm: int = 0

    @property
    def minor(self) -> Version:
        """The version without its patch number, such as (6, 4)."""
        return self.version[:2]


def known(toolkit: str) -> list[Release]:
    """Return the releases of "rocm" or "cuda", oldest first."""
    if toolkit == "rocm":
        entries = _data()["rocm"].items()
        return [Release(read_version(name), tuple(entry["supported"]), entry.get("llvm", 0)) for name, entry in entries]
    return [_cuda_release(read_version(name)) for name in _data()["cuda"]]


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
        reason = f"{quoted(specifier)} is not a range of {TITLES[toolkit]} releases."
        raise failure("bad-option", specifier, reason, "Give {} a release or a range: 7.2, '>=6.4,<8'.", toolkit)
    minors = sorted({release.minor for release in known(toolkit)})
    versions = [version for minor in minors for version in examples_in(bounds, minor)]
    if not versions:
        raise _unknown(toolkit, specifier)
    return list(dict.fromkeys(named(toolkit, dotted(version)) for version in versions))


def torch_names() -> Mapping[str, str]:
    """Return PyTorch's names for NVIDIA's architectures, such as "ampere+ptx", each with its IDs."""
    return dict(_data()["torch"])


def _cuda_release(minor: Version) -> Release:
    processors = (processor for processor in catalog.processors().values() if processor.vendor == "nvidia")
    supported = tuple(processor.name for processor in processors if processor.releases.cuda.holds(minor))
    return Release((*minor, 0), supported)


def _unknown(toolkit: str, text: str) -> OffloadArchError:
    minors = listed(dict.fromkeys(dotted(release.minor) for release in known(toolkit)))
    reason = f"{quoted(text)} is no {TITLES[toolkit]} release whose list offloadarch has."
    return failure("unknown-word", text, reason, f"It has {minors}; for another, ask the compiler.")


@cache
def _data() -> Any:
    return catalog.load("releases")
