"""Decides whether a target may join the chips that a guard lists, and which other guards must then change too.

The listed chips that are kin to the target are its *peers*. It follows one of them, its *model*: through the guard,
through all that is nested in the model's branches, through every guard that tests a macro defined there, and through
every guard that defines or declares what is used there.

With `--like`, the user names the model. A guard that already names the target is then *settled*, and is not edited.
No move then changes what a guard picks, if that is only a value.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from itertools import filterfalse

from offloadarch.commands.audit.aims import Port
from offloadarch.commands.audit.assembly_judge import AssemblyJudge
from offloadarch.commands.audit.fixes import sites
from offloadarch.commands.audit.fixes.branch_contents import BranchReader
from offloadarch.commands.audit.fixes.move import Move
from offloadarch.commands.audit.fixes.ties import Tie
from offloadarch.commands.audit.fixes.value_guards import ValueGuards
from offloadarch.core import catalog
from offloadarch.sources import target_sets
from offloadarch.sources.chain import Chain
from offloadarch.sources.condition import evaluate
from offloadarch.sources.guard import Branch, Guard
from offloadarch.sources.inline_assembly import AssemblyFinder
from offloadarch.sources.source_file import CodeFile
from offloadarch.sources.target_sets import Target, TargetSet

# A move through more guards than this is planned once for all of them. Planning it for each would take quadratic time.
_MANY_GUARDS = 200


class _CannotFollow(Exception):
    """Why a move must not be made. The text completes a sentence that starts with the target's name."""


class MovePlanner:
    def __init__(
        self,
        finder: AssemblyFinder,
        judge: AssemblyJudge,
        protection: Callable[[CodeFile], str | None],
        port: Port | None,
    ) -> None:
        """`protection` returns why a file may not be changed, or None."""
        self.project = finder.index.project
        self.reader = cache(partial(BranchReader, finder, judge))
        self.protection = protection
        self.port = port
        self.picks_value: Callable[[Guard], bool] = ValueGuards(finder, *port).picks_value if port else lambda _: False
        self._planned: dict[tuple[Guard, Target], Move] = {}

    def plan(self, guard: Guard, target: Target) -> Move:
        """Return the move that lets a target join its peers in a guard. It may have an obstacle."""
        if (guard, target) not in self._planned:
            try:
                self._planned[guard, target] = self._best_move(guard, target)
            except _CannotFollow as obstacle:
                self._planned[guard, target] = Move(target, target, obstacles=[str(obstacle)])
        return self._planned[guard, target]

    def _best_move(self, guard: Guard, target: Target) -> Move:
        """Try each model. Return the first move without an obstacle, or else the first move."""
        port = self.port
        peers, models = (TargetSet.of(port.model),) * 2 if port else _peers_and_models(guard.chain, target)
        attempts = []
        for model in models:
            attempts.append(_Follower(self, guard, target, model, peers))
            if not attempts[-1].move.obstacles:
                break
        best = attempts[0] if attempts[-1].move.obstacles else attempts[-1]
        if len(best.guards) > _MANY_GUARDS:
            edited = [branch.guard for branch in best.move.sites]
            for other in best.guards if best.move.obstacles else edited:
                self._planned.setdefault((other, target), best.move)
        return best.move


