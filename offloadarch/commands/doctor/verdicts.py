"""The verdict for one library by itself, on one GPU. company.py then weighs it against the libraries beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from offloadarch.commands.doctor.libraries import Code, Library, Shortfall
from offloadarch.commands.doctor.machine import Machine
from offloadarch.core import loading
from offloadarch.core.catalog.model import Version, dotted
from offloadarch.core.runtime import Runtime
from offloadarch.core.target_id import TargetId, facts, with_features
from offloadarch.judge.inspection import Load
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed
from offloadarch.vendors.amd import load_rule as amd
from offloadarch.vendors.amd.vendor import SPIRV

Verdict = Literal["fails", "unknown", "partly", "runs"]
WORST_FIRST: Sequence[Verdict] = ("fails", "unknown", "partly", "runs")
Cause = Literal["", "code", "data", "driver", "system", "vendor"]


class Fit(NamedTuple):
    """What a GPU loads from a library's translation units."""

    # The most used first.
    loads: tuple[Load, ...] = ()
    # The code of the units from which it loads nothing, and how many units those are.
    missed: tuple[Code, ...] = ()
    units_without: int = 0
    # Why it loads nothing from them.
    gaps: tuple[str, ...] = ()
    # The oldest release of the driver or of HIP that loads all the others.
    needs: Version = ()
    notes: tuple[Note, ...] = ()


class Ruling(NamedTuple):
    library: Library
    verdict: Verdict
    reason: str
    # What is at fault, if it fails.
    cause: Cause = ""
    fit: Fit = Fit()
    # The oldest driver or HIP release with which it would run. Empty if it would not, or if any will do.
    needs: Version = ()
    # What to do, where the kernel files' own search knows best.
    fix: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def is_usable(self) -> bool:
        """Whether the GPU is known to get kernels from the library."""
        return self.verdict in ("runs", "partly") and bool(self.fit.loads or self.library.kernel_files)


def runtime_for(library: Library, machine: Machine) -> Runtime:
    """Return NVIDIA's driver, or the HIP that the library would use: its own before the machine's."""
    if library.vendor != "amd":
        return machine.driver
    if library.has_own_hip:
        return Runtime(library.own_hip)
    return Runtime(library.local_hip if machine.is_here and library.local_hip else machine.hip)


def judge(library: Library, gpu: TargetId, machine: Machine) -> Ruling:
    """Return the verdict for a library that has code for this GPU's vendor."""
    mismatch = other_platform(library, machine)
    if mismatch:
        return Ruling(library, "fails", mismatch, "system")
    runtime = runtime_for(library, machine)
    ruling = _judge(library, gpu, runtime)
    if ruling.verdict != "fails":
        return ruling
    good_modes = [mode for mode in loading.modes(gpu) if mode != gpu and _would_run(library, mode, runtime)]
    if good_modes:
        reason = f"it loads only as {_common_to(good_modes)}, and the GPU's mode is not known"
        return ruling._replace(verdict="unknown", cause="", reason=reason)
    if runtime != loading.NEWEST:
        with_newest = _judge(library, gpu, loading.NEWEST)
        if with_newest.verdict != "fails":
            reason = _why_it_is_held_back(ruling, with_newest.fit) if ruling.cause == "code" else ruling.reason
            return ruling._replace(cause="driver", reason=reason, needs=with_newest.needs)
    return ruling


def _why_it_is_held_back(ruling: Ruling, with_newest: Fit) -> str:
    """Speak only of the units that the newest driver would load. The others are for other GPUs."""
    gaps = "; ".join(gap for gap in ruling.fit.gaps if gap not in with_newest.gaps)
    count, total = ruling.fit.units_without - with_newest.units_without, ruling.library.unit_count
    return gaps if count == total else f"in {count} of {total} units, {gaps}"


