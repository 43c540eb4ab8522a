"""NVIDIA's rules, for cubins, PTX and their `a` and `f` forms. `Vendor` describes the functions."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor, Version, dotted, vendor_of
from offloadarch.core.membership import Membership
from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.spelling import read_name
from offloadarch.core.target_id import TargetId, bare, facts, releases
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

TITLE = "NVIDIA"
LANGUAGE = "CUDA"
FEATURES: tuple[str, ...] = ()

# Older processors exist, but are built only where a compiler or a CUDA release vouches for them.
OLDEST_IN_USE = (5, 0)
# Of two targets for one processor, the driver prefers the one whose suffix comes later here.
_SUFFIXES = ("", "f", "a")


def read(text: str) -> TargetId | None:
    """Return the NVIDIA ID that lower-case text spells, or None."""
    name = read_name(text)
    if name is None or vendor_of(name.processor) != "nvidia":
        return None
    return TargetId(processor=name.processor, suffix=name.suffix, ptx=name.ptx)


def number(target: TargetId) -> str:
    """Return a target's name without its prefix, such as "90a"."""
    return target.processor.removeprefix("sm_") + target.suffix


def twin(target: TargetId) -> TargetId:
    """Return the cubin for some PTX, or the PTX for a cubin."""
    return TargetId(processor=target.processor, suffix=target.suffix, ptx=not target.ptx)


def cubin(target: TargetId) -> TargetId:
    """Return a cubin as it is, and the cubin for some PTX. clang knows both only by that name."""
    return twin(target) if target.ptx else target


def forms(processor: Processor) -> Iterator[TargetId]:
    for suffix in ("", *processor.suffixes):
        yield from (TargetId(processor=processor.name, suffix=suffix, ptx=ptx) for ptx in (False, True))


def groups(processor: Processor) -> Iterator[Membership]:
    yield Membership("nvidia", "every NVIDIA processor from sm_50 on", is_selected=processor.version >= OLDEST_IN_USE)


def nvcc_meaning(word: str, processors: Sequence[str]) -> list[TargetId]:
    """Return what nvcc's manual says that `-arch=all` or `all-major` builds, in a toolkit with these processors."""
    cubins = [TargetId(processor=name) for name in processors]
    oldest, *later = cubins
    majors = [oldest, *(target for target in later if facts(target).version[1] == 0)]
    return [*(cubins if word == "all" else majors), twin(majors[-1])]


def describe(target: TargetId) -> Mapping[str, object]:
    every_gpu = (TargetId(processor=name) for name in catalog.processors())
    return {
        "CUDA": releases(target).cuda,
        "triples": "nvptx64-nvidia-cuda",
        "suffixes": listed(facts(target).suffixes),
        "runs on": listed(gpu for gpu in every_gpu if target.loads_on(gpu)),
    }


def retirement(target: TargetId) -> str | None:
    """Return a sentence that says which CUDA release dropped a target, or None if none has."""
    processor = facts(target)
    end = processor.releases.cuda.end
    if not end:
        return None
    new_name = f", which calls it {processor.renamed}" if processor.renamed else ""
    return f"{target} is retired from CUDA {dotted(end)} on{new_name}."


def obsolescence(target: TargetId) -> str | None:
    end = facts(target).releases.cuda.end
    if end and facts(target).version < OLDEST_IN_USE:
        return f"is retired: CUDA {dotted(end)} removed it, and the oldest in use is sm_50"
    return None


def conflict(one: TargetId, other: TargetId) -> Note | None:
    if {one.suffix, other.suffix} != {"", "f"} or one.ptx or other.ptx:
        return None
    reason = f"{one} and {other} conflict: they give the same code, and nvcc refuses the pair."
    return Note("conflict", listed([one, other]), reason, "Keep one of them.")


def narrow(request: TargetId, supported: Collection[TargetId]) -> list[TargetId]:
    return sorted(supported) if request == bare(request) else []


