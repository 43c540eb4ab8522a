"""The protocol of a vendor's `kernel_data` part, which knows the kernels that its libraries keep in other files."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from offloadarch.core import plugins
from offloadarch.core.target_id import TargetId
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.model import BuiltFile, Image, Location

# Returns what a walk reads from the file at a path.
ReadRecords = Callable[[str], Sequence[BuiltFile]]


class Shortfall(NamedTuple):
    """What is wrong with a library's kernel data, for one GPU."""

    reason: str
    # "unsupported" if the project has no kernels for such a GPU at all, so that its callers do without it there.
    # "unknown" if the files could not be read, and "harmless" if the library can do without them.
    severity: Literal["fails", "unsupported", "unknown", "harmless"] = "fails"
    # What to do, where installing the files is not the answer.
    fix: str | None = None


class KernelData:
    """Kernels that a library keeps in other files. A subclass overrides what its kind has."""

    # The project whose kernels these are, such as "hipBLASLt". It is empty for a library's own code that was moved.
    project = ""
    # What the files are called, such as "Tensile files".
    noun = ""
    is_optional = False

    def __init__(self, files: FileSystem, path: str) -> None:
        self._files = files
        self.path = path
        self.location = files.location(path)

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        """Return what the library would miss on a GPU whose ID states all its features."""
        raise NotImplementedError

    def places(self) -> list[str]:
        """Return the files and folders whose device code is a part of this data, and is not judged by itself."""
        return [self.path]

    def files(self) -> dict[Location, int]:
        """Return the size of each of its files."""
        return {}

    def sizes(self) -> dict[TargetId, int]:
        """Return the bytes for each target, as far as the files' names tell."""
        return {}

    def moved_code(self) -> list[Sequence[Image]]:
        """Return the images of each unit that was moved out of the library."""
        return []

    def spare(self, gpus: Collection[TargetId]) -> list[Location]:
        """Return the files that none of these GPUs would open, in a safe order to remove. Raises Unreadable."""
        return []

    def doubts(self) -> list[Location]:
        """Return the folders of which it is not known which GPUs they are for."""
        return []


class KernelDataSearch(Protocol):
    """Finds one vendor's kernel data in one file system. The vendor's PART is the class."""

    def __init__(self, files: FileSystem, read_records: ReadRecords) -> None: ...

    @staticmethod
    def is_data(path: str) -> bool:
        """Return whether a file counts by its name alone, so that a walk need not open it."""

    @staticmethod
    def is_read(path: str) -> bool:
        """Return whether the bytes of such a file will be asked for."""

    def of_library(
        self,
        file: BuiltFile,
        real_path: str,
        names: Sequence[str],
        folders: Sequence[str],
        environment: Mapping[str, str],
    ) -> list[KernelData]:
        """Return a library's kernel data, even if it is not there.

        `names` are its SONAME and file names in lower case, and `folders` are those that it may be loaded from.
        """

    def among(self, paths: Sequence[str]) -> Iterator[KernelData]:
        """Yield the kernel data that some files are a part of. `is_data` has picked them."""


def search_types() -> Mapping[str, type[KernelDataSearch]]:
    return plugins.vendor_parts("kernel_data")


def searches(files: FileSystem, read_records: ReadRecords) -> dict[str, KernelDataSearch]:
    return {vendor: search(files, read_records) for vendor, search in search_types().items()}
