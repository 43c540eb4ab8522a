"""Target IDs: reading, checking and printing them."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import total_ordering

from offloadarch.core import catalog, plugins, vendor
from offloadarch.core.catalog.model import Processor, Releases, list_order
from offloadarch.core.vendor import Name, VendorName, naming, read_name, vendor_of, vendors
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed, quoted

# An ID as LLVM's tools print it, such as hipv4-amdgcn-amd-amdhsa--gfx90a.
_WITH_TRIPLE = r"(?:(?:hip|hipv4|hcc|openmp|cuda)-)?({triple})(?:-(?:unknown|llvm|opencl)(?=-|$))?-*(.*)"


@total_ordering
class TargetId:
    """One thing to compile for, such as gfx90a:xnack+, gfx11-generic, sm_90a or compute_90.

    Make one with `TargetId.parse`. IDs are immutable, print in canonical form, and sort in output order.
    """

    __slots__ = ("_features", "_order", "_processor", "_ptx", "_suffix")

    def __init__(
        self, *, processor: str, features: Mapping[str, bool] | None = None, suffix: str = "", ptx: bool = False
    ) -> None:
        self._processor = processor
        self._features = tuple(sorted((features or {}).items()))
        self._suffix = suffix
        self._ptx = ptx
        plus_before_minus = tuple((name, not on) for name, on in self._features)
        self._order = (*list_order(processor), plus_before_minus, suffix, ptx)

    @classmethod
    def parse(cls, text: str) -> "TargetId":
        """Read an ID in any spelling and letter case. Raises OffloadArchError unless the catalog allows it."""
        target = read_target(text.strip().lower())
        if target is None or target.processor not in catalog.entries():
            reason = f"{quoted(text)} is not a target ID."
            raise failure("unknown-word", text, reason, "`offloadarch show` lists the processors.")
        if problem := fault(target):
            raise OffloadArchError(problem)
        return target

    @property
    def processor(self) -> str:
        return self._processor

    @property
    def features(self) -> dict[str, bool]:
        """The features that the ID states. One that is absent means "any"."""
        return dict(self._features)

    @property
    def suffix(self) -> str:
        """The "a" (this very processor) or "f" (its family) of an ID such as sm_100a, or empty."""
        return self._suffix

    @property
    def ptx(self) -> bool:
        return self._ptx

    @property
    def vendor(self) -> VendorName:
        return vendor_of(self._processor)

    @property
    def is_generic(self) -> bool:
        return naming(self._processor).is_generic(self._processor)

    def loads_on(self, gpu: "TargetId") -> bool:
        """Return whether code for this ID loads on that GPU, in every mode that the GPU's ID leaves open."""
        # The load rule is written in terms of this class, so its typed accessor can't be imported here.
        load_rule = plugins.vendor_part(gpu.vendor, "load_rule") if self.vendor == gpu.vendor else None
        return load_rule is not None and bool(load_rule.fits(self, gpu))

    def __str__(self) -> str:
        settings = (f":{feature}{'+' if on else '-'}" for feature, on in self._features)
        return naming(self._processor).spell(Name(self._processor, self._suffix, self._ptx)) + "".join(settings)

    def __repr__(self) -> str:
        return f"TargetId.parse({str(self)!r})"

    def __hash__(self) -> int:
        return hash(self._order)

    def __eq__(self, other: object) -> bool:
        return self._order == other._order if isinstance(other, TargetId) else NotImplemented

    def __lt__(self, other: "TargetId") -> bool:
        return self._order < other._order if isinstance(other, TargetId) else NotImplemented


def of_vendor(targets: Iterable[TargetId], vendor: VendorName) -> list[TargetId]:
    return [target for target in targets if target.vendor == vendor]


def facts(target: TargetId) -> Processor:
    """Return what the catalog knows about a target's processor."""
    return catalog.processor(target.processor)


@catalog.derived
def capabilities(target: TargetId) -> frozenset[str]:
    """Return what a target's code can do. A form such as sm_90a can do more than its plain processor."""
    own = catalog.own_capabilities().get(target.vendor, {}).values()
    # A family's members have the instructions of its first, so a member from an overlay need not be listed.
    forms = {name + target.suffix for name in (target.processor, facts(target).family) if name}
    return facts(target).capabilities | {each.name for each in own if not forms.isdisjoint(each.forms)}


