"""The rule no-such-macro: a condition tests a macro that looks like a processor's, and that no compiler defines."""

from collections.abc import Collection, Iterator

from offloadarch.commands.audit.findings import Finding
from offloadarch.core import catalog
from offloadarch.core.vendor import naming
from offloadarch.sources import target_sets
from offloadarch.sources.guard import Branch
from offloadarch.support.wording import suggestion


def find(branch: Branch, defined_in_file: Collection[str]) -> Iterator[Finding]:
    if not branch.may_reach & target_sets.real():
        return
    for name in branch.condition.misspelled_macros:
        if name not in defined_in_file:
            advice, meant = _advice(name)
            message = f"no known compiler defines {name}. {advice}".rstrip()
            yield Finding(*branch.place, "no-such-macro", "error", message, replacement=meant)


@catalog.derived
def _advice(name: str) -> tuple[str, str | None]:
    """Return a sentence of advice, and the macro that was meant if there is no doubt about it."""
    tidy = f"__{name.strip('_').lower()}__"
    if tidy in target_sets.by_processor_macro():
        return f"If you mean {tidy}, check that the branch compiles for it: it never has.", tidy
    name_in_macro = tidy.strip("_")
    chip = catalog.processor(naming(name_in_macro).corrected(name_in_macro))
    if chip.name != name_in_macro:
        return f"Old kernels report that name for {chip.name}, whose macro is {chip.macro}.", None
    return suggestion(name, target_sets.by_processor_macro()), None