class _Follower:
    """Works out the move by which a target would follow one model, starting from one guard."""

    def __init__(self, planner: MovePlanner, start: Guard, target: Target, model: Target, peers: TargetSet) -> None:
        self.move = Move(target, model)
        # The guards in which the target must follow the model.
        self.guards = [start]
        self._planner = planner
        self._reader = planner.reader(target, model)
        self._target = target
        self._model = model
        self._peers = peers
        self._seen: set[Hashable] = {start}
        # The macros that will have the model's value for the target.
        self._following_macros: set[str] = set()
        self._with_unread_helpers: deque[Branch] = deque()
        self._gather_guards()
        for guard in self.guards:
            try:
                self._align(guard)
            except _CannotFollow as obstacle:
                self.move.obstacles.append(str(obstacle))

    def _is_new(self, thing: Hashable) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def _gather_guards(self) -> None:
        for guard in self.guards:  # the list grows as we go
            tied = self._tied_to_settled(guard) if self._is_settled(guard) else self._tied_to_unsettled(guard)
            self.guards += filter(self._is_new, tied)
            # Reading helpers takes long, so it comes last, and is left out once the move has an obstacle.
            while guard is self.guards[-1] and self._with_unread_helpers and not self.move.obstacles:
                self.guards += filter(self._is_new, self._tied_by_helpers(self._with_unread_helpers.popleft()))

    def _tied_to_unsettled(self, guard: Guard) -> Iterator[Guard]:
        for branch in guard.branches:
            if branch.macros or self._target in branch.may_enter or self._model in branch.may_enter:
                yield from self._tied_to(branch)
        if names := self._reader.ties.one_sided.get(guard):
            yield from self._required("uses for the target", names, guard)

    def _is_settled(self, guard: Guard) -> bool:
        return self._planner.port is not None and self._target in guard.chain.listed

    def _tied_to_settled(self, guard: Guard) -> Iterator[Guard]:
        """Yield what is tied to those of the model's branches that the target may newly come to in a settled guard."""
        for branch in guard.branches:
            following = tuple(macro.following(self._target, self._model) for macro in branch.macros)
            truth = evaluate(branch.text, following).truth
            if self._target not in truth.is_zero_for and self._model in branch.may_enter:
                yield from self._tied_to(branch)
            if self._target in truth.is_one_for:
                return

    def _tied_to(self, branch: Branch) -> Iterator[Guard]:
        """Yield the guards that must follow if this branch's guard does."""
        target, model = self._target, self._model
        if branch.defines and (target in branch.may_enter or model in branch.may_enter):
            self._following_macros.update(branch.defines)
            yield from self._testing_its_macros(branch)
        is_already_in = target in branch.surely_enter and target in branch.may_enter
        if model in branch.may_enter and not is_already_in:
            yield from self._enter(branch)
        if branch.macros and model in branch.may_reach:
            yield from self._defining_its_macros(branch)

    def _testing_its_macros(self, branch: Branch) -> Iterator[Guard]:
        for name in branch.defines:
            if self._is_new(("testers", name, branch.source)):
                testers = self._planner.project.testers(name, branch.source)
                yield from (tester.guard for tester in testers if self._target in tester.may_reach)

    def _enter(self, branch: Branch) -> Iterator[Guard]:
        """Note what the target meets in a branch. Yield its nested guards, and those that decide on what it uses."""
        move, ties = self.move, self._reader.ties
        own = self._reader.read(branch)
        move.entered.add(branch)
        move.obstacles += own.obstacles[:1]
        if self._reader.may_have_helpers(branch):
            self._with_unread_helpers.append(branch)
        for doubt in own.doubts[:1]:
            move.doubts[branch] = f"{doubt}, which only a compiler can judge"
        yield from branch.nested
        yield from self._required("declares for the model", own.names, branch.guard)
        # The branch was written for the values that the model has.
        for _, guard in ties.guards("declares for both", own.names, branch.guard):
            if not self._is_settled(guard) and ("static_assert" in own.names or self._planner.picks_value(guard)):
                yield guard

    def _tied_by_helpers(self, branch: Branch) -> Iterator[Guard]:
        """Note what the target meets in a branch's helpers. Yield the guards that decide on what those use."""
        # Under --like, a guard that the move has come to may be settled, and so still fail a helper that needs it.
        adds_nothing = self._planner.port is None and self._reader.helpers_add_nothing(branch.source, self._seen)
        helpers = self._reader.read_helpers(branch, follows_names=not adds_nothing)
        self.move.obstacles += helpers.obstacles[:1]
        for doubt in helpers.doubts[:1]:
            self.move.doubts.setdefault(branch, f"{doubt}, which only a compiler can judge")
        yield from self._required("declares for the model", helpers.names, branch.guard)
        yield from filterfalse(self._is_settled, helpers.guards)

    def _required(self, tie: Tie, names: set[str], other: Guard) -> Iterator[Guard]:
        """Yield the guards that must follow, or else a file would lack a name or have it twice."""
        for name, guard in self._reader.ties.guards(tie, names, other):
            if self._is_settled(guard):
                self.move.obstacles.append(f"needs an edit at {guard.place} for {name}, but is already named there")
            yield guard

    def _defining_its_macros(self, branch: Branch) -> Iterator[Guard]:
        """Yield where the condition's macros are defined, if they hold for all peers. That is the place to mend."""
        for macro in branch.macros:
            alike = macro.alike(self._model)
            if (
                self._peers <= alike
                and self._target not in alike
                and self._is_new(("definers", macro.name, branch.source))
            ):
                for definer in self._planner.project.definers(macro.name, branch.source):
                    yield from self._separating(definer.guard)

    def _separating(self, guard: Guard) -> Iterator[Guard]:
        """Yield this guard and those around it, as far as they send the target another way than the model."""
        for each in (guard, *guard.ancestors()):
            if self._model in each.may_reach and self._target not in each.chain.alike(self._model):
                yield each

    def _align(self, guard: Guard) -> None:
        """Find the edits that make the target follow the model in one guard. Raises _CannotFollow."""
        is_moved = not self._is_settled(guard) or any(branch in self.move.entered for branch in guard.branches)
        if is_moved and self._planner.picks_value(guard):
            raise _CannotFollow(f"would get the value that {guard.place} picks for {self._model}")
        if self._is_settled(guard):
            return
        if self._model not in guard.may_reach:
            around = [each for each in guard.ancestors() if each in self._seen or self._is_settled(each)]
            if not around:
                raise _CannotFollow(f"would change its branch at {guard.place}, where no listed chip comes")
            return
        peers = self._peers & guard.may_reach
        with_model = peers & guard.chain.alike(self._model)
        for branch in guard.branches:
            if self._model in branch.may_reach and branch.condition.depends_on_target:
                self._align_branch(branch, peers, with_model)
        if with_model != peers and not _is_one_special_case(guard.chain, self._target, peers, with_model):
            raise _CannotFollow(f"{_choice(peers, with_model)} at {guard.place}")

    def _align_branch(self, branch: Branch, peers: TargetSet, with_model: TargetSet) -> None:
        target, model = self._target, self._model
        macros = tuple(m.following(target, model) if m.name in self._following_macros else m for m in branch.macros)
        condition = evaluate(branch.text, macros) if macros else branch.condition
        if target in condition.truth.alike(model):
            return
        if with_model != peers:
            raise _CannotFollow(f"{_choice(peers, with_model)} at {branch.place}")
        refusal = self._planner.protection(branch.source) or _silenced(branch, target, self._planner.port)
        if refusal:
            raise _CannotFollow(f"needs an edit at {branch.place}, but {refusal}")
        found = sites.find(branch, macros, target, model)
        if not found:
            raise _CannotFollow(f"can't be added to the condition at {branch.place} without changing it for others")
        self.move.sites[branch] = found


