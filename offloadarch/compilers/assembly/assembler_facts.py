"""What the catalog knows of AMD's assembler, so that some questions need no compiler."""

import re
from collections.abc import Mapping
from typing import Any

from offloadarch.core import catalog


def has_instruction_of(target: str, other: str, instruction: str) -> bool:
    """Return whether the catalog says that an instruction which assembles for `other` assembles for `target`."""
    exceptions = inherited_instructions(target).get(other)
    return exceptions is not None and not any(word in instruction.lower() for word in exceptions)


@catalog.derived
def inherited_instructions(target: str) -> Mapping[str, tuple[str, ...]]:
    """Return each target whose instructions this one has, with the words that mark any exceptions."""
    data = _facts(target)
    found: dict[str, tuple[str, ...]] = {target: ()}
    pending = [target]
    while pending:
        processor = catalog.processor(pending.pop())
        alike = [name for group in data["same_instructions"] if processor.name in group for name in group]
        # A chip has every instruction of its generic, and of a chip that it can pass for.
        steps = dict.fromkeys(filter(None, [*alike, processor.generic, processor.passes_for]), found[processor.name])
        nearly = data["nearly_all_instructions"].get(processor.name)
        if nearly:
            steps[nearly["of"]] = (*found[processor.name], nearly["but_for"])
        new = {name: exceptions for name, exceptions in steps.items() if name not in found}
        found.update(new)
        pending += new
    return found


def refused_register(target: str, instruction: str) -> str | None:
    """Return the name of a hardware register in an instruction, if the catalog says that the target has none such."""
    version = catalog.processor(target).version
    for name in re.findall(r"\bHW_REG_\w+", instruction):
        if not catalog.window(*_facts(target)["register_names"].get(name, ())).holds(version):
            return str(name)
    return None


def samples() -> list[str]:
    """Return one processor of each instruction set. What assembles for none of them is for some other machine."""
    return [name for facts in catalog.of_vendors("assembler").values() for name in facts["samples"]]


@catalog.derived
def _facts(target: str) -> Any:
    return catalog.load("assembler", catalog.processor(target).vendor)
