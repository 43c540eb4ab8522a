"""Finds the guards that must change together, because one declares what another uses."""

import re
from collections import defaultdict
from typing import Literal

from offloadarch.core import catalog
from offloadarch.sources.declarations import declared_in
from offloadarch.sources.guard import Guard
from offloadarch.sources.project import Project
from offloadarch.sources.source_file import NAME, CodeFile
from offloadarch.sources.target_sets import Target

INCLUDE = re.compile(r"#\s*include\b")
_CONDITION = re.compile(r"#\s*(?:el)?if.*")

# What a guard does with a name. One that includes a header for the model may declare any name.
Tie = Literal["declares for the model", "declares for both", "uses for the target", "includes for the model"]


class Ties:
    """An index of the guards in which a target parts from a model."""

    def __init__(self, project: Project, target: Target, model: Target) -> None:
        self._by_name: dict[str, list[tuple[Tie, Guard]]] = defaultdict(list)
        # The names that each guard declares for just one of the two.
        self.one_sided: dict[Guard, set[str]] = {}
        self._project = project
        for guard in (guard for guard in project.guards() if guard.parts(target, model)):
            gained = ";".join(branch.code for branch in guard.branches if branch.favours(model, target))
            lost = ";".join(branch.code for branch in guard.branches if branch.favours(target, model))
            self.one_sided[guard] = declared_in(gained) ^ declared_in(lost)
            for name in declared_in(gained):
                tie: Tie = "declares for both" if name in declared_in(lost) else "declares for the model"
                self._by_name[name].append((tie, guard))
            for name in set(NAME.findall(_CONDITION.sub("", lost))):
                self._by_name[name].append(("uses for the target", guard))
            if INCLUDE.search(gained):
                self._by_name[""].append(("includes for the model", guard))

    @catalog.derived
    def guards(self, tie: Tie, name: str, source: CodeFile) -> list[Guard]:
        """Return the guards that have a tie for a name, and that are compiled with a file."""
        found = (guard for its_tie, guard in self._by_name.get(name, ()) if its_tie == tie)
        return [guard for guard in found if self._project.are_compiled_together(source, guard.source)]
