"""Answers questions about contents: whether they are exactly a given list, and whether they load on given GPUs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from offloadarch.core import loading
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.core.target_id import TargetId, bare
from offloadarch.core.vendor import vendors as all_vendors
from offloadarch.judge import alternatives
from offloadarch.judge.contents import Contents, merge
from offloadarch.judge.model import Origin, Unit
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note, texts
from offloadarch.support.wording import clauses, listed
from offloadarch.vendors.amd.kernel_data import kernel_data

_MAX_NAMED = 5


class Questions(NamedTuple):
    expected: Sequence[TargetId] | None
    gpus: Sequence[TargetId] | None
    # The files are the parts of one build target, which need not have code for every vendor of its list.
    together: bool = False
    runtime: Runtime = loading.NEWEST
    # With `together`: the vendors that the build target has sources for, and so must have code for.
    vendors: frozenset[str] = frozenset()

    def for_vendors_in(self, units: Sequence[Unit]) -> "Questions":
        """Return the questions without the targets of vendors that the files are not meant to have code for."""
        vendors = self.vendors | {unit.vendor for unit in units}

        def narrowed(targets: Sequence[TargetId] | None) -> Sequence[TargetId] | None:
            if targets is None:
                return None
            return [target for target in targets if target.vendor in vendors] or targets

        return self._replace(expected=narrowed(self.expected), gpus=narrowed(self.gpus))


class Held(NamedTuple):
    """How much code there is for a target."""

    target: TargetId
    # Before compression.
    bytes: int
    units: int
    # What it takes up in its files.
    stored: int = 0


class File(NamedTuple):
    file: str
    targets: tuple[TargetId, ...]
    units: int
    code: tuple[Held, ...]


class Load(NamedTuple):
    target: TargetId
    units: int


class Fit(NamedTuple):
    """What one GPU loads from a set of units. The units of files that are alternatives count as one."""

    gpu: TargetId
    # A unit counts for each code object that it loads in some mode, or under some runtime.
    loads: tuple[Load, ...]
    units_without: int
    reasons: tuple[str, ...]
    units: int


class Inspection(NamedTuple):
    units: tuple[Unit, ...]
    files: tuple[File, ...]
    runs_on: tuple[Fit, ...]
    remarks: tuple[Note, ...]
    faults: tuple[Note, ...]

    @property
    def targets(self) -> tuple[TargetId, ...]:
        return tuple(sorted({target for file in self.files for target in file.targets}))

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.remarks)

    @property
    def problems(self) -> tuple[str, ...]:
        return texts(self.faults)

    @property
    def details(self) -> tuple[Note, ...]:
        return (*self.faults, *self.remarks)

    @property
    def is_complete(self) -> bool:
        """Whether everything that could change the answer was read."""
        return not any(fault.code in ("unread", "bad-file") for fault in self.faults)

    def __bool__(self) -> bool:
        return not self.faults


def judge(found: Mapping[str, Contents], questions: Questions, notes: list[Note]) -> Inspection:
    """Answer the questions about the contents of each path. The result's remarks start with `notes`."""
    whole = merge(found.values())
    if questions.together:
        found = {listed(found): whole}
        questions = questions.for_vendors_in(whole.units)
    files = []
    faults: list[Note] = []
    for path, contents in found.items():
        file = File(path, tuple(contents.targets), len(contents.units), held(contents.units))
        files.append(file)
        faults += _faults(file, contents, questions, notes)
    fits = []
    if questions.gpus and (whole.units or whole.references):
        fits = [_fit_all(whole, gpu, questions.runtime, notes, faults) for gpu in questions.gpus]
        notes += _unlinked(whole.units)
    return Inspection(tuple(whole.units), tuple(files), tuple(fits), tuple(dict.fromkeys(notes)), tuple(faults))


def held(units: Sequence[Unit]) -> tuple[Held, ...]:
    sizes: Counter[TargetId] = Counter()
    stored: Counter[TargetId] = Counter()
    counts: Counter[TargetId] = Counter()
    for unit in units:
        all_code = unit.code + unit.common_code
        for code in all_code:
            sizes[code.target] += code.bytes
            stored[code.target] += code.stored
        counts.update({code.target for code in all_code})
    return tuple(Held(target, sizes[target], counts[target], stored[target]) for target in sorted(sizes))


def fit(needs: Counter[frozenset[Entry]], gpu: TargetId, runtime: Runtime, notes: list[Note]) -> Fit:
    """Apply the load rule to each set of code that `alternatives.needs` counted. Caveats are added to `notes`."""
    loads: Counter[TargetId] = Counter()
    gaps: Counter[str] = Counter()
    for code, count in needs.items():
        outcome = loading.outcome(code, gpu, runtime)
        if outcome.gap:
            gaps[outcome.gap] += count
        else:
            loads.update(dict.fromkeys(outcome.loads, count))
            notes += outcome.notes
    loaded = tuple(Load(target, count) for target, count in sorted(loads.items()))
    return Fit(gpu, loaded, gaps.total(), tuple(sorted(gaps)), needs.total())


