"""The rule bad-asm, the fixes that meet inline assembly, and the catalog's facts about the assembler."""

import random

import pytest
from audit_helpers import any_of, audit, findings, fixed, guard

from helpers import run, tool
from offloadarch.compilers.assembly import assembler_facts
from offloadarch.compilers.assembly.assembler import Assembler
from offloadarch.compilers.assembly.assembler_input import Instruction
from offloadarch.core import catalog

RDNA4 = any_of("1200", "1201")
HW_ID = 'asm volatile("s_getreg_b32 %0, hwreg(HW_REG_HW_ID)" : "=s"(id));'


def known_to_clang():
    return [p.name for p in catalog.with_macros() if p.releases.llvm.holds((22,)) and p.version >= (8,)]


def bad_asm(text, targets, **options):
    found = findings(text, targets=targets, **options)
    return [(finding.line, finding.targets) for finding in found if finding.rule == "bad-asm"]


def test_a_register_that_a_target_lacks_needs_no_compiler():
    text = guard(any_of("1100"), f"id = 0;\n#else\n{HW_ID}")
    assert bad_asm(text, "gfx90a;gfx1100;gfx1151;gfx1201") == [(4, ("gfx1151", "gfx1201"))]
    assert bad_asm(text, None) == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('asm("s_waitcnt_vscnt null, 0");', 1),
        ('\n__asm__ __volatile__("s_nop 0\\n\\t"\n  "v_mad_f32 %0, %1, %1, %1" : "=v"(a) : "v"(b));', 2),
        ('asm(R"(s_nop 0\ns_dcache_wb)");', 1),
        ('#define OP(name) asm(#name " %[to], %1, %1, %1" : [to] "=v"(a) : "v"(b))\n\nOP(v_mad_f32);', 3),
        ('#define WRITE_BACK asm("s_dcache_wb")\nWRITE_BACK;\nWRITE_BACK;', 1),
        ('#define NAME "s_dcache"\nasm(NAME "_wb");', 2),
        ("".join(f'asm("v_mad_f32 v{n}, v0, v0, v0");\n' for n in range(30)), 1),
    ],
)
@pytest.mark.slow
def test_the_assembler_judges_it_however_it_is_written(text, line):
    assert bad_asm(text, "gfx1010;gfx1200", compiler=tool("clang-22")) == [(line, ("gfx1200",))]


def test_operands_of_any_width_are_tried():
    text = 'asm("global_load_dwordx4 %0, %1, off offset:%2" : "=v"(a) : "v"(p), "n"(N));'
    result = audit(text, targets="gfx942", compiler=tool("clang-22"))
    assert not result.findings and not result.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("asm(TEXT);", "its text depends on TEXT"),
        ('asm("ld.u64 %0, [%1];" : "=l"(a) : "l"(p));', "not AMD's usual one"),
        ('asm("mfence");', "may be for the host"),
    ],
)
def test_what_can_not_be_judged_is_not_checked(text, cause):
    result = audit(text, targets="gfx942", compiler=tool("clang-22"))
    assert not result.findings and "not checked" in result.notes[0] and cause in result.notes[0]


def test_a_port_is_not_blamed_for_what_fails_on_its_model_too():
    text = 'asm("s_wait_loadcnt 0");\nasm("v_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], a[0:3]");'
    assert bad_asm(text, "gfx950", like="gfx942", compiler=tool("clang-22")) == [(2, ("gfx950",))]


def test_targets_with_the_same_instructions_need_no_compiler():
    after, withheld = fixed(guard(any_of("1030", "1031"), 'asm("s_nop 0");'))
    assert "__gfx1033__" in after and "__gfx10_3_generic__" in after and not withheld


def test_a_fix_is_withheld_for_assembly_that_nothing_instantiates():
    text = guard(RDNA4, 'template <class T> void f() { asm("no_such_instruction"); }')
    after, (why,) = fixed(text, compiler=tool("clang-22"))
    assert after == text and "can't assemble `no_such_instruction` at a.h:2" in why


def test_the_catalog_knows_which_registers_assemble():
    names = catalog.load("assembler", "amd")["register_names"]
    reads = [Instruction(f"s_getreg_b32 s0, hwreg({name})") for name in names]
    assembler = Assembler([tool("clang-22")])
    assembler.ask(dict.fromkeys(known_to_clang(), reads))
    for target in known_to_clang():
        for read in reads:
            is_refused = assembler_facts.refused_register(target, read.text) is not None
            assert is_refused == bool(assembler.rejection(target, read)), (target, read)


@pytest.mark.slow
def test_the_catalog_knows_which_targets_have_the_same_instructions():
    """Random bytes, disassembled for a model, give a wide sample of its instructions."""
    dice = random.Random(26)
    # Some bytes crash the disassembler, which then spoils only one sample.
    samples = ["".join(f"[{' '.join(map(hex, dice.randbytes(8)))}]\n" for _ in range(700)) for _ in range(5)]
    quiet = {"LLVM_DISABLE_SYMBOLIZATION": 1}
    facts = catalog.load("assembler", "amd")
    groups = [[name for name in group if name in known_to_clang()] for group in facts["same_instructions"]]
    pairs = [
        (target, model)
        for first, *rest in groups
        for other in rest
        for target, model in [(first, other), (other, first)]
    ]
    pairs += [(target, entry["of"]) for target, entry in facts["nearly_all_instructions"].items()]
    assembler = Assembler([tool("clang-22")])
    instructions = {}
    for model in {model for _, model in pairs}:
        flags = ["--disassemble", "--triple=amdgcn-amd-amdhsa", f"--mcpu={model}"]
        outputs = [run(tool("llvm-mc-22"), *flags, input=each, status=None, env=quiet).stdout for each in samples]
        lines = "\n".join(outputs).splitlines()
        by_mnemonic = {line.split()[0]: line.partition(";")[0].strip() for line in lines if "_" in line}
        instructions[model] = [Instruction(text) for text in by_mnemonic.values()]
    asked = {}
    for target, model in pairs:
        for name in (target, model):
            asked.setdefault(name, []).extend(instructions[model])
    assembler.ask(asked)
    for target, model in pairs:
        of_model = [each for each in instructions[model] if not assembler.rejection(model, each)]
        claimed = [each for each in of_model if assembler_facts.has_instruction_of(target, model, each.text)]
        assert len(claimed) > 100 and [each for each in claimed if assembler.rejection(target, each)] == []
