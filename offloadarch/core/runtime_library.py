"""The protocol of a vendor's `runtime_library` part: the software that its programs are linked with."""

from collections.abc import Iterable, Mapping, Sequence

from offloadarch.core import plugins
from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note


class RuntimeLibrary:
    """With these defaults, any release of the runtime serves any program."""

    # Patterns for the folders in site-packages from which Python packages load its DLLs.
    dll_folders: tuple[str, ...] = ()

    def major_release(self, needed: Sequence[str], built_by: int) -> int | None:
        """Return the runtime's major release for a file that needs these libraries, and that this toolkit built."""
        return None

    def can_be_shipped(self, name: str) -> bool:
        """Return whether a library of this name is a runtime that takes the place of the machine's."""
        return False

    def release_at(self, real_path: str, torch: Mapping[str, Version]) -> Version | None:
        """Return the release of such a library. `torch` has the releases that a PyTorch beside it states."""
        return None

    def oldest_release(self, gpu: TargetId, loaded: Iterable[TargetId]) -> Version:
        """Return the first release that knows a GPU, and that loads these targets on it."""
        return ()

    def too_old(self, major: int, release: Version) -> str:
        return f"it needs release {major} of its runtime, and would get {dotted(release)}"

    def refusal(self, gpu: TargetId, release: Version | None) -> Note | None:
        """Return why a release, or else the newest, does not list a GPU."""
        return None


def runtime_library(vendor: str) -> RuntimeLibrary:
    return plugins.vendor_part(vendor, "runtime_library") or RuntimeLibrary()
