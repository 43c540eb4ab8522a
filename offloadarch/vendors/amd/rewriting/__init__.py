"""How `slim` rewrites AMD's containers, and what it keeps of them besides the code that HIP chooses."""

from collections.abc import Collection, Iterable, Sequence

from offloadarch.core import catalog
from offloadarch.core.runtime import Entry
from offloadarch.core.target_id import TargetId
from offloadarch.formats.rewriting.rewriters import CodeRewriter
from offloadarch.vendors.amd.rewriting import kpack_archive, offload_bundles
from offloadarch.vendors.amd.vendor import SPIRV


class AmdRewriter(CodeRewriter):
    bundle_with_only = staticmethod(offload_bundles.with_only)
    archive_with_only = staticmethod(kpack_archive.with_only)

    def in_doubt(self, code: Collection[Entry], gpu: TargetId) -> Iterable[Entry]:
        """Any GPU may be a member of a generic that the catalog lacks."""
        return (entry for entry in code if entry.target.is_generic and not catalog.find(entry.target.processor))

    def for_later_gpus(self, code: Collection[Entry], gpus: Sequence[TargetId]) -> Iterable[Entry]:
        return (entry for entry in code if entry.target.processor == SPIRV)


PART = AmdRewriter()