def other_platform(library: Library, machine: Machine) -> str | None:
    """Return why the machine's system or CPU can't run the library, if it can't."""
    if library.system and machine.system and library.system != machine.system:
        return f"it is built for {library.system.title()}, and the machine runs {machine.system.title()}"
    if library.cpu and machine.cpu and library.cpu != machine.cpu:
        return f"it is built for {library.cpu} CPUs, and the machine is {machine.cpu}"
    return None


def _would_run(library: Library, gpu: TargetId, runtime: Runtime) -> bool:
    return _judge(library, gpu, runtime).verdict != "fails"


def _common_to(modes: Sequence[TargetId]) -> TargetId:
    """Return the ID with just those features on which all of these modes agree."""
    shared = [feature for feature in modes[0].features.items() if all(feature in m.features.items() for m in modes)]
    return with_features(modes[0], dict(shared))


def _judge(library: Library, gpu: TargetId, runtime: Runtime) -> Ruling:
    fit = _fit(library, gpu, runtime)
    shortfalls = _shortfalls(library, gpu)
    missing = next((each for each in shortfalls if each.severity == "fails"), None)
    lacks_code = bool(fit.missed) and not _is_built_for(library, gpu, fit)
    # With kpack, the code itself is in the files that are missing.
    if missing and (not lacks_code or any(files.project is None for files in library.kernel_files)):
        return Ruling(library, "fails", missing.reason, "data", fit, fix=missing.fix)
    if lacks_code:
        return Ruling(library, "fails", _why_it_lacks_code(library, gpu, fit), "code", fit)
    if runtime.release and library.runtime_major and library.runtime_major > runtime.release[0]:
        return Ruling(library, "fails", _why_it_is_too_new(library, runtime.release), "driver", fit)
    return _without_failure(library, gpu, fit, shortfalls)


def _without_failure(library: Library, gpu: TargetId, fit: Fit, shortfalls: Sequence[Shortfall]) -> Ruling:
    doubts = [library.unread, *(each.reason for each in shortfalls if each.severity == "unknown")]
    if any(doubts):
        return Ruling(library, "unknown", "; ".join(filter(None, doubts)), fit=fit)
    if not library.units and not library.kernel_files:
        return Ruling(
            library, "unknown", "it holds only an empty stub, so any kernels that it has are made at run time"
        )
    if not library.units and shortfalls:
        return Ruling(library, "unknown", shortfalls[0].reason)
    notes = (*fit.notes, *(Note("caveat", str(gpu), f"{each.reason}.") for each in shortfalls))
    needs = _oldest_release(library, gpu, fit)
    reason = _how_it_loads(fit) if library.units else f"it has {library.kernel_files[0].noun} for this GPU"
    if not fit.missed:
        return Ruling(library, "runs", reason, fit=fit, needs=needs, notes=notes)
    reason += f"; {fit.units_without} of {library.unit_count} units are for other GPUs (optional, by a rule of thumb)"
    return Ruling(library, "partly", reason, fit=fit, needs=needs, notes=notes)


def _shortfalls(library: Library, gpu: TargetId) -> list[Shortfall]:
    found = (files.shortfall(mode) for files in library.kernel_files for mode in loading.modes(gpu))
    return list(dict.fromkeys(filter(None, found)))


def _fit(library: Library, gpu: TargetId, runtime: Runtime) -> Fit:
    loads: Counter[TargetId] = Counter()
    gaps: dict[Code, str] = {}
    needs: list[Version] = [()]
    notes: list[Note] = []
    for code, count in library.units.items():
        outcome = loading.outcome(code, gpu, runtime)
        if outcome.gap:
            gaps[code] = outcome.gap
            continue
        loads.update(dict.fromkeys(outcome.loads, count))
        needs += (entry.needs for entry in code if entry.target in outcome.loads)
        # `needs` says all that the other notes would about NVIDIA's driver, or about a HIP release that is known.
        is_any_hip = gpu.vendor == "amd" and not runtime.release
        notes += (note for note in outcome.notes if is_any_hip or note.code == "ambiguous")
    return Fit(
        loads=tuple(Load(target, loads[target]) for target in sorted(loads, key=lambda each: (-loads[each], each))),
        missed=tuple(gaps),
        units_without=sum(library.units[code] for code in gaps),
        gaps=tuple(sorted(set(gaps.values()))),
        needs=max(needs),
        notes=tuple(dict.fromkeys(notes)),
    )


