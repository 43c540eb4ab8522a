"""What a vendor knows about how other people's builds take its targets."""

from collections.abc import Callable, Collection, Mapping, Sequence

from offloadarch.core import catalog, plugins
from offloadarch.core.catalog.tools import Dialect, Tool
from offloadarch.core.target_id import TargetId
from offloadarch.core.vendor import Version
from offloadarch.support.errors import OffloadArchError, failure

# Writes a list of targets as a tool's words.
Style = Callable[[Sequence[TargetId]], Sequence[str]]
# Returns the newest release of the vendor's toolkit that the build may use, if that is known. It may run a compiler.
ToolkitRelease = Callable[[], Version | None]


class ToolRules:
    """A vendor's part `steering`. A vendor whose targets every tool takes as they are needs none."""

    @property
    def styles(self) -> Mapping[str, Style]:
        """The styles that only its targets are written in, by the names that tools.json uses."""
        return {}

    def as_built(self, targets: set[TargetId], tool: Tool, dialect: Dialect, release: ToolkitRelease) -> set[TargetId]:
        """Return what the tool will really build for these targets, whose processors it knows."""
        return targets

    def meaning(self, value: str, style: str, dialect: Dialect) -> str:
        """Return the selection that means what a tool means by a value in this style."""
        return value


def tool_rules(vendor: str) -> ToolRules:
    return plugins.vendor_part(vendor, "steering") or ToolRules()


def refusal(tool: Tool, reason: str, fix: str, option: str = "") -> OffloadArchError:
    """Return the error that the tool can't take the list. `reason` continues a sentence that starts with its name."""
    return failure("unsupported", tool.name, f"{tool.name} {reason}.", fix, option)


def lost_gpus(asked: Collection[TargetId], adapted: Collection[TargetId]) -> list[TargetId]:
    """Return the GPUs that `asked` loads on and `adapted` does not."""
    dropped = [target for target in asked if target not in adapted]
    return sorted(reached(dropped) - reached(adapted)) if dropped else []


def reached(code: Collection[TargetId]) -> set[TargetId]:
    """Return the known GPUs that this code loads on."""
    return {gpu for target in code for gpu in _gpus() if target.loads_on(gpu)}


@catalog.derived
def _gpus() -> list[TargetId]:
    return [TargetId(processor=processor.name) for processor in catalog.processors().values() if processor.is_concrete]