def clang_flags(targets: Sequence[TargetId]) -> list[str]:
    """clang can't build PTX without its cubin, and older releases embed the PTX of every cubin unless told not to."""
    if not targets:
        return []
    return [
        *(f"--offload-arch={target}" for target in sorted(set(map(cubin, targets)))),
        "--no-cuda-include-ptx=all",
        *(f"--cuda-include-ptx={twin(target)}" for target in targets if target.ptx),
    ]


def nvcc_flags(targets: Sequence[TargetId]) -> list[str]:
    return [f"-gencode=arch=compute_{number(target)},code={target}" for target in targets]


def cmake_architectures(targets: Sequence[TargetId]) -> list[str]:
    entries = []
    for target in targets:
        if twin(target) in targets:
            entries.append(number(target))  # to CMake, a plain number means the cubin and its PTX
        else:
            entries.append(number(target) + ("-virtual" if target.ptx else "-real"))
    return list(dict.fromkeys(entries))


def from_cmake(architectures: str) -> str:
    """Return the selection that means what this value of CMAKE_CUDA_ARCHITECTURES means: `90` becomes `90+ptx`."""
    return re.sub(r"(?<![^;\s])([0-9]+[af]?)(?![^;\s])", r"\1+ptx", architectures)


def release_of_ptx(version: Version) -> Version:
    """Return the CUDA release that introduced a version of PTX, by the release notes of the PTX ISA."""
    major, minor = version
    if major < 7:
        return ()  # older than any driver in use
    if major == 8 and minor > 5:
        return 12, minor + 1  # CUDA 12.6 introduced no new version
    return major + 4, minor


def gpus(target: TargetId) -> list[TargetId]:
    return [bare(target)]


def by_preference(fitting: Iterable[Entry]) -> list[Entry]:
    """The driver prefers any cubin to PTX, and then the newest."""

    def preference(entry: Entry) -> tuple[bool, Version, int]:
        return not entry.target.ptx, facts(entry.target).version, _SUFFIXES.index(entry.target.suffix)

    return sorted(fitting, key=preference, reverse=True)


def choose(fitting: Collection[Entry], gpu: TargetId, runtime: Runtime) -> Choice:
    """The driver picks one entry. If it can't load that one, it tries no other."""
    usable = [entry for entry in fitting if not entry.flaw]
    if not usable:
        return Choice(obstacle=f"{min(fitting).target} is not linked, and needs a device link first")
    if runtime.force_jit:
        usable = [entry for entry in usable if entry.target.ptx]
        if not usable:
            return Choice(obstacle="CUDA_FORCE_PTX_JIT=1 makes the driver ignore cubins, and no PTX fits")
    best = by_preference(usable)[0]
    if best.target.ptx and runtime.no_jit:
        return Choice(obstacle=f"CUDA_DISABLE_PTX_JIT=1 forbids the driver to compile {best.target}")
    if runtime.release and runtime.release < best.needs:
        versions = f"CUDA {dotted(best.needs)}, and the driver is for {dotted(runtime.release)}"
        return Choice(obstacle=f"{best.target} needs a driver for {versions}")
    return Choice((best,))


def why_not(code: Collection[TargetId], gpu: TargetId, missed: Sequence[TargetId]) -> str:
    chip = facts(gpu)
    plain_cubins = (target for target in code if target == bare(target))
    same_major = sorted(target for target in plain_cubins if chip.version[:1] < facts(target).version < chip.version)
    if chip.kind == "tegra" and same_major:
        doubt = "public reports differ for CUDA 13"
        return f"there is no code for {gpu}, and CUDA 12 does not load {listed(same_major)} on a Jetson ({doubt})"
    return f"no cubin or PTX in the list is compatible with {gpu}"


def caveat(code: Entry, gpu: TargetId) -> str | None:
    driver = f"a driver for CUDA {dotted(code.needs)} or later" if code.needs else "the driver"
    return f"which {driver} compiles at load" if code.target.ptx else None
