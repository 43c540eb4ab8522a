"""Sums up what the diagnosis needs of a file."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from offloadarch.formats.hosts.linking import Linking
from offloadarch.formats.model import BuiltFile, Bundle, KpackReference, Location
from offloadarch.judge import bundles
from offloadarch.judge.contents import origin_of
from offloadarch.judge.model import Unit
from offloadarch.vendors.amd.kernel_data import aotriton, tensile

# The files of an archive that are read later: the lists of installed files, torch's release, and the loader's own.
_READ_LATER = re.compile(
    r"(?:\.dist-info/RECORD|conda-meta/[^/]+\.json|dpkg/info/[^/]+\.list|torch/version\.py"
    r"|etc/ld\.so\.(?:cache|preload)|/ld-[^/]+\.so[.0-9]*)\Z"
)


class Scan(NamedTuple):
    """What was learned from one file."""

    # None unless it is a program or a shared library.
    linking: Linking | None = None
    units: tuple[Unit, ...] = ()
    bundles: tuple[Bundle, ...] = ()
    kpack_reference: KpackReference | None = None
    is_kpack_archive: bool = False
    # What was recognised but not read, and why it could not be read at all. Each is a sentence about "it".
    unread: str = ""
    damage: str = ""
    # Whether it is a container of a format that is not read, such as squashfs.
    is_other_format: bool = False
    # The major release of the CUDA toolkit that built it, as far as its code shows.
    cuda_toolkit: int | None = None

    @property
    def needed(self) -> tuple[str, ...]:
        return self.linking.needed if self.linking else ()

    @property
    def is_loose(self) -> bool:
        """Whether it is device code with no host code around it."""
        return self.is_kpack_archive or (bool(self.units) and self.units[0].origin.role == "bare" and not self.unread)


NOTHING = Scan()


def is_kernel_data(path: str) -> bool:
    """Return whether a file is one that its library opens by name, so that only its presence matters."""
    return tensile.is_own_file(posixpath.basename(path)) or aotriton.FOLDER in path


def is_read_later(location: Location) -> bool:
    return bool(_READ_LATER.search(location.members[-1])) or tensile.is_lazy_index(location.name)


def summed_up(files: Sequence[BuiltFile], location: Location) -> Scan:
    """Join the walk's records into one. There are several for a static archive."""
    files = [file for file in files if file.kind != "other" or file.unread or file.damage]
    if not files:
        return NOTHING
    first = files[0]
    needs = first.linking if first.location == location else None
    if first.damage and first.location == location:
        return Scan(damage=first.damage)
    if first.kind == "kpack":
        return Scan(bundles=first.bundles, is_kpack_archive=True)
    units: list[Unit] = []
    unread: list[str] = []
    for file in files:
        subject = "it" if file.location == location else f"its member {file.location.name}"
        unread += (f"{subject} {what}" for what in bundles.unread_in(file))
        if file.damage:
            unread.append(f"{subject} can't be read: {file.damage}")
        units += bundles.numbered(origin_of(file), bundles.units_of(file, finds_stubs=True))
    if needs and units and not any(unit.must_load for unit in units):
        units += _unit_among_data(first)
    return Scan(
        linking=needs,
        units=tuple(units),
        bundles=() if first.is_scattered else first.bundles,
        kpack_reference=first.kpack_reference,
        unread="; ".join(dict.fromkeys(unread)),
        cuda_toolkit=_cuda_toolkit(first),
        is_other_format=first.kind == "other" and first.location == location,
    )


def _unit_among_data(file: BuiltFile) -> list[Unit]:
    """A library with only a stub where fatbins belong may keep them among its data, as cuFFT does.

    It then picks among them by itself, so they count as one unit.
    """
    kinds = {image.target: image for fatbin in file.among_data for image in fatbin.images}
    code = tuple(bundles.code_in(None, kinds.values()))
    return [Unit(origin_of(file), len(file.bundles) + 1, code)] if code else []


def _cuda_toolkit(file: BuiltFile) -> int | None:
    return max((image.toolkit for bundle in file.bundles for image in bundle.images), default=0) or None
