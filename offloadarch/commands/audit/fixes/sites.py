"""Finds the places in a condition where a target must be added, so that it takes the same branch as a model."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from offloadarch.core import catalog
from offloadarch.sources import expression, target_sets
from offloadarch.sources.condition import anonymous, evaluate
from offloadarch.sources.expression import END, Token
from offloadarch.sources.guard import Branch
from offloadarch.sources.macros import Macro
from offloadarch.sources.source_file import SPLICE
from offloadarch.sources.target_sets import NO_TARGETS, Target, TargetSet

# `any` is a list such as `A || B`, and `none` one such as `!A && !B`. `single` is a macro that is in neither kind of
# list, and so needs parentheses to grow.
Form = Literal["any", "none", "single"]

_NAME_OVER_TWO_LINES = re.compile(rf"{SPLICE}(?<=\w{SPLICE}){SPLICE}*\w")


class Site(NamedTuple):
    """A part of a condition to which targets can be added. The offsets count from the condition's start."""

    start: int
    end: int
    form: Form
    uses_defined: bool
    # The targets of the list, if it has nothing but the compiler's macros for them.
    listed: TargetSet = NO_TARGETS


def find(branch: Branch, macros: tuple[Macro, ...], target: Target, model: Target) -> list[Site]:
    """Return where to add the target. The list is empty if that would not do, or would move another target too."""
    directive = branch.directive
    code = branch.text if directive.tests_one_name else branch.source.code[directive.start : directive.end]
    # Unless it is in parentheses, the body of a #define binds to whatever stands beside the macro's name.
    can_grow = directive.keyword != "define" or _is_in_parentheses(code)
    # An #ifdef is written anew, which would lose a comment before its name.
    has_comment = directive.tests_one_name and "/" in branch.source.text[directive.at : directive.end]
    if has_comment or not can_grow or _NAME_OVER_TWO_LINES.search(code):
        return []
    return _checked_sites(code if macros else anonymous(code), macros, target, model)


def grown(text: str, added: Mapping[Site, TargetSet]) -> str:
    """Return a condition with some targets added at each site."""
    insertions = []
    for site, targets in added.items():
        tests = _tests(targets, site.form, site.uses_defined)
        if site.form == "single":
            insertions += [(site.start, "("), (site.end, f"{tests})")]
        else:
            insertions.append((site.end, tests))
    for offset, insertion in sorted(insertions, reverse=True):
        text = text[:offset] + insertion + text[offset:]
    return text


def moves_only(target: Target, model: Target, old: str, new: str, macros: tuple[Macro, ...] = ()) -> bool:
    """Return whether the new condition treats the target as the model, and every other target as the old one did."""
    before, after = evaluate(old, macros).truth, evaluate(new, macros).truth
    others = target_sets.real() - TargetSet.of(target)
    return target in after.alike(model) and after.agrees_with(before, others)


@catalog.derived
def _checked_sites(code: str, macros: tuple[Macro, ...], target: Target, model: Target) -> list[Site]:
    sites = list(_Tokens(code, macros).sites(target, model))
    new_code = grown(code, dict.fromkeys(sites, TargetSet.of(target)))
    return sites if moves_only(target, model, code.replace(SPLICE, ""), new_code.replace(SPLICE, ""), macros) else []


@catalog.derived
def _tests(targets: TargetSet, form: Form, uses_defined: bool) -> str:
    macros = [catalog.processor(target).macro for target in targets]
    joint = " && !" if form == "none" else " || "
    return "".join(f"{joint}defined({macro})" if uses_defined else f"{joint}{macro}" for macro in macros)


def _is_in_parentheses(code: str) -> bool:
    depth = 0
    for character in code[:-1]:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth == 0:
            return False
    return code.endswith(")")


class _Tokens:
    """A condition's tokens, in which lists of target macros are recognised."""

    def __init__(self, code: str, macros: tuple[Macro, ...]) -> None:
        self._tokens = expression.tokens(code)
        self._macros = {macro.name: macro for macro in macros}

    def sites(self, target: Target, model: Target) -> Iterator[Site]:
        """Yield a site for each macro that is true for the model and not for the target, but only one for a list."""
        done_until = 0
        for index, token in enumerate(self._tokens):
            true_for = self._true_for(token)
            if token.start < done_until or model not in true_for or target in true_for:
                continue
            site = self._list_around(index, "any") or self._list_around(index, "none")
            if site:
                done_until = site.end
                yield site
            elif token.is_defined_test or token.macro not in self._macros:  # a project's macro may be any number
                yield Site(token.start, token.end, "single", token.is_defined_test)

    def _true_for(self, token: Token) -> TargetSet:
        macro = self._macros.get(token.macro)
        if macro:
            return (macro.defined if token.is_defined_test else macro.value).is_one_for
        name = token.macro
        return target_sets.by_processor_macro().get(name) or target_sets.by_family_macro().get(name, NO_TARGETS)

    def _at(self, index: int) -> Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else END

    def _list_around(self, index: int, form: Form) -> Site | None:
        if not self._is_item(index, form):
            return None
        # An item is `A`, or `! A`. A joint stands between two items.
        width, joint = (1, "||") if form == "any" else (2, "&&")
        step = width + 1
        first = last = index
        while self._at(last + 1).text == joint and self._is_target_item(last + step, form):
            last += step
        while self._at(first - width).text == joint and self._is_target_item(first - step, form):
            first -= step
        items = [target_sets.by_processor_macro().get(token.macro) for token in self._tokens[first : last + 1 : step]]
        listed = target_sets.union(filter(None, items)) if all(items) else NO_TARGETS
        start = self._tokens[first - width + 1].start
        return Site(start, self._tokens[last].end, form, self._tokens[index].is_defined_test, listed)

    def _is_item(self, index: int, form: Form) -> bool:
        """Return whether a token is a macro that is a whole operand of ||, or whose negation is one of &&."""
        if form == "any":
            before, may_border = self._at(index - 1), {"", "||"}
        elif self._at(index - 1).text == "!":
            before, may_border = self._at(index - 2), {"", "||", "&&"}
        else:
            return False
        return before.text in {"(", *may_border} and self._at(index + 1).text in {")", *may_border}

    def _is_target_item(self, index: int, form: Form) -> bool:
        name = self._at(index).macro
        return (name.startswith(("__gfx", "__GFX")) or name in self._macros) and self._is_item(index, form)