def _is_built_for(library: Library, gpu: TargetId, fit: Fit) -> bool:
    """Return whether the GPU is on the library's main target list, and not just in a few specialised units.

    No file says which units a program will call, so this is a rule of thumb. docs/doctor.md states it.
    """
    if _is_held_back(gpu, fit):
        return False
    if all(_is_compiled_at_load(load.target) for load in fit.loads):
        return fit.units_without < library.unit_count / 2
    for_several = 0
    by_processor: Counter[str] = Counter()
    for code in fit.missed:
        processors = general_processors(code)
        by_processor.update(dict.fromkeys(processors, library.units[code]))
        if len(processors) > 1:
            for_several += library.units[code]
    for_the_commonest = max(by_processor.values(), default=0)
    return for_several <= library.unit_count / 2 and for_the_commonest <= library.unit_count * 3 / 4


def general_processors(code: Code) -> set[str]:
    """Return the processors that a unit is built for, leaving out NVIDIA's specialised `a` and `f` forms."""
    return {entry.target.processor for entry in code if not entry.target.suffix}


def _is_held_back(gpu: TargetId, fit: Fit) -> bool:
    """Return whether a unit is meant for this GPU, and something such as its mode or its driver stands in the way."""
    modes = loading.modes(gpu)
    for code in fit.missed:
        if gpu.processor in general_processors(code):
            return True
        if any(entry.target.loads_on(mode) for entry in code for mode in modes):
            return True
    return False


def _is_compiled_at_load(target: TargetId) -> bool:
    return target.ptx or target.processor == SPIRV


def _oldest_release(library: Library, gpu: TargetId, fit: Fit) -> Version:
    releases = [fit.needs]
    if library.runtime_major:
        releases.append((library.runtime_major, 0))
    if gpu.vendor == "amd":
        releases.append(facts(gpu).releases.toolkit.first)
        releases += (amd.window(load.target, gpu).first for load in fit.loads)
    return max(releases)


def _why_it_lacks_code(library: Library, gpu: TargetId, fit: Fit) -> str:
    gaps = "; ".join(fit.gaps)
    if not fit.loads:
        return gaps
    reason = f"in {fit.units_without} of {library.unit_count} units, {gaps}"
    return reason if _is_held_back(gpu, fit) else f"{reason} (too many to be optional, by a rule of thumb)"


def _why_it_is_too_new(library: Library, release: Version) -> str:
    if library.vendor == "amd":
        return f"it needs HIP {library.runtime_major}, and the one that it would use is {dotted(release)}"
    return f"it needs CUDA {library.runtime_major}, and the driver is for {dotted(release)}"


def _how_it_loads(fit: Fit) -> str:
    """Return a sentence such as "it loads sm_90 and sm_90a, and has compute_80 compiled at load"."""
    targets = [load.target for load in fit.loads]
    ready = [
        f"the generic {each}" if each.is_generic else str(each) for each in targets if not _is_compiled_at_load(each)
    ]
    compiled = [str(each) for each in targets if _is_compiled_at_load(each)]
    if not compiled:
        return f"it loads {_and_listed(ready)}"
    compiler = "HIP compiles its SPIR-V" if targets[0].vendor == "amd" else "the driver compiles its PTX"
    clause = f"{compiler} ({listed(compiled)}) at load"
    return f"it loads {_and_listed(ready)}, and {clause}" if ready else clause


def _and_listed(words: Sequence[str]) -> str:
    return f"{listed(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
