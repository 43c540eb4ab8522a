"""The protocol of a vendor's `rewriting` part. The code of a vendor that has no such part is never removed."""

from collections.abc import Collection, Iterable, Sequence

from offloadarch.core import plugins
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Image
from offloadarch.formats.rewriting.pieces import CannotRewrite, Scratch

_NOT_WRITTEN = "its device code is in a format that slim does not write"


class CodeRewriter:
    """Writes one vendor's formats, and says what must stay besides the code that its load rule chooses."""

    def bundle_with_only(self, bundle: Bundle, kept: Sequence[int], scratch: Scratch) -> Region:
        """Return a bundle with only the images at these indexes, whose order and bytes stay. Raises Unreadable."""
        raise CannotRewrite(_NOT_WRITTEN)

    def archive_with_only(self, archive: BuiltFile, kept: Collection[str]) -> Region:
        """Return an archive of several libraries' code with only the images that have these names."""
        raise CannotRewrite(_NOT_WRITTEN)

    def entry_of(self, image: Image, entry: Entry) -> Entry:
        """Return the entry by which an image stays or goes, given the one by which it is loaded."""
        return entry

    def in_doubt(self, code: Collection[Entry], gpu: TargetId) -> Iterable[Entry]:
        """Return the code that a GPU may load from a unit, although the load rule does not count on it."""
        return ()

    def for_later_gpus(self, code: Collection[Entry], gpus: Sequence[TargetId]) -> Iterable[Entry]:
        """Return the portable code of a unit that GPUs after these would compile."""
        return ()


# Stands for the part of a vendor that has none.
ABSENT = CodeRewriter()


def of(vendor: str) -> CodeRewriter:
    return (plugins.vendor_part(vendor, "rewriting") if vendor else None) or ABSENT
