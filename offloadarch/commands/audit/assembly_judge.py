"""Says whether inline assembly assembles for a target: by the assembler if there is one, and else by the catalog."""

from collections.abc import Collection, Mapping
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


class AssemblyFault(NamedTuple):
    """Why a statement is not known to assemble."""

    # The assembler's reason or, if there is no `instruction`, why it was not checked, in words that follow "since".
    reason: str
    # The first instruction that does not assemble.
    instruction: str = ""
    # Whether that instruction assembles for some other AMD processor.
    is_for_amd: bool = True


class AssemblyJudge:
    """Its methods raise OffloadArchError if the compiler can't be run."""

    def __init__(self, assembler: Assembler | None) -> None:
        self._assembler = assembler

    def prepare(self, statements: Mapping[Target, Collection[Statement]]) -> None:
        """Assemble these statements for their targets, all at once. Call this before `fault`."""
        assembler = self._assembler
        if assembler is None:
            return
        asked = {
            target: {each for statement in statements[Target(target)] for each in statement.instructions}
            for target in assembler.known([target for target in statements if statements[target]])
        }
        assembler.ask(asked)
        refused = {each for target in asked for each in asked[target] if assembler.rejection(target, each)}
        if refused:
            assembler.ask(dict.fromkeys(assembler.known(assembler_facts.samples()), refused))

    def fault(self, statement: Statement, target: Target, model: Target | None = None) -> AssemblyFault | None:
        """Return None if a statement assembles. `model` is a target for which it is taken to assemble."""
        if statement.unread:
            return AssemblyFault(statement.unread)
        faults = filter(None, (self._fault(instruction, target, model) for instruction in statement.instructions))
        return max(faults, key=lambda fault: bool(fault.instruction), default=None)

    def is_refused(self, statement: Statement, target: Target) -> bool:
        fault = self.fault(statement, target)
        return bool(fault and fault.instruction)

    def lacking_builtins(self, names: Collection[str], target: Target, model: Target) -> set[str] | None:
        """Return those of these builtins that the model has and the target lacks, or None if no compiler can tell."""
        assembler = self._assembler
        if assembler is None or len(assembler.known([target, model])) < 2:
            return None
        return assembler.builtins(model, names) - assembler.builtins(target, names)

    def _fault(self, instruction: Instruction, target: Target, model: Target | None) -> AssemblyFault | None:
        assembler, text = self._assembler, instruction.text
        if assembler and assembler.known([target]):
            rejection = assembler.rejection(target, instruction)
            if rejection is None:
                return None
            others = assembler.known(assembler_facts.samples())
            is_for_amd = not all(assembler.rejection(other, instruction) for other in others)
            if is_for_amd or rejection.is_certain:
                return AssemblyFault(rejection.reason, text, is_for_amd)
            unchecked = f"no operands were found with which `{text}` assembles"
        elif register := assembler_facts.refused_register(target, text):
            return AssemblyFault(f"there is no register {register}", text)
        else:
            unchecked = f"{assembler.name} does not know {target}" if assembler else NO_COMPILER
        return None if model and assembler_facts.has_instruction_of(target, model, text) else AssemblyFault(unchecked)


def choose_assembler(
    compiler: str | None, compilations: Mapping[str, list[Compilation]], at_once: int | None
) -> Assembler | None:
    """Return the named compiler's assembler, or else that of the build's first command for an AMD GPU."""
    sample = assembler_facts.samples()[0]
    if compiler is not None:
        assembler = Assembler([compiler], at_once)
        if not assembler.known([sample]):
            reason = f"{compiler} does not assemble for AMD GPUs."
            raise failure("broken-compiler", compiler, reason, "Name a clang or hipcc with {}.", "compiler")
        return assembler
    commands = (each for group in compilations.values() for each in group)
    first = next((each.compilation for each in SourceReader().for_vendor(commands, vendor_of(sample))), None)
    if first is None or not first.compiler:
        return None
    assembler = Assembler(first.compiler, at_once, first.folder)
    try:
        return assembler if assembler.known([sample]) else None
    except OffloadArchError:
        return None  # the build may be another machine's, and still gives the include folders
