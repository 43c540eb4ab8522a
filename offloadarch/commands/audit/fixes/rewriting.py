"""Writes a condition's new text: with the added targets, or with a macro of <offloadarch/arch.h> for the whole list."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from offloadarch.commands.audit.fixes import sites
from offloadarch.commands.audit.fixes.sites import Site
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.guard import Branch
from offloadarch.sources.macros import header_macros
from offloadarch.sources.target_sets import NO_TARGETS, TargetSet


class NewCondition(NamedTuple):
    # What replaces the file's text from `start` to the condition's end.
    text: str
    start: int
    # A test that says the same as the grown list, if the branch is for the listed targets.
    replacement: str | None = None
    # Retired chips that move too, because that test has taken the list's place.
    retired: TargetSet = NO_TARGETS


class _Shorthand(NamedTuple):
    """A test, such as `OFFLOADARCH_RDNA_VERSION == 2`, that can stand for a list of targets."""

    text: str
    targets: TargetSet
    # Some capabilities are off under -mwavefrontsize64. Such a test suits only a branch that calls the capability's
    # builtin, and so would not compile then either.
    needed_builtin: str | None = None


def rewrite(branch: Branch, added: Mapping[Site, TargetSet]) -> NewCondition:
    """Return a branch's condition with some targets added at each site."""
    directive, start = branch.directive, branch.directive.start
    if directive.tests_one_name:  # an #ifdef has no room for a second macro, so it becomes an #if
        keyword = "elif" if directive.keyword.startswith("elif") else "if"
        start = branch.source.code.index(directive.keyword, directive.at)
        return NewCondition(f"{keyword} {sites.grown(branch.text, added)}", start)
    text = branch.source.text[start : directive.end]
    longer = sites.grown(text, added)
    (site, targets), *other_sites = added.items()
    if other_sites or not site.listed:
        return NewCondition(longer, start)
    wanted = site.listed | targets
    shorthand = next((each for each in _shorthands_for(wanted) if _suits(each, branch)), None)
    if shorthand is None:
        return NewCondition(longer, start)
    retired = shorthand.targets - wanted
    is_for_the_list = site.form == "any" and bool(branch.may_enter & site.listed)
    replacement = shorthand.text if is_for_the_list else None
    has_comment = "/" in text[site.start : site.end]
    if not branch.guard.has_header or has_comment:
        return NewCondition(longer, start, None if retired else replacement)
    test = shorthand.text if site.form == "any" else _negated(shorthand.text)
    return NewCondition(text[: site.start] + test + text[site.end :], start, replacement, retired)


def _negated(test: str) -> str:
    return f"!{test}" if test.isidentifier() else f"!({test})"


def _suits(shorthand: _Shorthand, branch: Branch) -> bool:
    builtin = shorthand.needed_builtin
    return builtin is None or any(builtin in code for _, code in branch.own_code())


@catalog.derived
def _shorthands_for(wanted: TargetSet) -> list[_Shorthand]:
    """Return the tests that are true for these targets, and for no other but the retired chips that they succeed."""
    retired = target_sets.of_processors(p for p in catalog.with_macros() if p.successor in wanted)
    return [shorthand for shorthand in _all_shorthands() if wanted <= shorthand.targets <= wanted | retired]


def _all_shorthands() -> Iterator[_Shorthand]:
    for capability in catalog.capabilities().values():
        # The macro of a capability that other vendors have too does not say that the builtin compiles.
        if capability.builtin and len(capability.vendors) == 1:
            builtin = capability.builtin if capability.needs_wave else None
            yield _Shorthand(f"OFFLOADARCH_HAS_{capability.name.upper()}", target_sets.having(capability.name), builtin)
    for name in ("OFFLOADARCH_RDNA_VERSION", "OFFLOADARCH_CDNA_VERSION"):
        for version, targets in header_macros()[name].value:
            if version:
                yield _Shorthand(f"{name} == {version}", targets)
    for name, targets in target_sets.by_family_macro().items():
        yield _Shorthand(f"defined({name})", targets)
