"""Finds the guards that must change together, because one declares what another uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from offloadarch.core import catalog
from offloadarch.sources.declarations import declared_in
from offloadarch.sources.guard import Guard
from offloadarch.sources.macro_index import MacroIndex
from offloadarch.sources.source_file import NAME, CodeFile
from offloadarch.sources.target_sets import Target

INCLUDE = re.compile(r"#\s*include\b")
_USING_NAMESPACE = re.compile(r"\busing\s+namespace\b")
_CONDITION = re.compile(r"#\s*(?:el)?if.*")

# What a guard does with a name.
Tie = Literal["declares for the model", "declares for both", "uses for the target"]


class Ties:
    """An index of the guards in which a target parts from a model."""

    def __init__(self, index: MacroIndex, target: Target, model: Target) -> None:
        # The names that each declares for just one of the two.
        self.one_sided: dict[Guard, set[str]] = {}
        # Those that include a header or use a namespace for the model, which may declare any name.
        self.including: list[Guard] = []
        self._tables: dict[Tie, dict[str, list[Guard]]] = defaultdict(lambda: defaultdict(list))
        self._index = index
        for guard in [each for each in index.project.guards() if each.depends_on_target and each.parts(target, model)]:
            gained = ";".join([branch.code for branch in guard.branches if branch.favours(model, target)])
            lost = ";".join([branch.code for branch in guard.branches if branch.favours(target, model)])
            for_model, for_target = declared_in(gained), declared_in(lost)
            self.one_sided[guard] = for_model ^ for_target
            for name in for_model:
                tie: Tie = "declares for both" if name in for_target else "declares for the model"
                self._tables[tie][name].append(guard)
            for name in set(NAME.findall(_CONDITION.sub("", lost))) if lost else ():
                self._tables["uses for the target"][name].append(guard)
            if INCLUDE.search(gained) or _USING_NAMESPACE.search(gained):
                self.including.append(guard)

    def guards(self, tie: Tie, names: set[str], other: Guard) -> Iterator[tuple[str, Guard]]:
        """Yield the guards that have a tie to one of the names which another guard uses or declares."""
        for name in sorted(self._tables[tie].keys() & names):
            for guard in self._compiled_with(other.source, tie, name):
                declarer, user = (other, guard) if tie == "uses for the target" else (guard, other)
                if self._index.is_visible(name, declarer, user):
                    yield name, guard

    @catalog.derived
    def _compiled_with(self, source: CodeFile, tie: Tie, name: str) -> list[Guard]:
        are_together = self._index.project.are_compiled_together
        return [guard for guard in self._tables[tie][name] if are_together(source, guard.source)]
