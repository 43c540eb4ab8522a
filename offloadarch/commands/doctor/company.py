"""The verdicts for all the libraries of one installation, on one GPU.

A package often holds code that no program on a given machine will load: a module for other GPUs, a build for the other
vendor or for another CUDA release. Such a library is excused here, but only if nothing is known to need it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import verdicts
from offloadarch.commands.doctor.libraries import Library, Package
from offloadarch.commands.doctor.machine import Machine
from offloadarch.commands.doctor.verdicts import Ruling
from offloadarch.core.catalog.model import Version
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import vendors
from offloadarch.formats.model import Location
from offloadarch.support.wording import listed

_VENDORS_OWN_PACKAGE = re.compile(r"(?:nvidia|cuda|rocm|_rocm|triton|pytorch.triton)(?:\b|_)")
# A module is no optional extra if it has more than this many times the units of the library that would vouch for it.
_MAX_MODULE_RATIO = 4


class Judgement(NamedTuple):
    # The worst first.
    rulings: list[Ruling]
    # Libraries for the other vendor, system or CPU that a rule of thumb takes as unused.
    unused: list[Library]


def is_vendors_own(package: Package | None) -> bool:
    """Return whether a package is one of NVIDIA's or AMD's, which come with something else that the user asked for."""
    return package is not None and bool(_VENDORS_OWN_PACKAGE.match(package.name))


def worst_first(rulings: Iterable[Ruling]) -> list[Ruling]:
    """Sort by verdict, and then put first what the user installed on purpose, and what is large."""

    def rank(ruling: Ruling) -> tuple[int, bool, int, Location]:
        library = ruling.library
        severity = verdicts.WORST_FIRST.index(ruling.verdict)
        return severity, is_vendors_own(library.package), -library.unit_count, library.location

    return sorted(rulings, key=rank)


class Company:
    """Libraries that are installed together."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self.libraries = libraries
        self._vendors = {library.vendor for library in libraries}
        self._by_home: dict[tuple[Package | Location, str | None], list[Library]] = defaultdict(list)
        self._variants: dict[Location, list[Library]] = defaultdict(list)
        for library in libraries:
            for home in library.homes:
                self._by_home[home, library.vendor].append(library)
            if library.variant_of:
                self._variants[library.variant_of].append(library)
        self._main = {key: _main_library(members) for key, members in self._by_home.items()}
        self._rulings: dict[tuple[Library, TargetId, Machine], Ruling] = {}

    def hip_releases(self, machine: Machine) -> set[Version | None]:
        """Return the release of each HIP runtime that the libraries would use."""
        return {verdicts.runtime_for(each, machine).release for each in self.libraries if each.vendor == "amd"}

    def has_code_for(self, gpu: TargetId) -> bool:
        return gpu.vendor in self._vendors

    def judge(self, gpu: TargetId, machine: Machine) -> Judgement:
        rulings, unused = [], []
        for library in self.libraries:
            if library.vendor is None:
                rulings.append(Ruling(library, "unknown", library.unread))
            elif library.vendor != gpu.vendor and self._serves_another_gpu(library, gpu, machine):
                continue
            elif self._is_unused(library, gpu, machine):
                unused.append(library)
            elif library.vendor != gpu.vendor:
                theirs, ours = vendors()[library.vendor].title, vendors()[gpu.vendor].title
                rulings.append(
                    Ruling(library, "fails", f"it is built for {theirs}'s GPUs, and this one is {ours}'s", "vendor")
                )
            else:
                rulings.append(self._excused(self._alone(library, gpu, machine), gpu, machine))
        return Judgement(worst_first(rulings), unused)

    def works(self, gpu: TargetId, machine: Machine) -> bool:
        """Return whether the vendor's libraries would all run on this GPU and machine. A fix is checked this way."""
        rulings = [ruling for ruling in self.judge(gpu, machine).rulings if ruling.cause != "vendor"]
        return any(ruling.is_usable for ruling in rulings) and all(ruling.verdict != "fails" for ruling in rulings)

    def _alone(self, library: Library, gpu: TargetId, machine: Machine) -> Ruling:
        key = (library, gpu, machine._replace(name="", gpus=()))
        if key not in self._rulings:
            self._rulings[key] = verdicts.judge(library, gpu, machine)
        return self._rulings[key]

    def _neighbours(self, library: Library, gpu: TargetId) -> Iterator[Library]:
        """Yield the libraries for this GPU's vendor that were shipped with this one."""
        for home in library.homes:
            yield from self._by_home.get((home, gpu.vendor), ())

    def _serves_another_gpu(self, library: Library, gpu: TargetId, machine: Machine) -> bool:
        """Return whether the other vendor's code has its own GPU here, or shares its file with code for this one."""
        if machine.has(library.vendor):
            return True
        return any(other.location == library.location for other in self._neighbours(library, gpu))

    def _is_unused(self, library: Library, gpu: TargetId, machine: Machine) -> bool:
        """Return whether this is a build for another kind of machine, shipped beside a build for this kind."""
        is_for_this_kind = library.vendor == gpu.vendor and not verdicts.other_platform(library, machine)
        if is_for_this_kind or library.is_asked_about:
            return False
        if library.vendor == gpu.vendor:
            return any(
                other.cpu and not verdicts.other_platform(other, machine) for other in self._neighbours(library, gpu)
            )
        is_left_over = is_vendors_own(library.package) and self.has_code_for(gpu)
        return is_left_over or any(self._neighbours(library, gpu))

    def _excused(self, ruling: Ruling, gpu: TargetId, machine: Machine) -> Ruling:
        if ruling.cause not in ("code", "driver") or ruling.library.role != "found":
            return ruling
        if ruling.library.variant_of:
            return self._as_a_variant(ruling, gpu, machine)
        is_for_other_gpus = all(target.processor != gpu.processor for target in ruling.library.targets)
        if ruling.cause == "code" and is_for_other_gpus:
            return self._as_a_module(ruling, gpu, machine)
        return ruling

    def _as_a_variant(self, ruling: Ruling, gpu: TargetId, machine: Machine) -> Ruling:
        gpus = [gpu]
        if facts(gpu).kind == "igpu":
            # Beside the other vendor's card, an integrated GPU goes unused.
            gpus += (each.target for each in machine.gpus if each.target.vendor != gpu.vendor)
        usable = [
            variant.name
            for variant in self._variants[ruling.library.variant_of or ruling.library.location]
            if any(self._alone(variant, each, machine).is_usable for each in gpus if each.vendor == variant.vendor)
        ]
        if not usable:
            return ruling
        reason = f"{ruling.reason}, but by its name it is one of several builds, and {listed(usable)} would run"
        return ruling._replace(verdict="unknown", cause="", reason=reason)

    def _as_a_module(self, ruling: Ruling, gpu: TargetId, machine: Machine) -> Ruling:
        module = ruling.library
        for home in module.homes:
            main = self._main[home, gpu.vendor]
            if main is None or not self._is_built_for(main, gpu, machine):
                continue
            if module.package and (module.is_loose or _is_specialised(module, main)):
                reason = (
                    f"it is for other GPUs (optional, by a rule of thumb: its package's {main.name} is for this one)"
                )
                return ruling._replace(verdict="partly", cause="", reason=reason)
            if module.is_loose:
                reason = (
                    f"{ruling.reason}, but by a rule of thumb a program may not need it: {main.name} is for this GPU"
                )
                return ruling._replace(verdict="unknown", cause="", reason=reason)
        return ruling

    def _is_built_for(self, library: Library, gpu: TargetId, machine: Machine) -> bool:
        """A driver that is too old is the library's own failure, and no reason to rebuild its modules."""
        ruling = self._alone(library, gpu, machine)
        return ruling.is_usable or ruling.cause == "driver"


def _main_library(libraries: Iterable[Library]) -> Library | None:
    """Return the package's own library with the most code for general use: its units times their processors."""

    def weight(library: Library) -> int:
        return sum(count * len(verdicts.general_processors(code)) for code, count in library.units.items())

    own = [each for each in libraries if not (each.is_loose or each.is_bundled or each.variant_of) and weight(each)]
    return max(own, key=weight, default=None)


def _is_specialised(module: Library, main: Library) -> bool:
    """Return whether a module is built for fewer processors than the main library, and does not dwarf it."""

    def breadth(library: Library) -> int:
        return len({target.processor for target in library.targets})

    return breadth(module) < breadth(main) and module.unit_count <= _MAX_MODULE_RATIO * main.unit_count
