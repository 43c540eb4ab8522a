"""Guards and their branches, as they stand in a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from offloadarch.sources.chain import Chain, chain_of
from offloadarch.sources.condition import Condition, evaluate
from offloadarch.sources.macros import Macro
from offloadarch.sources.source_file import NAME, SPLICE, CodeFile, Directive, Place
from offloadarch.sources.target_sets import Target, TargetSet


@dataclass(eq=False, slots=True)
class Guard:
    """An #if with its #elif and #else. `#define IS_RDNA3 (defined(__gfx1100__) || ...)` is a guard too."""

    source: CodeFile
    parent: "Branch | None"
    may_reach: TargetSet
    # Whether <offloadarch/arch.h> has been included by then.
    has_header: bool
    branches: list["Branch"] = field(default_factory=list)
    # Whether a condition of its own tests a macro that differs between targets.
    depends_on_target: bool = False
    _chain: Chain | None = None

    @property
    def place(self) -> Place:
        return self.branches[0].place

    @property
    def is_definition(self) -> bool:
        return self.branches[0].directive.keyword == "define"

    @property
    def chain(self) -> Chain:
        """Its conditions. Ask only once the walk has passed its #endif."""
        if self._chain is None:
            self._chain = chain_of(tuple([branch.condition for branch in self.branches]), self.may_reach)
        return self._chain

    def chain_without_own_macros(self) -> Chain:
        """Return its conditions as they would be if the project's own macros were unknown."""
        conditions = (evaluate(branch.text) if branch.macros else branch.condition for branch in self.branches)
        return chain_of(tuple(conditions), self.may_reach)

    def parts(self, target: Target, model: Target) -> bool:
        """Return whether a condition that the model comes to tells the target from it."""
        conditions = (branch.condition for branch in self.branches if model in branch.may_reach)
        return self.depends_on_target and any(target not in each.truth.alike(model) for each in conditions)

    def ancestors(self) -> Iterator["Guard"]:
        """Yield the guards around this one, from the inside out."""
        branch = self.parent
        while branch:
            yield branch.guard
            branch = branch.guard.parent


@dataclass(eq=False, slots=True)
class Branch:
    guard: Guard
    directive: Directive
    # The condition as an #if would spell it, and the macros in it that differ between targets.
    text: str
    macros: tuple[Macro, ...]
    condition: Condition
    # The targets for which the condition may be evaluated, and those for which it may also be true.
    may_reach: TargetSet
    may_enter: TargetSet
    # The targets that take this branch whatever the unknown macros are, provided that they come to the guard.
    surely_enter: TargetSet
    # Where the next branch or the #endif begins.
    end: int = 0
    nested: list[Guard] = field(default_factory=list)
    # Each name that it defines or undefines, with the macro's new state if that differs between targets.
    defines: dict[str, Macro | None] = field(default_factory=dict)

    @property
    def source(self) -> CodeFile:
        return self.guard.source

    @property
    def place(self) -> Place:
        """Where its condition starts, or where an #else stands."""
        return self.source.place(self.directive.start if self.directive.text else self.directive.at)

    @property
    def code(self) -> str:
        """Its code, with the guards that are nested in it."""
        return self.guard.source.code[self.directive.end : self.end]

    def favours(self, one: Target, other: Target) -> bool:
        """Return whether one target takes it in some builds in which the other does not."""
        is_surer = one in self.surely_enter and other not in self.surely_enter
        return one in self.may_enter and (other not in self.may_enter or is_surer)

    def is_silenced(self, rule: str) -> bool:
        return self.guard.source.silences(self.directive.at, self.directive.end, rule)

    def own_code(self) -> Iterator[tuple[int, str]]:
        """Yield the pieces of its code that lie outside its nested guards, each with its offset in the file."""
        code = self.guard.source.code
        start = self.directive.end
        for guard in self.nested:
            if not guard.is_definition:
                yield start, code[start : guard.branches[0].directive.at]
                start = guard.branches[-1].end
        yield start, code[start : self.end]


class Point(NamedTuple):
    """An offset in a file, with the innermost branch that holds it."""

    source: CodeFile
    offset: int
    branch: Branch | None

    @property
    def place(self) -> Place:
        return self.source.place(self.offset)

    def plus(self, distance: int) -> "Point":
        return Point(self.source, self.offset + distance, self.branch)

    def admits(self, target: Target) -> bool:
        return self.branch is None or target in self.branch.may_enter

    def branches(self) -> Iterator[Branch]:
        """Yield the branches that hold it, from the inside out."""
        branch = self.branch
        while branch:
            yield branch
            branch = branch.guard.parent


class Definition(NamedTuple):
    """A #define or an #undef."""

    name: str
    point: Point
    is_undef: bool
    # None for a macro without parentheses.
    parameters: tuple[str, ...] | None
    body_start: int
    end: int

    def body(self) -> str:
        return self.point.source.code[self.body_start : self.end].replace(SPLICE, "")

    def names_in_body(self) -> set[str]:
        return set(NAME.findall(self.body())).difference(self.parameters or ())
