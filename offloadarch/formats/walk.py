"""The one walk through folders, archives and container images. Nothing is run, loaded or unpacked to disk.

A file, an archive or an image that is damaged gets a record with its `damage`, so that it hides no other. Only
OverLimit is raised.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from offloadarch.formats import file_names, sifting
from offloadarch.formats.containers import container_image, folder
from offloadarch.formats.containers.container_image import Manifest
from offloadarch.formats.containers.file_tree import File, FileTree, of_archive
from offloadarch.formats.file_reader import FileReader, WalkOptions, damaged
from offloadarch.formats.filesystem import Disk, FileSystem
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.support.progress import Progress

_DEFAULT_OPTIONS = WalkOptions()
_FILES_WORTH_A_PROCESS = 2000


class ImageFiles(NamedTuple):
    """A container image with its layers stacked, and what it says about how it is run."""

    files: FileSystem
    manifest: Manifest
    # Those of all the images that were saved together with it.
    all_cpus: frozenset[str]

    @property
    def environment(self) -> dict[str, str]:
        return dict(self.manifest.environment)

    @property
    def cpu(self) -> str:
        return self.manifest.cpu


class Listing(NamedTuple):
    """A named file, or the files of one folder, archive or image, without those of the archives and images in it."""

    files: FileSystem
    # The named file, or the top folder.
    root: str
    # The records of each file that has a known format or is damaged. A static archive has one for each member.
    built: dict[str, tuple[BuiltFile, ...]]
    # The files that `is_data` picked.
    data: list[str]
    # The image that it is, or is in.
    image: ImageFiles | None = None


class Walk:
    """One walk over any number of paths, which reads each file once."""

    def __init__(self, options: WalkOptions = _DEFAULT_OPTIONS, progress: Progress = iter) -> None:
        self.disk = Disk()
        self._options = options
        self._reader = FileReader(options)
        self._progress = progress
        # None stands for a file of no interest.
        self._read_on_disk: dict[str, File | None] = {}

    def listings(
        self, path: str, is_wanted: Callable[[str], bool] = bool, hides_image_name: bool = False
    ) -> list[Listing]:
        """Return the listing of a file or a folder, and one for each archive and image in it.

        `is_wanted` picks among the files of a folder. If the path is itself an image, `hides_image_name` gives its
        files the paths that they have in a container.
        """
        hidden = Location(path) if hides_image_name else None
        listing = Listing(self.disk, path, {}, [])
        if os.path.isdir(path):
            return self._fill(listing, folder.files(path, is_wanted), hidden)
        if self._options.is_ignored(Location(path)):
            return []
        file = self._read_on_disk[path] = self._reader.on_disk(path, is_named=True)
        return [listing, *self._add(listing, path, file, hidden)]

    def records(self, files: FileSystem, path: str) -> tuple[BuiltFile, ...]:
        """Return what `Listing.built` has for a path, whether or not that was listed. Links are followed."""
        file = self._file(files, path)
        return file.records_at(files.location(path)) if file and file.is_built else ()

    def region(self, region: Region, location: Location) -> list[BuiltFile]:
        """Return the records of all that a region holds, and then its own, even if it has no known format."""
        file = self._reader.region(region, location)
        return [*_records_in(self._archive(file, location, None, None)), *file.records]

    def _file(self, files: FileSystem, path: str) -> File | None:
        if isinstance(files, FileTree):
            return files.file(path)
        if path not in self._read_on_disk:
            self._read_on_disk[path] = self._reader.on_disk(path)
        return self._read_on_disk[path]

    def _fill(self, listing: Listing, paths: Sequence[str], hidden: Location | None) -> list[Listing]:
        """Add these files to a listing. Return it, and the listings of the archives and images among them."""
        files = listing.files
        found = [listing]
        for top in container_image.folders_among(files, paths):
            try:
                manifests = container_image.manifests(files, top)
                found += self._images(files, top, manifests, hidden)
                paths = container_image.without_own_files(files, top, manifests, paths)
            except OverLimit:
                raise
            except Unreadable as error:
                listing.built[top] = (damaged(files.location(top), error)._replace(kind="image"),)
                paths = [path for path in paths if not path.startswith(os.path.join(top, ""))]
        paths = [path for path in paths if not self._options.is_ignored(files.location(path))]
        if files is self.disk:
            data = dict.fromkeys(path for path in paths if self._options.is_data(Location(path)))
            listing.data.extend(data)
            paths = [path for path in paths if path not in data]
            self._read_from_disk(paths)
        for path in paths:
            if file := self._file(files, path):
                found += self._add(listing, path, file, None)
        return found

    def _read_from_disk(self, paths: Sequence[str]) -> None:
        """Read the files whose names promise a format first, while the others are sifted."""
        unread = [path for path in paths if path not in self._read_on_disk]
        first = dict.fromkeys(filter(file_names.promises_a_format, unread))
        others = [path for path in unread if path not in first]
        is_shared = self._options.may_start_a_process and len(others) >= _FILES_WORTH_A_PROCESS
        with sifting.in_background(others) if is_shared else nullcontext(sifting.is_plain) as is_plain:
            for path in self._progress([*first, *others]):
                self._read_on_disk[path] = self._reader.on_disk(path) if path in first or not is_plain(path) else None

    def _add(self, listing: Listing, path: str, file: File, hidden: Location | None) -> list[Listing]:
        """Add a file to a listing. If it is an archive, return the listings of what it holds."""
        if file.is_data:
            listing.data.append(path)
        elif file.is_built:
            listing.built[path] = file.records_at(listing.files.location(path))
        if file.members is None:
            return []
        return self._archive(file, listing.files.location(path), listing.image, hidden)

    def _archive(
        self, file: File, location: Location, image: ImageFiles | None, hidden: Location | None
    ) -> list[Listing]:
        tree, paths = of_archive(file.members or (), location)
        return self._fill(Listing(tree, "/", {}, [], image), paths, hidden)

    def _images(
        self, files: FileSystem, top: str, manifests: Sequence[Manifest], hidden: Location | None
    ) -> list[Listing]:
        location = files.location(top)
        is_hidden = hidden is not None and location.is_on_disk and os.path.samefile(location.path, hidden.path)
        all_cpus = frozenset(manifest.cpu for manifest in manifests)
        found = []
        for number, manifest in enumerate(manifests, start=1):
            shown = None if is_hidden else location
            if len(manifests) > len(all_cpus):  # one machine gets several, so its findings must say which
                shown = location.inside(f"[{manifest.tag or number}]")
            tree = FileTree(shown, manifest.working_folder)
            container_image.stack(tree, manifest, files, lambda path: self._file(files, path))
            image = ImageFiles(tree, manifest, all_cpus)
            found += self._fill(Listing(tree, "/", {}, [], image), sorted(tree.files()), None)
        return found


def _records_in(listings: Iterable[Listing]) -> list[BuiltFile]:
    return [record for listing in listings for records in listing.built.values() for record in records]


def read_path(path: str, options: WalkOptions = _DEFAULT_OPTIONS) -> list[BuiltFile]:
    """Return the records of the built files in a folder or an archive, or of the one file at this path."""
    return _records_in(Walk(options).listings(path))


def read_region(region: Region, location: Location) -> list[BuiltFile]:
    return Walk().region(region, location)