@catalog.derived
def _peers_and_models(chain: Chain, target: Target) -> tuple[TargetSet, TargetSet]:
    """Return a target's peers in a chain, and those of them that it may follow. Raises _CannotFollow."""
    peers = (target_sets.kin(target) & chain.named & chain.may_reach) - chain.alike(target)
    if not peers:
        raise _CannotFollow("parts from chips that this condition does not name")
    with_oldest = peers & chain.alike(peers.oldest())
    if with_oldest != peers:
        raise _CannotFollow(_choice(peers, with_oldest))
    if not peers & target_sets.current():
        raise _CannotFollow("is newer than the retired chips here, which may be listed for a fault of their own")
    if target not in target_sets.generics():
        return peers, peers & target_sets.current()
    # A generic has the instructions of its oldest members. A list of only later ones is about something newer.
    oldest = catalog.processor(target_sets.kin(target).oldest())
    models = [peer for peer in peers if catalog.processor(peer).architectures == oldest.architectures]
    if not models:
        raise _CannotFollow(f"also runs on {oldest.name}, whose architecture this list leaves out")
    return peers, TargetSet.of(*models)


def _is_one_special_case(chain: Chain, target: Target, peers: TargetSet, with_model: TargetSet) -> bool:
    """Return whether the peers part only for one chip's special case, which the target may pass by."""
    is_model_typical = peers.oldest() in with_model or len(with_model) > len(peers - with_model)
    return is_model_typical and len(chain.named & target_sets.kin(target)) <= 1


def _silenced(branch: Branch, target: Target, port: Port | None) -> str | None:
    rules = ["generic-missed", "joined-chips"] if target in target_sets.generics() else ["sibling-missed"]
    if port:
        rules.append("like-missed")
    return "a comment there says to ignore it" if any(map(branch.is_silenced, rules)) else None


def _choice(peers: TargetSet, some: TargetSet) -> str:
    return f"would have to choose between {some} and {peers - some}"
