"""Lists the files under the paths that `doctor` is given, and opens the archives and images among them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import translate
from typing import NamedTuple

from offloadarch.commands.doctor import scanning, volumes
from offloadarch.commands.doctor.scanning import NOTHING, Scan
from offloadarch.commands.doctor.volumes import Volume
from offloadarch.formats import packages, walk
from offloadarch.formats.containers import container_image, folder
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import open_file
from offloadarch.formats.model import Location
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
        self._named: set[str] = set()
        self._disk = volumes.of_disk(environment, self._named)
        self._progress = progress
        # A pattern may match the end of a path, or a folder on the way.
        forms = [form for glob in ignore for form in (f"*/{glob.strip('/')}", f"*/{glob.strip('/')}/*")]
        self._ignore = re.compile("|".join(map(translate, forms))) if forms else None
        self.ignored: set[Location] = set()

    def is_ignored(self, volume: Volume, path: str) -> bool:
        if self._ignore is None:
            return False
        location = volume.files.location(path)
        if self._ignore.match("/" + str(location).replace(os.sep, "/")):
            self.ignored.add(location)
        return location in self.ignored

    def areas(self, path: str, is_named: bool, is_alone: bool) -> list[Area]:
        """Return the areas at a path. An image that `is_alone` shows its files' paths with nothing in front."""
        alone = Location(path) if is_alone else None
        try:
            if os.path.isdir(path):
                return list(self._explore(self._disk, path, folder.files(path, is_wanted=bool), None, alone))
            if self.is_ignored(self._disk, path):
                return []
            if is_named:
                self._named.add(path)
                _check_named(path, self._disk.scan(path))
            scan = self._disk.scan(path)
            if scan.members is None:
                return [Area(self._disk, path, {path: scan}, [], is_named)]
            return list(self._archive(self._disk, path, scan, None, alone))
        except OverLimit as error:
            raise over_limit(path, error) from None
        except Unreadable as error:
            raise damaged(path, str(error)) from None

    def _explore(
        self, volume: Volume, root: str, paths: list[str], image: ImageSettings | None, alone: Location | None
    ) -> Iterator[Area]:
        for top in _image_folders(volume, paths):
            paths = [path for path in paths if not path.startswith(os.path.join(top, ""))]
            yield from self._images(volume, top, alone)
        area = Area(volume, root, {}, [], image=image)
        upcoming: Iterable[str] = self._progress(paths) if volume is self._disk else paths
        for path in upcoming:
            if self.is_ignored(volume, path):
                continue
            if scanning.is_kernel_data(path):
                area.kernel_data.append(path)
                continue
            scan = volume.scan(path)
            if scan.members is not None:
                yield from self._archive_or_damage(area, path, scan)
            elif scan is not NOTHING:
                area.scans[path] = scan
        yield area

    def _archive_or_damage(self, area: Area, path: str, scan: Scan) -> Iterator[Area]:
        try:
            yield from self._archive(area.volume, path, scan, area.image, None)
        except OverLimit:
            raise
        except Unreadable as error:
            area.scans[path] = Scan(damage=str(error))

    def _archive(
        self, holder: Volume, path: str, scan: Scan, image: ImageSettings | None, alone: Location | None
    ) -> Iterator[Area]:
        location = holder.files.location(path)
        volume, paths = volumes.of_archive(
            scan.members or (), location, packages.of_archive(location) or holder.package
        )
        return self._explore(volume, "/", paths, image, alone)

    def _images(self, holder: Volume, top: str, alone: Location | None) -> Iterator[Area]:
        location = holder.files.location(top)
        is_alone = alone is not None and not location.members and os.path.samefile(location.path, alone.path)
        try:
            images = container_image.images(holder.files, top)
            all_cpus = frozenset(image.cpu for image in images)
            for number, image in enumerate(images, start=1):
                shown = None if is_alone else location
                if len(images) > len(all_cpus):  # one machine gets several, so its findings must say which
                    shown = location.inside(f"[{image.tag or number}]")
                volume, paths = volumes.of_image(image, holder, shown)
                yield from self._explore(volume, "/", paths, ImageSettings(volume, image.cpu, all_cpus), None)
        except OverLimit:
            raise
        except Unreadable as error:
            reason = f"can't read the image {location}: {error}."
            raise failure("bad-file", location, reason, "Pull or save it again.") from None


def _image_folders(volume: Volume, paths: Sequence[str]) -> list[str]:
    marked = {os.path.dirname(path) for path in paths if path.endswith(container_image.MARKS)}
    return [top for top in sorted(marked) if container_image.is_image_folder(volume.files, top)]


def _check_named(path: str, scan: Scan) -> None:
    """Raise an error for a named file about which nothing at all can be said."""
    if scan.damage:
        raise Unreadable(scan.damage)
    if scan.is_other_format:
        raise failure("unread", path, f"can't tell what {path} holds: {scan.unread}.")
    if scan is NOTHING:
        with open_file(path) as region:
            if walk.is_cut_inside_magic(region):
                raise Unreadable(f"it is truncated: it has only {region.size} bytes")
