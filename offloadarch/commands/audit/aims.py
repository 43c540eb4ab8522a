"""Works out which targets an audit is about, from `--targets` and `--like`."""

from typing import NamedTuple

from offloadarch.commands.resolve.command import resolve
from offloadarch.core import catalog
from offloadarch.core.target_id import facts
from offloadarch.core.vendor import naming
from offloadarch.selection.request import Request
from offloadarch.sources import target_sets
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import listed

_EXAMPLE = "Give one new AMD processor and one older one, as in --targets gfx950 --like gfx942."


class Port(NamedTuple):
    """A new processor, and the older one whose branches it is to take."""

    target: Target
    model: Target


class Aims(NamedTuple):
    selected: TargetSet
    # The same if the user chose them, and otherwise none. Only these are checked for what stops a build.
    named: TargetSet = NO_TARGETS
    port: Port | None = None


def aims(targets: str | None, like: str | None, notes: list[Note]) -> Aims:
    """Raises OffloadArchError."""
    if targets is None and like is not None:
        raise _bad_port(f"no new processor was named to be like {like}.")
    everything = ";".join(["all", *(generic.name for generic in catalog.generics())])
    processors = _processors(everything if targets is None else targets, notes)
    selected = TargetSet.of(*map(Target, processors)) & target_sets.real()
    if like is not None:
        port = _port(processors, _processors(like, []), like)
        return Aims(selected, selected, port)
    if not selected:
        reason = "the list has no AMD target that the catalog knows, and only AMD's macros are audited."
        raise failure("bad-option", "targets", reason, "Add one to {}.", "targets")
    return Aims(selected, NO_TARGETS if targets is None else selected)


def _processors(selection: str, notes: list[Note]) -> list[str]:
    resolution = resolve(Request(selection))
    # A processor and its generic are not to be built together here, so it does not matter which of them would load.
    notes += [note for note in resolution.details if note.code != "ambiguous"]
    return list(dict.fromkeys(facts(target).name for target in resolution.targets))


def _port(processors: list[str], models: list[str], like: str) -> Port:
    if len(models) != 1:
        raise _bad_port(f"{like} is not one processor, but {listed(models)}.")
    model = models[0]
    new = [name for name in processors if name != model]
    if len(new) != 1:
        raise _bad_port(f"one new processor can be like {model}, but the targets have {listed(new) or 'no other'}.")
    for name in (new[0], model):
        if not catalog.processor(name).macro and catalog.processor(name).is_concrete:
            owner = naming(name).title
            raise _bad_port(f"{new[0]} can't be like {model}: {name} is {owner}'s, and only AMD's macros are audited.")
        if not catalog.processor(name).is_concrete:
            raise _bad_port(f"{new[0]} can't be like {model}: {name} is not a processor.")
        if name not in target_sets.real():
            reason = f"the catalog lacks {name}, so it is not known what it can do."
            raise failure("bad-option", "like", reason, "Describe it in a file that OFFLOADARCH_CATALOG names.")
    return Port(Target(new[0]), Target(model))


def _bad_port(reason: str) -> OffloadArchError:
    return failure("bad-option", "like", reason, _EXAMPLE)
