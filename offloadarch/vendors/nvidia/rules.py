"""NVIDIA's rules for a list, in which a processor has a cubin, PTX, and their `a` and `f` forms."""

from collections.abc import Collection, Iterator, Mapping

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor, dotted
from offloadarch.core.rules import ListRules, Membership
from offloadarch.core.target_id import TargetId, bare, facts, releases
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.nvidia import vendor

# Older processors exist, but are built only where a compiler or a CUDA release vouches for them.
OLDEST_IN_USE = (5, 0)


class NvidiaRules(ListRules):
    numbers_are_one_line = True

    def groups(self, processor: Processor) -> Iterator[Membership]:
        yield Membership(
            "nvidia", "every NVIDIA processor from sm_50 on", is_selected=processor.version >= OLDEST_IN_USE
        )

    def forms(self, processor: Processor) -> Iterator[TargetId]:
        for suffix in ("", *processor.suffixes):
            yield from (TargetId(processor=processor.name, suffix=suffix, ptx=ptx) for ptx in (False, True))

    def describe(self, target: TargetId) -> Mapping[str, object]:
        every_gpu = (TargetId(processor=name) for name in catalog.processors())
        return {
            "CUDA": releases(target).toolkit,
            "triples": vendor.Nvidia.triple,
            "suffixes": listed(facts(target).suffixes),
            "runs on": listed(gpu for gpu in every_gpu if target.loads_on(gpu)),
        }

    def retirement(self, target: TargetId) -> str | None:
        processor = facts(target)
        end = processor.releases.toolkit.end
        if not end:
            return None
        new_name = f", which calls it {processor.renamed}" if processor.renamed else ""
        return f"{target} is retired from CUDA {dotted(end)} on{new_name}."

    def obsolescence(self, target: TargetId) -> str | None:
        end = facts(target).releases.toolkit.end
        if end and facts(target).version < OLDEST_IN_USE:
            return f"is retired: CUDA {dotted(end)} removed it, and the oldest in use is sm_50"
        return None

    def conflict(self, one: TargetId, other: TargetId) -> Note | None:
        if {one.suffix, other.suffix} != {"", "f"} or one.ptx or other.ptx:
            return None
        reason = f"{one} and {other} conflict: they give the same code, and nvcc refuses the pair."
        return Note("conflict", listed([one, other]), reason, "Keep one of them.")

    def narrow(self, request: TargetId, supported: Collection[TargetId]) -> list[TargetId]:
        return sorted(supported) if request == bare(request) else []


def read(text: str) -> TargetId | None:
    """Return the NVIDIA ID that lower-case text spells, or None."""
    name = vendor.PART.read_name(text)
    return TargetId(processor=name.processor, suffix=name.suffix, ptx=name.ptx) if name else None


def number(target: TargetId) -> str:
    """Return a target's name without its prefix, such as "90a"."""
    return target.processor.removeprefix("sm_") + target.suffix


def twin(target: TargetId) -> TargetId:
    """Return the cubin for some PTX, or the PTX for a cubin."""
    return TargetId(processor=target.processor, suffix=target.suffix, ptx=not target.ptx)


def cubin(target: TargetId) -> TargetId:
    """Return a cubin as it is, and the cubin for some PTX. clang knows both only by that name."""
    return twin(target) if target.ptx else target


def release_of_ptx(version: Version) -> Version:
    """Return the CUDA release that introduced a version of PTX, by the release notes of the PTX ISA."""
    major, minor = version
    if major < 7:
        return ()  # older than any driver in use
    if major == 8 and minor > 5:
        return 12, minor + 1  # CUDA 12.6 introduced no new version
    return major + 4, minor


PART = NvidiaRules()
