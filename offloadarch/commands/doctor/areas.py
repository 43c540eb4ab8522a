"""Lists the files under the paths that `doctor` is given, and opens the archives and images among them."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import translate
from typing import NamedTuple

from offloadarch.commands.doctor import scanning, volumes
from offloadarch.commands.doctor.scanning import Scan
from offloadarch.commands.doctor.volumes import Volume
from offloadarch.formats import packages
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.io.limits import OverLimit
from offloadarch.formats.model import Location
from offloadarch.formats.walk import Listing, Walk
from offloadarch.judge.paths import damaged, over_limit
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress


class ImageSettings(NamedTuple):
    """What a container image says about how it is run."""

    volume: Volume
    cpu: str
    # Those of all the images that were saved together with it.
    all_cpus: frozenset[str]


class Area(NamedTuple):
    """A named file, or the files of one folder, archive or image, without those of the archives in it."""

    volume: Volume
    # The file, or the top folder.
    root: str
    # The files that hold anything of interest.
    scans: dict[str, Scan]
    # The files that a library opens by name, which are not scanned.
    kernel_data: list[str]
    is_named_file: bool = False
    # The image that it is, or is in.
    image: ImageSettings | None = None


class Explorer:
    def __init__(self, environment: Mapping[str, str], ignore: Sequence[str], progress: Progress) -> None:
        self._walk = Walk(
            lambda location: scanning.is_kernel_data(str(location)),
            scanning.is_read_later,
            self._is_ignored,
            progress,
            searches_data=True,
            skips_bitcode=True,
        )
        disk = self._walk.disk
        self._volumes: dict[FileSystem, Volume] = {disk: volumes.of_files(self._walk, disk, environment)}
        # A pattern may match the end of a path, or a folder on the way.
        forms = [form for glob in ignore for form in (f"*/{glob.strip('/')}", f"*/{glob.strip('/')}/*")]
        self._ignore = re.compile("|".join(map(translate, forms))) if forms else None
        self.ignored: set[Location] = set()

    def is_ignored(self, volume: Volume, path: str) -> bool:
        return self._is_ignored(volume.files.location(path))

    def _is_ignored(self, location: Location) -> bool:
        if self._ignore is None:
            return False
        if self._ignore.match("/" + str(location).replace(os.sep, "/")):
            self.ignored.add(location)
        return location in self.ignored

    def areas(self, path: str, is_named: bool, is_alone: bool) -> list[Area]:
        """Return the areas at a path. An image that `is_alone` shows its files' paths with nothing in front."""
        try:
            areas = [self._area(each) for each in self._walk.listings(path, hides_image_name=is_alone)]
        except OverLimit as error:
            raise over_limit(path, error) from None
        if not areas or os.path.isdir(path):
            return areas
        scan = areas[0].volume.scan(path)
        if scan.damage and (is_named or len(areas) > 1):
            raise damaged(path, scan.damage)
        if is_named and scan.is_other_format:
            raise failure("unread", path, f"can't tell what {path} holds: {scan.unread}.")
        return areas[1:] or [areas[0]._replace(scans={path: scan}, is_named_file=is_named)]

    def _area(self, listing: Listing) -> Area:
        files, image = listing.files, listing.image
        for first, *_ in listing.built.values():
            if first.kind == "image":
                reason = f"can't read the image {first.location}: {first.damage}."
                raise failure("bad-file", first.location, reason, "Pull or save it again.")
        if image and files is image.files:
            self._volumes[files] = volumes.of_files(self._walk, files, image.environment, is_image=True)
        elif files not in self._volumes:
            place = files.location("/")
            holders = (Location(place.path, place.members[:count]) for count in range(len(place.members), -1, -1))
            package = next(filter(None, map(packages.of_archive, holders)), None)
            self._volumes[files] = volumes.of_files(self._walk, files, {}, package)
        volume = self._volumes[files]
        settings = ImageSettings(self._volumes[image.files], image.cpu, image.all_cpus) if image else None
        scans = {path: volume.scan(path) for path in sorted(listing.built)}
        return Area(volume, listing.root, scans, listing.data, image=settings)
