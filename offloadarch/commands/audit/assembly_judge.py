"""Says whether inline assembly assembles for a target: by the assembler if there is one, and else by the catalog."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from offloadarch.compilers.assembly import assembler_facts
from offloadarch.compilers.assembly.assembler import Assembler
from offloadarch.compilers.assembly.assembler_input import Instruction
from offloadarch.compilers.commands.compile_commands import Compilation
from offloadarch.compilers.commands.gpu_sources import SourceReader
from offloadarch.core.vendor import vendor_of
from offloadarch.sources.inline_assembly import Statement
from offloadarch.sources.target_sets import Target
from offloadarch.support.errors import OffloadArchError, failure

NO_COMPILER = "no compiler was named"

# One processor of each instruction set. What assembles for none of them is no AMD instruction, or we misread it.
_REFERENCES = ("gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1150", "gfx1200", "gfx1250")


class Judgement(NamedTuple):
    """With neither `error` nor `unchecked`, the statement assembles."""

    # The first instruction that does not assemble, and the reason.
    instruction: str = ""
    error: str = ""
    # Whether that instruction assembles for some other AMD processor.
    is_for_amd: bool = True
    # Why the statement was not checked, in words that follow "since".
    unchecked: str = ""


class AssemblyJudge:
    """Its methods raise OffloadArchError if the compiler can't be run."""

    def __init__(self, assembler: Assembler | None) -> None:
        self._assembler = assembler

    def prepare(self, statements: Mapping[Target, Iterable[Statement]]) -> None:
        """Assemble these statements for their targets, all at once. Call this before `judge`."""
        assembler = self._assembler
        if assembler is None:
            return
        asked = {
            target: {each for statement in statements[Target(target)] for each in statement.instructions}
            for target in assembler.known(statements.keys())
        }
        assembler.ask(asked)
        refused = {each for target in asked for each in asked[target] if not assembler.verdict(target, each).accepted}
        if refused:
            assembler.ask(dict.fromkeys(assembler.known(_REFERENCES), refused))

    def judge(self, statement: Statement, target: Target, model: Target | None = None) -> Judgement:
        """`model` is a target for which the statement is taken to assemble."""
        if statement.unread:
            return Judgement(unchecked=statement.unread)
        judgements = [self._judge(instruction, target, model) for instruction in statement.instructions]
        errors = [each for each in judgements if each.error]
        return next(iter(errors or [each for each in judgements if each.unchecked]), Judgement())

    def lacking_builtins(self, names: Collection[str], target: Target, model: Target) -> set[str]:
        """Return those of these builtins that the compiler has for the model and not for the target."""
        assembler = self._assembler
        if not names or assembler is None or len(assembler.known([target, model])) < 2:
            return set()
        return assembler.builtins(model, names) - assembler.builtins(target, names)

    def _judge(self, instruction: Instruction, target: Target, model: Target | None) -> Judgement:
        assembler = self._assembler
        if assembler and assembler.known([target]):
            judgement = _by_assembler(assembler, instruction, target)
        elif register := assembler_facts.refused_register(target, instruction.text):
            judgement = Judgement(instruction.text, f"there is no register {register}")
        else:
            judgement = Judgement(unchecked=f"{assembler.name} does not know {target}" if assembler else NO_COMPILER)
        if judgement.unchecked and model and assembler_facts.has_instruction_of(target, model, instruction.text):
            return Judgement()
        return judgement


def _by_assembler(assembler: Assembler, instruction: Instruction, target: Target) -> Judgement:
    verdict = assembler.verdict(target, instruction)
    if verdict.accepted:
        return Judgement()
    is_for_amd = any(assembler.verdict(other, instruction).accepted for other in assembler.known(_REFERENCES))
    if is_for_amd or verdict.is_certain:
        return Judgement(instruction.text, verdict.error, is_for_amd)
    return Judgement(unchecked=f"no operands were found with which `{instruction.text}` assembles")


def choose_assembler(
    compiler: str | None, compilations: Mapping[str, list[Compilation]], at_once: int | None
) -> Assembler | None:
    """Return the named compiler's assembler, or else that of the build's first command for an AMD GPU."""
    if compiler is not None:
        assembler = Assembler([compiler], at_once)
        if not assembler.known(["gfx906"]):
            reason = f"{compiler} does not assemble for AMD GPUs."
            raise failure("broken-compiler", compiler, reason, "Name a clang or hipcc with {}.", "compiler")
        return assembler
    commands = (each for group in compilations.values() for each in group)
    first = next((each.compilation for each in SourceReader().for_vendor(commands, vendor_of("gfx906"))), None)
    if first is None or not first.compiler:
        return None
    assembler = Assembler(first.compiler, at_once, first.folder)
    try:
        return assembler if assembler.known(["gfx906"]) else None
    except OffloadArchError:
        return None  # the build may be another machine's, and still gives the include folders
