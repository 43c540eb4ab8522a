"""Turns a list into one tool's variables and arguments."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from offloadarch.builds.steering import products
from offloadarch.builds.steering.adaptation import adapt, difference, refusal
from offloadarch.vendors.nvidia.steering import STYLES
from offloadarch.core.catalog.model import VendorName, Version, dotted
from offloadarch.core.catalog.tools import Dialect, Kind, Setting, Tool
from offloadarch.core.target_id import TargetId, of_vendor, releases
from offloadarch.core.vendor import vendors as all_vendors
from offloadarch.selection.resolution import Resolution
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.ranges import read_version


class Choice(Protocol):
    """What the user chose to build for."""

    @property
    def resolution(self) -> Resolution: ...

    @property
    def expanded(self) -> Resolution:
        """The same list, with each generic replaced by its members."""

    @property
    def cuda_release(self) -> Version | None:
        """The newest release of CUDA that the build may use, if that is known."""


class Steering(NamedTuple):
    """A list in one tool's terms."""

    tool: Tool
    # What the tool will build.
    targets: tuple[TargetId, ...]
    # Each of its settings, with its value.
    values: tuple[tuple[Setting, str], ...]
    details: tuple[Note, ...]

    @property
    def words(self) -> list[str]:
        """Return the settings as they are typed before the tool's command, or after it."""
        typed = [
            _as_typed(setting, value) for setting, value in self.values if not setting.quiet and not setting.hook_only
        ]
        return [word for text in typed for word in text.split("\n")]

    def of_kind(self, kind: Kind) -> dict[str, str]:
        """Return the settings of one kind by name, without those that only the hook sets."""
        return {setting.name: value for setting, value in self.values if setting.kind == kind and not setting.hook_only}


def steer(tool: Tool, choice: Choice, vendors: Collection[VendorName] = ()) -> Steering:
    """Return the tool's settings for the list.

    If `vendors` are given, the tool builds only their targets. Otherwise it must be able to take the whole list.
    """
    present = list(dict.fromkeys(target.vendor for target in choice.resolution.targets))
    _check_vendors(tool, vendors, present)
    parts = [_steer_vendor(tool, choice, vendor) for vendor in vendors or present]
    notes = [note for part in parts for note in part.details]
    if tool.tried == "read":
        reason = f"{tool.name} was never run with this spelling, which was only read from its source."
        notes.append(Note("caveat", tool.name, reason, "Check what it builds with `offloadarch inspect`."))
    return Steering(
        tool,
        tuple(target for part in parts for target in part.targets),
        _combined([pair for part in parts for pair in part.values]),
        tuple(notes),
    )


def _steer_vendor(tool: Tool, choice: Choice, vendor: VendorName) -> Steering:
    dialect = tool.dialects[vendor]
    resolution = choice.resolution
    asked = of_vendor(resolution.targets, vendor)
    _check_toolkit(tool, dialect, asked, choice)
    notes = []
    if "generics" not in dialect.takes and any(target.is_generic for target in asked):
        resolution = choice.expanded
        # That generics were replaced is said below, with the tool's name.
        notes = [n for n in resolution.details if n not in choice.resolution.details and n.code != "replaced"]
    adapted = adapt(of_vendor(resolution.targets, vendor), tool, dialect)
    _check_family_forms(tool, asked, adapted, choice)
    if adapted != asked:
        notes.append(Note("adapted", tool.name, f"{tool.name} gets {difference(asked, adapted)}."))
    notes += _caveats(tool, dialect, asked)
    suffix = products.suffix(tool, dialect, resolution, adapted[0].processor)
    values = tuple(_filled_in(setting, adapted, suffix) for setting in dialect.settings)
    return Steering(tool, tuple(adapted), values, tuple(notes))


def _filled_in(setting: Setting, targets: Sequence[TargetId], suffix: str) -> tuple[Setting, str]:
    """Return the setting under its final name, and its value."""
    words = [setting.prefix + word for word in STYLES[setting.style](targets)]
    text = setting.lead + setting.join.join(words)
    return setting._replace(name=setting.name.format(text + suffix)), setting.value or text


def _combined(values: Sequence[tuple[Setting, str]]) -> tuple[tuple[Setting, str], ...]:
    """Join the values of a setting that takes both vendors' targets, as in ACPP_TARGETS=hip:gfx90a;cuda:sm_80."""
    combined: dict[tuple[Kind, str], tuple[Setting, str]] = {}
    for setting, value in values:
        key = setting.kind, setting.name
        if key in combined:
            _, earlier = combined[key]
            separator = ";" if setting.lead else setting.join
            value = earlier + separator + value
        combined[key] = setting, value
    return tuple(combined.values())


def _check_vendors(tool: Tool, vendors: Collection[VendorName], present: Sequence[VendorName]) -> None:
    """Raise an error if the tool would get nothing to build, or would silently build only a part of the list."""
    titles = " or ".join(all_vendors()[vendor].title for vendor in vendors or tool.dialects)
    if not set(vendors) <= set(present) or set(present).isdisjoint(tool.dialects):
        reason = f"{tool.name} builds for {titles} here, and the list has no such target."
        raise failure("empty-list", tool.name, reason, "Add one to the selection.")
    if vendors:
        return
    for vendor in present:
        if vendor not in tool.dialects:
            reason = f"builds for {titles} only, and would get a part of the list"
            raise refusal(tool, reason, f"Add no-{vendor} to the selection.")
    if len(present) > 1 and any(dialect.one for dialect in tool.dialects.values()):
        raise refusal(tool, "builds for one GPU, and the list has AMD's and NVIDIA's", "Make a build for each.")


def _check_toolkit(tool: Tool, dialect: Dialect, targets: Sequence[TargetId], choice: Choice) -> None:
    """Raise an error if the tool would drop a processor under the user's CUDA, or under one that is not known."""
    for target in targets:
        limit = dialect.before_cuda.get(target.processor)
        if limit and not (choice.cuda_release and choice.cuda_release < read_version(limit)):
            reason = f"{tool.name} builds {target.processor} only with a CUDA before {limit}, and else leaves it out."
            fix = "Take it off the list or, if your CUDA is that old, name its release with {}."
            raise failure("unsupported", tool.name, reason, fix, "cuda")


def _check_family_forms(tool: Tool, asked: Sequence[TargetId], adapted: Sequence[TargetId], choice: Choice) -> None:
    """Raise an error if the tool needs an "f" form to keep every GPU, and the user's CUDA is too old for that form."""
    for target in adapted:
        if target.suffix != "f" or target in asked or not choice.cuda_release:
            continue
        first = releases(target).toolkit.first
        if choice.cuda_release < first:
            plain = target.processor
            reason = f"turns {plain} into {plain}a, which loads on fewer GPUs, and {plain}f needs CUDA {dotted(first)}"
            raise refusal(tool, reason, f"If that one processor is enough, ask for {plain}a.")


def _caveats(tool: Tool, dialect: Dialect, asked: Sequence[TargetId]) -> list[Note]:
    topics = {"anything", *(target.processor for target in asked), *("ptx" for target in asked if target.ptx)}
    return [Note("caveat", tool.name, text) for topic, text in dialect.caveats.items() if topic in topics]


def _as_typed(setting: Setting, value: str) -> str:
    if setting.kind == "argument":
        return setting.name + value
    if " " in value:
        value = f'"{value}"'
    return f"-D{setting.name}={value}" if setting.kind == "cmake" else f"{setting.name}={value}"
