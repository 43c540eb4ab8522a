"""How `slim` rewrites NVIDIA's fatbins, and what it keeps of them besides the code that the driver chooses."""

from collections.abc import Collection, Iterator, Sequence

from offloadarch.core import catalog, loading
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId, bare, facts, of_vendor
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Bundle, Image
from offloadarch.formats.rewriting.pieces import Scratch, joined
from offloadarch.formats.rewriting.rewriters import CodeRewriter
from offloadarch.vendors.nvidia.device_code import fatbin
from offloadarch.vendors.nvidia.load_rule import FORCE_JIT
from offloadarch.vendors.nvidia.rules import twin

_ONLY_PTX = Runtime(switches=frozenset({FORCE_JIT}))


class NvidiaRewriter(CodeRewriter):
    def bundle_with_only(self, bundle: Bundle, kept: Sequence[int], scratch: Scratch) -> Region:
        stored, spans = bundle.stored, fatbin.entry_spans(bundle)
        entries = [stored.part(spans[index].offset - stored.start, spans[index].size, "an entry") for index in kept]
        magic, version, header_size, _ = stored.unpack(0, fatbin.HEADER.format, "a fatbin's header")
        header = fatbin.HEADER.pack(magic, version, header_size, sum(entry.size for entry in entries))
        rest_of_header = stored.part(len(header), header_size - len(header), "a fatbin's header")
        return joined([header, rest_of_header, *entries])

    def entry_of(self, image: Image, entry: Entry) -> Entry:
        """Code for link-time optimisation can be compiled for later GPUs too, like PTX."""
        return entry._replace(target=twin(entry.target)) if image.name == "lto" else entry

    def in_doubt(self, code: Collection[Entry], gpu: TargetId) -> Iterator[Entry]:
        """Yield the cubins that fail to fit only because one side is a Jetson. Reports on that differ for CUDA 13."""
        sure = [entry.target for entry in loading.choice(code, gpu).candidates if not entry.target.ptx]
        for entry in code:
            built_for, chip = facts(entry.target), facts(gpu)
            is_older_sibling = (
                entry.target == bare(entry.target) and chip.version[:1] < built_for.version < chip.version
            )
            would_be_preferred = all(entry.target > target for target in sure)
            if is_older_sibling and would_be_preferred and "tegra" in (built_for.kind, chip.kind):
                yield entry

    def for_later_gpus(self, code: Collection[Entry], gpus: Sequence[TargetId]) -> Iterator[Entry]:
        for gpu in of_vendor((TargetId(processor=name) for name in catalog.processors()), "nvidia"):
            if gpus and gpu >= min(gpus):
                yield from loading.choice(code, gpu, _ONLY_PTX).candidates
        plain_ptx = [entry for entry in code if entry.target.ptx and not entry.target.suffix and not entry.flaw]
        if plain_ptx:
            yield max(plain_ptx)  # the newest serves GPUs that the catalog lacks


PART = NvidiaRewriter()
