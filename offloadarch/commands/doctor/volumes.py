"""A volume is a file system whose files can be scanned: the disk, an archive, or a container image."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from offloadarch.commands.doctor.libraries import Package
from offloadarch.commands.doctor.scanning import NOTHING, Scan, Scanner
from offloadarch.formats.containers import container_image
from offloadarch.formats.containers.container_image import ContainerImage, Layer
from offloadarch.formats.containers.file_tree import FileTree, Member
from offloadarch.formats.filesystem import Disk, FileSystem
from offloadarch.formats.hosts.loader import Loader
from offloadarch.formats.io import streams
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region, open_file
from offloadarch.formats.model import Location
from offloadarch.formats.packages import Owners


class Volume:
    def __init__(
        self,
        files: FileSystem,
        scan: Callable[[str], Scan],
        environment: Mapping[str, str],
        package: Package | None = None,
        is_image: bool = False,
    ) -> None:
        """`package` is the one that an archive's name stands for."""
        self.files = files
        self.scan = scan
        self.environment = environment
        self.package = package
        self.is_image = is_image
        self.is_disk = isinstance(files, Disk)

    @cached_property
    def loader(self) -> Loader:
        return Loader(self.files, self.environment, lambda path: self.scan(path).linking)

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.files)


class Unpacked(NamedTuple):
    """A volume that was made from an archive or an image, and the paths of all its regular files."""

    volume: Volume
    paths: list[str]


def of_disk(environment: Mapping[str, str], named: Container[str]) -> Volume:
    """`named` holds the paths that the user gave. Such a file is read even if only a compiler could use it."""
    scanner = Scanner()
    scans: dict[str, Scan] = {}

    def scan(path: str) -> Scan:
        if path not in scans:
            scans[path] = scanner.file(path, path in named)
        return scans[path]

    return Volume(Disk(), scan, environment)


def of_archive(members: Sequence[Member[Scan]], location: Location, package: Package | None) -> Unpacked:
    """An archive is judged as it is shipped, so no environment variable applies to it."""
    tree: FileTree[Scan] = FileTree(location)
    for path, node in members:
        tree.add(path, node)
    return Unpacked(Volume(tree, lambda path: tree.summary(path) or NOTHING, {}, package), sorted(tree.files()))


def of_image(container: ContainerImage, holder: Volume, location: Location | None) -> Unpacked:
    """Stack an image's layers, which are files of `holder`. Raises Unreadable if one is missing or damaged."""
    tree: FileTree[Scan] = FileTree(location)
    tree.working_folder = container.working_folder
    for number, layer in enumerate(container.layers, start=1):
        which = f"layer {number} of {len(container.layers)} ({holder.files.location(layer.path).name})"
        if not holder.files.is_file(layer.path):
            raise Unreadable(f"{which} is missing")
        try:
            container_image.apply_layer(tree, _members_of(layer, holder))
        except OverLimit:
            raise
        except Unreadable as error:
            raise Unreadable(f"{which} can't be read: {error}") from None
    volume = Volume(tree, lambda path: tree.summary(path) or NOTHING, container.environment, is_image=True)
    return Unpacked(volume, sorted(tree.files()))


def _members_of(layer: Layer, holder: Volume) -> Sequence[Member[Scan]]:
    scan = holder.scan(layer.path)
    if scan.damage:
        raise Unreadable(scan.damage)
    if holder.is_disk:
        with open_file(layer.path) as stored:
            return _checked_members(layer, scan, stored)
    if scan.stored is None:
        raise Unreadable("it is not a tar file inside a tar file")
    return _checked_members(layer, scan, scan.stored)


def _checked_members(layer: Layer, scan: Scan, stored: Region) -> Sequence[Member[Scan]]:
    container_image.check_digest(layer, stored)
    if scan.members is not None:
        return scan.members
    from offloadarch.formats.containers import tar_file  # tarfile is slow to import

    # An empty tar file is all zeros, so the scan could not tell it. For anything else, this raises.
    compression = streams.module_for(stored.peek(0, 16))
    next(tar_file.entries(streams.decompressed(stored, compression) if compression else stored), None)
    return []
