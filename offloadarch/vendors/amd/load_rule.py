"""What HIP loads on an AMD GPU. It prefers the processor's own code, then its generic, and then SPIR-V."""

from collections.abc import Collection

from offloadarch.core.catalog.model import Window, dotted
from offloadarch.core.loading import NEWEST, LoadRule
from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.target_id import TargetId, facts
from offloadarch.support.notes import Note
from offloadarch.vendors.amd.facts import amd_facts
from offloadarch.vendors.amd.vendor import CONFIRMED_HIP, SPIRV, Amd

_NEWEST_CONFIRMED = CONFIRMED_HIP[1]
# This release takes the first entry of an uncompressed bundle that fits. Later ones prefer a processor to its generic.
TAKES_THE_FIRST = (6, 4)
_OLD_FORMAT = "COMPRESSED_BUNDLE_FORMAT_VERSION=2"
_FLAWS = {"unlinked": "is not linked, and needs a link first", "foreign": "is for Mesa or PAL; HIP takes only HSA code"}


class AmdLoadRule(LoadRule):
    takes_the_first = TAKES_THE_FIRST

    def runtimes(self) -> list[Runtime]:
        from offloadarch.core.catalog import releases

        return [NEWEST, *(Runtime(release.minor) for release in releases.known(Amd.toolkit))]

    def choose(self, fitting: Collection[Entry], gpu: TargetId, runtime: Runtime) -> Choice:
        preferred = self.by_preference(fitting)
        usable = [entry for entry in preferred if not _obstacle(entry, gpu, runtime)]
        if not usable:
            return Choice(obstacle=_obstacle(preferred[0], gpu, runtime))
        best = usable[0]
        if runtime.release in (None, TAKES_THE_FIRST) and best.target.processor != SPIRV:
            # The order in the file decides, so any machine code that this release can load may be taken.
            rivals = [entry for entry in preferred if _may_be_taken_first(entry, gpu)]
            return Choice(tuple(dict.fromkeys([best, *rivals])))
        return Choice(tuple(entry for entry in usable if entry.target.processor == best.target.processor))

    def caveat(self, code: Entry, gpu: TargetId) -> str | None:
        if code.target.processor == SPIRV:
            return "which the runtime (ROCm 6.4 or later) compiles at load"
        if code.target.is_generic:
            releases = amd_facts(gpu.processor).generic_rocm
            if facts(gpu).runtime_lacks_generic:
                return "which released HIP runtimes may not yet load there; name it to be sure"
            if releases and releases.end:
                return f"which only HIP {dotted(releases.first)} loads there"
            if releases:
                return f"which needs {_first_release(releases)} to load there"
        if code.needs:
            return f"in a compressed format that HIP 6.3 can't read; {_OLD_FORMAT} makes one that it can"
        return None

    def ambiguity(self, targets: Collection[TargetId], gpu: TargetId) -> Note:
        note = super().ambiguity(targets, gpu)
        if not any(target.is_generic for target in targets):
            return note
        why = "HIP 6.4 takes the generic from an uncompressed file, where 7.2 takes the processor's own code."
        fix = "To be sure, expand the generic, or use --offload-compress."
        return note._replace(reason=f"{note.reason.removesuffix('.')}: {why}", advice=fix)


def window(code: TargetId, gpu: TargetId) -> Window:
    """Return the HIP releases that load some code that fits a GPU, provided that they know the GPU at all."""
    if code.is_generic:
        return amd_facts(gpu.processor).generic_rocm or facts(code).releases.toolkit
    return facts(code).releases.toolkit if code.processor == SPIRV else Window()


def _may_be_taken_first(entry: Entry, gpu: TargetId) -> bool:
    return not entry.flaw and entry.target.processor != SPIRV and window(entry.target, gpu).holds(TAKES_THE_FIRST)


def _obstacle(entry: Entry, gpu: TargetId, runtime: Runtime) -> str:
    """Return why a runtime can't load an entry that fits the GPU, or nothing if it can."""
    if entry.flaw:
        return f"{entry.target} {_FLAWS[entry.flaw]}"
    hip = f"HIP {dotted(runtime.release or _NEWEST_CONFIRMED)}"
    if runtime.release and runtime.release < entry.needs:
        return f"{hip} can't read the format that {entry.target} is compressed in"
    releases = window(entry.target, gpu)
    if releases.admits(runtime.release):
        return ""
    way_out = f"only {dotted(releases.first)} does" if releases.end else f"that needs {_first_release(releases)}"
    return f"{hip} does not load {entry.target} on {gpu.processor} ({way_out})"


def _first_release(releases: Window) -> str:
    if releases.first > _NEWEST_CONFIRMED:
        return f"a HIP after {dotted(_NEWEST_CONFIRMED)}"
    return f"HIP {dotted(releases.first)}"


PART = AmdLoadRule()
