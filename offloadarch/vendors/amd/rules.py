"""AMD's rules, for processors with features, generic targets and SPIR-V. `Vendor` describes the functions."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from offloadarch.core.catalog import model
from offloadarch.core.catalog.model import SPIRV, Processor, Window, dotted
from offloadarch.core.membership import Membership
from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.target_id import TargetId, facts, members, with_features, without_features
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

TITLE = "AMD"
LANGUAGE = "HIP"
FEATURES: tuple[str, ...] = model.FEATURES

_FIRST_IN_ALL = (9, 0, 0)
_NEWEST_CONFIRMED = model.CONFIRMED_HIP[1]
# This release takes the first entry of an uncompressed bundle that fits. Later ones prefer a processor to its generic.
TAKES_THE_FIRST = (6, 4)
_FLAWS = {"unlinked": "is not linked, and needs a link first", "foreign": "is for Mesa or PAL; HIP takes only HSA code"}


def forms(processor: Processor) -> Iterator[TargetId]:
    yield TargetId(processor=processor.name)


def groups(processor: Processor) -> Iterator[Membership]:
    in_all = processor.is_concrete and processor.version >= _FIRST_IN_ALL
    yield Membership("amd", "every AMD processor from gfx900 on", is_selected=in_all)
    if in_all:
        yield Membership("all", "every AMD processor from gfx900 on")
    if processor.is_concrete:
        major, minor, _ = processor.version
        yield Membership(processor.kind, "a kind of AMD GPU", is_selected=in_all)
        for family in (f"gfx{major}", f"gfx{major}xx", f"gfx{major}{minor:x}x"):
            yield Membership(family, "a number family")


def describe(target: TargetId) -> Mapping[str, object]:
    processor = facts(target)
    architectures = filter(None, ["spirv64" if processor.name == SPIRV else "amdgcn", processor.subarch])
    lines: dict[str, object] = {"triples": listed(f"{architecture}-amd-amdhsa" for architecture in architectures)}
    for feature in FEATURES:
        state = processor.features.get(feature, "unsupported")
        since = processor.selectable_since.get(feature)
        lines[feature] = f"{state} from LLVM {since}" if since else state
    return {**lines, "generic": processor.generic}


def obsolescence(target: TargetId) -> str | None:
    return None


def conflict(one: TargetId, other: TargetId) -> Note | None:
    """clang wants each feature in all of a processor's IDs, or in none."""
    uneven = sorted(one.features.keys() ^ other.features.keys())
    if not uneven:
        return None
    any_mode = {without_features(target, uneven) for target in (one, other)}
    each_mode = {one, other}
    for feature in uneven:
        each_mode = {
            with_features(target, {feature: on} | target.features) for target in each_mode for on in (True, False)
        }
    reason = f"{one} and {other} conflict: for one processor, a feature ({listed(uneven)}) is in every ID or in none."
    fix = (
        f"Write {_as_selection(any_mode)} for code that runs in any mode, or {_as_selection(each_mode)} for each mode."
    )
    return Note("conflict", listed([one, other]), reason, fix)


def _as_selection(targets: Iterable[TargetId]) -> str:
    return ";".join(map(str, sorted(targets)))


def narrow(request: TargetId, supported: Collection[TargetId]) -> list[TargetId]:
    narrowed = set()
    for allowed in supported:
        features = allowed.features | request.features
        if allowed.features.items() <= features.items():  # the request contradicts none of them
            narrowed.add(with_features(request, features))
    return sorted(narrowed)


def clang_flags(targets: Sequence[TargetId]) -> list[str]:
    return [f"--offload-arch={target}" for target in targets]


def cmake_architectures(targets: Sequence[TargetId]) -> list[str]:
    return [str(target) for target in targets]


def gpus(target: TargetId) -> list[TargetId]:
    if target.processor == SPIRV:
        reason = f"{SPIRV} is code, not a GPU to run on."
        raise failure("bad-selection", SPIRV, reason, "Name processors, products or native.")
    return members(target) or [target]


def window(code: TargetId, gpu: TargetId) -> Window:
    """Return the HIP releases that load some code that fits a GPU, provided that they know the GPU at all."""
    if code.is_generic:
        return facts(gpu).generic_rocm or facts(code).rocm
    return facts(code).rocm if code.processor == SPIRV else Window()


def by_preference(fitting: Iterable[Entry]) -> list[Entry]:
    """HIP prefers the processor's own code, then its generic, then SPIR-V. That is also the order in which IDs sort."""
    return sorted(fitting)


def choose(fitting: Collection[Entry], gpu: TargetId, runtime: Runtime) -> Choice:
    preferred = by_preference(fitting)
    usable = [entry for entry in preferred if not _obstacle(entry, gpu, runtime)]
    if not usable:
        return Choice(obstacle=_obstacle(preferred[0], gpu, runtime))
    best = usable[0]
    if runtime.release in (None, TAKES_THE_FIRST) and best.target.processor != SPIRV:
        # The order in the file decides, so any machine code that this release can load may be taken.
        rivals = [entry for entry in preferred if _may_be_taken_first(entry, gpu)]
        return Choice(tuple(dict.fromkeys([best, *rivals])))
    return Choice(tuple(entry for entry in usable if entry.target.processor == best.target.processor))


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


def why_not(code: Collection[TargetId], gpu: TargetId, missed: Sequence[TargetId]) -> str:
    wanted = list(filter(None, [gpu.processor, facts(gpu).generic]))
    for_other_modes = sorted(target for target in code if target.processor in wanted)
    if for_other_modes:
        return f"{listed(for_other_modes)} does not load in the mode {listed(missed)}"
    return f"there is no code for {' or '.join(wanted)}"


def caveat(code: Entry, gpu: TargetId) -> str | None:
    if code.target.processor == SPIRV:
        return "which the runtime (ROCm 6.4 or later) compiles at load"
    if code.target.is_generic:
        releases = facts(gpu).generic_rocm
        if facts(gpu).runtime_lacks_generic:
            return "which released HIP runtimes may not yet load there; name it to be sure"
        if releases and releases.end:
            return f"which only HIP {dotted(releases.first)} loads there"
        if releases:
            return f"which needs {_first_release(releases)} to load there"
    if code.needs:
        return (
            "in a compressed format that HIP 6.3 can't read; COMPRESSED_BUNDLE_FORMAT_VERSION=2 makes one that it can"
        )
    return None