def has(target: TargetId, name: str) -> bool:
    """Return whether a target has a capability, or can select a feature, of this name."""
    return name in capabilities(target) or name in facts(target).selectable


def releases(target: TargetId) -> Releases:
    """Return the compilers' releases that build a target. An `a` or `f` form may be newer than its processor."""
    return facts(target).suffixes.get(target.suffix, facts(target).releases)


def bare(target: TargetId) -> TargetId:
    """Return the ID of a target's processor alone: gfx90a for gfx90a:xnack+, and sm_90 for compute_90a."""
    return TargetId(processor=target.processor)


def with_features(target: TargetId, features: Mapping[str, bool]) -> TargetId:
    """Return the same target with these features in place of its own."""
    return TargetId(processor=target.processor, features=features, suffix=target.suffix, ptx=target.ptx)


def in_mode(processor: str, features: Mapping[str, bool]) -> TargetId:
    """Return a processor's ID with those of these features that it can select."""
    selectable = catalog.outline(processor).selectable
    return TargetId(processor=processor, features={name: on for name, on in features.items() if name in selectable})


def without_features(target: TargetId, names: Collection[str]) -> TargetId:
    return with_features(target, {name: on for name, on in target.features.items() if name not in names})


def members(generic: TargetId) -> list[TargetId]:
    """Return the processors that a generic runs on, each with the generic's features. Other targets have none."""
    return [TargetId(processor=p.name, features=generic.features) for p in catalog.members(generic.processor)]


def read_target(text: str) -> TargetId | None:
    """Return the ID that lower-case text spells, whether or not the catalog knows it, or None if it spells none."""
    head, *settings = text.split(":")
    if head.count("-") > 1:
        head = _without_triple(head)
    name = read_name(catalog.primary_names().get(head, head))
    if name is None:
        return None
    features = read_features(head, settings)
    return TargetId(processor=name.processor, features=features, suffix=name.suffix, ptx=name.ptx)


def read_targets(words: Iterable[str]) -> list[TargetId]:
    """Return the IDs that some of these words spell."""
    return [target for target in map(read_target, words) if target]


def _without_triple(text: str) -> str:
    """Return the name after a triple. If none follows, the triple's first part may name the processor."""
    triples = "|".join(each.triple for each in vendors().values() if each.triple)
    match = re.fullmatch(_WITH_TRIPLE.format(triple=triples), text)
    return match[2] or match[1].partition("-")[0] if match else text


def read_features(head: str, settings: list[str]) -> dict[str, bool]:
    """Read settings such as "xnack+" into features. `head` is the word that they followed, for messages."""
    features: dict[str, bool] = {}
    for setting in filter(None, settings):
        name, sign = setting[:-1], setting[-1]
        if setting in vendor.features():
            fix = f"Write {head}:{setting}+ or {head}:{setting}-."
            raise failure("bad-selection", head, f"{head}:{setting} has no sign.", fix)
        if name not in vendor.features() or sign not in "+-":
            known = listed(f"{feature}{sign}" for feature in vendor.features() for sign in "+-")
            reason = f"{quoted(setting)} after {head} is not a target feature."
            raise failure("bad-selection", head, reason, f"They are {known}.")
        if name in features:
            fix = f"Give it once; for both modes, write {head}:{name}+;{head}:{name}-."
            raise failure("bad-selection", head, f"{head} has {name} twice.", fix)
        features[name] = sign == "+"
    return features


def fault(target: TargetId) -> Note | None:
    """Return why a target's suffix or features are not valid for its processor, or None if they are."""
    processor = facts(target)
    if target.suffix and target.suffix not in processor.suffixes:
        forms = listed(processor.name + suffix for suffix in ("", *processor.suffixes))
        reason = f"{target} is not valid: {processor.name} has no '{target.suffix}' form."
        return Note("bad-selection", str(target), reason, f"Write one of: {forms}.")
    valid = with_features(target, {name: on for name, on in target.features.items() if name in processor.selectable})
    for feature in target.features:
        if feature not in processor.selectable:
            why = "always on, so it can't be selected" if feature in processor.features else "unsupported"
            reason = f"{target} is not valid: on {processor.name}, {feature} is {why}."
            return Note("bad-selection", str(target), reason, f"Write {valid}.")
    return None
