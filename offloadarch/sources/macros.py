"""Macros whose value differs between targets: a project's own, such as RDNA3, and those of <offloadarch/arch.h>."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor
from offloadarch.sources import target_sets
from offloadarch.sources.source_file import NAME
from offloadarch.sources.target_sets import Target, TargetSet
from offloadarch.sources.values import Result, Unknown, Value


@dataclass(frozen=True, eq=False)
class Macro:
    """The state of a macro at one point of the source: the values of `defined(NAME)` and of `NAME`."""

    name: str
    defined: Value
    value: Value

    @property
    def may_hold_for(self) -> TargetSet:
        """The real targets for which it may be true."""
        return target_sets.real() - self.value.is_zero_for

    @property
    def is_projects_own(self) -> bool:
        return self.name not in header_macros()

    def alike(self, target: Target) -> TargetSet:
        """Return the targets that see the macro just as this one does."""
        return self.defined.alike(target) & self.value.alike(target)

    def following(self, target: Target, model: Target) -> "Macro":
        """Return the macro as it would be if `target` saw it as `model` does."""
        moved = TargetSet.of(target)
        defined = self.defined.with_result(moved, self.defined.result_for(model))
        return replace(self, defined=defined, value=self.value.with_result(moved, self.value.result_for(model)))

    def redefined(self, value: Value | None, maybe: TargetSet, surely: TargetSet) -> "Macro":
        """Return the macro after a #define, or an #undef if `value` is None, that some targets may or surely reach."""
        defined = self._merged(self.defined, Value.constant(int(value is not None)), maybe, surely)
        number = self._merged(self.value, value or Value.constant(0), maybe, surely)
        return replace(self, defined=Value(defined), value=Value(number))

    def _merged(
        self, old: Value, new: Value, maybe: TargetSet, surely: TargetSet
    ) -> Iterator[tuple[Result, TargetSet]]:
        for before, after, targets in old.paired(new):
            yield before, targets - maybe
            yield after, targets & maybe & surely
            in_doubt = (targets & maybe) - surely
            if in_doubt:
                yield self._either(before, after), in_doubt

    def _either(self, before: Result, after: Result) -> Result:
        if before == after:
            return before
        return Unknown.made_of("either", Unknown.named(self.name), before, after)


def macros_in(text: str, known: Mapping[str, Macro]) -> tuple[Macro, ...]:
    """Return the macros in a text that differ between targets, each once. `known` has the project's own."""
    if "OFFLOADARCH_" not in text and (not known or known.keys().isdisjoint(NAME.findall(text))):
        return ()
    of_header = header_macros()
    names = dict.fromkeys(NAME.findall(text))
    return tuple([known.get(name) or of_header[name] for name in names if name in known or name in of_header])


@catalog.derived
def header_macros() -> Mapping[str, Macro]:
    """Return the macros of <offloadarch/arch.h> by name."""
    macros = [
        *(_has(capability.name) for capability in catalog.capabilities().values() if not capability.wave),
        _header_macro("RDNA_VERSION", lambda processor: catalog.generation(processor, "rdna")),
        _header_macro("CDNA_VERSION", lambda processor: catalog.generation(processor, "cdna")),
        _header_macro("GFX_MAJOR", lambda processor: processor.version[0]),
        _header_macro("GENERIC", lambda processor: int(not processor.is_concrete)),
    ]
    return {macro.name: macro for macro in macros}


def _has(capability: str) -> Macro:
    return _header_macro(f"HAS_{capability.upper()}", lambda processor: int(processor.has(capability)))


def _header_macro(name: str, number: Callable[[Processor], int]) -> Macro:
    numbers = [(number(processor), target_sets.of_processors([processor])) for processor in catalog.with_macros()]
    return Macro(f"OFFLOADARCH_{name}", Value.constant(1), Value(numbers))