def _faults(file: File, contents: Contents, questions: Questions, notes: list[Note]) -> list[Note]:
    """Return what is wrong with one path, apart from what GPUs load. Lesser findings are added to `notes`."""
    without_archives = _without_archives(contents)
    # If GPUs are asked about, a missing archive is reported for each of them.
    unread = contents.notes if questions.gpus else contents.notes + without_archives
    if unread and not contents.units:
        raise failure("unread", file.file, f"can't tell what {file.file} holds: {clauses(unread[:_MAX_NAMED])}")
    only_lists = questions.expected is None and questions.gpus is None
    faults: list[Note] = []
    for note in unread:
        (notes if only_lists and note.code != "bad-file" else faults).append(note)
    notes += _unevenness(file.file, contents.units)
    if not file.targets and not without_archives:
        return [Note("no-device-code", file.file, f"{file.file} holds no device code.")]
    if questions.expected is not None:
        faults += _mismatch(file, questions.expected, questions.together)
    return faults


def _without_archives(contents: Contents) -> list[Note]:
    with_code = {unit.origin for unit in contents.units} if contents.references else set()
    what = "has had its code moved into kpack archives, and none is installed"
    return [
        Note("unread", reference.origin.file, f"{reference.origin.file} {what} ({reference.places[0]}).")
        for reference in contents.references
        if reference.origin not in with_code
    ]


def _fit_all(contents: Contents, gpu: TargetId, runtime: Runtime, notes: list[Note], faults: list[Note]) -> Fit:
    own = [unit for unit in contents.units if unit.vendor == gpu.vendor]
    needs, remarks = alternatives.needs(unit for unit in own if unit.must_load)
    notes += remarks
    result = fit(needs, gpu, runtime if gpu.vendor == "nvidia" else loading.NEWEST, notes)
    missing = _missing_archives(contents, gpu) + _missing_data(contents, gpu, notes) if gpu.vendor == "amd" else []
    if not own and not missing:
        missing = [f"there is no {all_vendors()[gpu.vendor].title} code"]
    units_without = result.units_without or len(missing)
    result = Fit(gpu, result.loads, units_without, (*result.reasons, *missing), max(result.units, units_without))
    if units_without:
        reason = f"{gpu} has nothing to load in {units_without} of {result.units} units"
        faults.append(Note("not-covered", str(gpu), f"{reason}: {'; '.join(result.reasons)}."))
    elif not result.units:
        reason = f"can't tell what {gpu} loads: there is only an empty stub, and any kernels are made at run time."
        faults.append(Note("unread", str(gpu), reason))
    return result


def _missing_archives(contents: Contents, gpu: TargetId) -> list[str]:
    """Return a reason for each library whose kpack archive for this GPU is not there."""
    if not contents.references:
        return []
    targets: dict[Origin, set[TargetId]] = defaultdict(set)
    for unit in contents.units:
        targets[unit.origin] |= unit.targets
    modes = loading.modes(gpu)
    return [
        f"for {reference.origin.file}, {reference.why_missing(gpu.processor)}"
        for reference in contents.references
        if not any(target.loads_on(mode) for target in targets[reference.origin] for mode in modes)
    ]


def _missing_data(contents: Contents, gpu: TargetId, notes: list[Note]) -> list[str]:
    """Return a reason for each folder of kernel data that has nothing for this GPU."""
    reasons = []
    for store in contents.stores.values():
        if bare(gpu) in store.presumed:
            reason = f"the {store} in {store.place} are named for a family, and may lack {gpu.processor}."
            notes.append(Note("caveat", str(gpu), reason))
        elif store.kind != kernel_data.OPTIONAL and loading.outcome(list(map(Entry, store.sizes())), gpu).gap:
            reasons.append(f"{store.place} has no {store} for {gpu.processor}")
    return reasons


def _mismatch(file: File, expected: Collection[TargetId], is_build_target: bool) -> list[Note]:
    targets = set(file.targets)
    if is_build_target:
        # It may link another vendor's code that was built elsewhere.
        vendors = {target.vendor for target in expected}
        targets = {target for target in targets if target.vendor in vendors} or targets
    missing, extra = sorted(set(expected) - targets), sorted(targets - set(expected))
    differences = [f"{label}: {listed(each)}" for label, each in (("missing", missing), ("extra", extra)) if each]
    if not differences:
        return []
    reason = f"{file.file} does not hold exactly the expected list; {'; '.join(differences)}."
    if missing:
        return [Note("unexpected-list", file.file, reason)]
    advice = "If more is fine, as from a static library, check with {}."
    return [Note("unexpected-list", file.file, reason, advice, "runs_on")]


def _unlinked(units: Sequence[Unit]) -> list[Note]:
    waiting = [unit.origin.file for unit in units if unit.awaits_link]
    if not waiting:
        return []
    reason = f"the device code in {waiting[0]} needs a link first ({len(waiting)} of {len(units)} units)."
    return [Note("unlinked", waiting[0], reason, "The answer holds for what is linked from it.")]


def _unevenness(path: str, units: Sequence[Unit]) -> list[Note]:
    """Return a note if some targets are in only some of their vendor's units."""
    units = [unit for unit in units if unit.must_load]
    units_of_vendor = Counter(unit.vendor for unit in units)
    holders = Counter(target for unit in units for target in unit.targets)
    uneven = sorted(target for target, count in holders.items() if count < units_of_vendor[target.vendor])
    if not uneven:
        return []
    which = listed(uneven) if len(uneven) < len(holders) else "any target"
    return [Note("uneven", path, f"the {len(units)} units of {path} differ: not all of them hold {which}.")]
