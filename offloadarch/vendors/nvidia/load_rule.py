"""What NVIDIA's driver loads on a GPU."""

from collections.abc import Collection, Iterable, Sequence

from offloadarch.core.catalog.model import dotted
from offloadarch.core.loading import LoadRule
from offloadarch.core.runtime import Choice, Entry, Runtime
from offloadarch.core.target_id import TargetId, bare, facts
from offloadarch.core.vendor import Version
from offloadarch.support.wording import listed

FORCE_JIT = "CUDA_FORCE_PTX_JIT"
NO_JIT = "CUDA_DISABLE_PTX_JIT"
# Of two targets for one processor, the driver prefers the one whose suffix comes later here.
_SUFFIXES = ("", "f", "a")


class NvidiaLoadRule(LoadRule):
    switches = (FORCE_JIT, NO_JIT)

    def fits(self, code: TargetId, gpu: TargetId) -> bool:
        built_for, chip = facts(code), facts(gpu)
        # ptxas 13.0 still compiles PTX that has a chip's old name, in its `a` and `f` forms too.
        if built_for.name == chip.name or (code.ptx and built_for.renamed == chip.name):
            return True
        if code.suffix == "a" or built_for.version > chip.version:
            return False
        if code.suffix == "f":
            return built_for.family is not None and built_for.family == chip.family
        if code.ptx:
            return True
        # NVIDIA promises no binary compatibility with Tegra, in either direction.
        return built_for.version[0] == chip.version[0] and "tegra" not in (built_for.kind, chip.kind)

    def by_preference(self, fitting: Iterable[Entry]) -> list[Entry]:
        """The driver prefers any cubin to PTX, and then the newest."""

        def preference(entry: Entry) -> tuple[bool, Version, int]:
            return not entry.target.ptx, facts(entry.target).version, _SUFFIXES.index(entry.target.suffix)

        return sorted(fitting, key=preference, reverse=True)

    def choose(self, fitting: Collection[Entry], gpu: TargetId, runtime: Runtime) -> Choice:
        """The driver picks one entry. If it can't load that one, it tries no other."""
        usable = [entry for entry in fitting if not entry.flaw]
        if not usable:
            return Choice(obstacle=f"{min(fitting).target} is not linked, and needs a device link first")
        if FORCE_JIT in runtime.switches:
            usable = [entry for entry in usable if entry.target.ptx]
            if not usable:
                return Choice(obstacle=f"{FORCE_JIT}=1 makes the driver ignore cubins, and no PTX fits")
        best = self.by_preference(usable)[0]
        if best.target.ptx and NO_JIT in runtime.switches:
            return Choice(obstacle=f"{NO_JIT}=1 forbids the driver to compile {best.target}")
        if runtime.release and runtime.release < best.needs:
            versions = f"CUDA {dotted(best.needs)}, and the driver is for {dotted(runtime.release)}"
            return Choice(obstacle=f"{best.target} needs a driver for {versions}")
        return Choice((best,))

    def why_not(self, code: Collection[TargetId], gpu: TargetId, missed: Sequence[TargetId]) -> str:
        chip = facts(gpu)
        plain_cubins = (target for target in code if target == bare(target))
        same_major = sorted(
            target for target in plain_cubins if chip.version[:1] < facts(target).version < chip.version
        )
        if chip.kind == "tegra" and same_major:
            doubt = "public reports differ for CUDA 13"
            return f"there is no code for {gpu}, and CUDA 12 does not load {listed(same_major)} on a Jetson ({doubt})"
        return f"no cubin or PTX in the list is compatible with {gpu}"

    def caveat(self, code: Entry, gpu: TargetId) -> str | None:
        driver = f"a driver for CUDA {dotted(code.needs)} or later" if code.needs else "the driver"
        return f"which {driver} compiles at load" if code.target.ptx else None


PART = NvidiaLoadRule()
