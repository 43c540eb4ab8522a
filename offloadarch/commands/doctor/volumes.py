"""A volume is a file system whose files can be scanned: the disk, an archive, or a container image."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property

from offloadarch.commands.doctor.libraries import Package
from offloadarch.commands.doctor.scanning import Scan, summed_up
from offloadarch.formats.filesystem import Disk, FileSystem
from offloadarch.formats.hosts.loader import Loader
from offloadarch.formats.packages import Owners
from offloadarch.formats.walk import Walk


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


def of_files(
    walk: Walk,
    files: FileSystem,
    environment: Mapping[str, str],
    package: Package | None = None,
    is_image: bool = False,
) -> Volume:
    scan = cache(lambda path: summed_up(walk.records(files, path), files.location(path)))
    return Volume(files, scan, environment, package, is_image)


def of_disk(environment: Mapping[str, str], named: object) -> Volume:
    walk = Walk()
    return of_files(walk, walk.disk, environment)
