"""clang judges the fixes."""

import json
import random
import re
from pathlib import Path

import pytest
from audit_helpers import HEADER, PREPROCESS, any_of, fixed, guard

import offloadarch
from helpers import BARE, cli, run, tool, write
from offloadarch.commands.audit.fixes import instructions
from offloadarch.compilers.assembly import assembler_facts
from offloadarch.core import catalog
from offloadarch.sources import target_sets

RDNA4 = "defined(__gfx1200__) || defined(__gfx1201__)"


@pytest.mark.slow
def test_every_builtin_that_a_target_lacks_is_known():
    library = next(Path("/usr/lib/llvm-22/lib").glob("libclang-cpp.so*")).read_bytes()
    names = {name.decode() for name in re.findall(rb"__builtin_amdgcn_\w+", library)}
    text = "".join(f"#if __has_builtin({name})\n{name}\n#endif\n" for name in names)
    known = [p.name for p in catalog.with_macros() if p.releases.llvm.holds((22,)) and p.version >= (9,)]
    has = {n: set(run(tool("clang-22"), *PREPROCESS, f"-mcpu={n}", "-", input=text).stdout.split()) for n in known}
    pairs = [(t, m) for t in has for m in target_sets.kin(t) if m in has and m != "gfx950"]
    lacked = [instructions.lacking_for(name, t, m) for t, m in pairs for name in has[m] - has[t]]
    assert len(lacked) > 30 and all(lacked)
    inherited = [(t, m) for t in has for m in assembler_facts.inherited_instructions(t) if m in has]
    claimed = [
        (t, m, name) for t, m in inherited for name in has[m] - has[t] if assembler_facts.has_instruction_of(t, m, name)
    ]
    assert [each for each in claimed if not instructions.lacking_for(each[2], *each[:2])] == []


@pytest.mark.slow
def test_no_fix_changes_the_branch_of_a_target_that_it_did_not_name(work):
    dice = random.Random(5)
    known = [p for p in catalog.with_macros() if p.releases.llvm.holds((22,)) and p.version >= (9,)]
    families = [
        [p for p in known if p.generic == generic] for generic in sorted({p.generic or "" for p in known} - {""})
    ]

    def condition(chips):
        terms = [dice.choice(["defined({})", "defined {}", "{}"]).format(p.macro) for p in chips]
        either, neither = dice.choice([" || ", " || \\\n  ", " /* c */ || "]).join(terms), " && !".join(terms)
        forms = [
            either,
            either,
            f"!({either})",
            f"!{neither}",
            f"A && ({either})",
            f"{either} || B",
            f"A ? 0 : {either}",
        ]
        return dice.choice([*forms, f"({either}) == 1", f"{either} && A", f"({either}) && !__GFX10__"])

    files = {}
    for number in range(120):
        family = dice.choice(families)
        lists = [
            dice.sample(family, dice.choice([2, len(family)])) + dice.sample(known, dice.randrange(3)) for _ in "ab"
        ]
        one, other, inner = (condition(dice.choice(lists)) for _ in "abc")
        nested = dice.choice(["", "", f"#if {inner}\n{number}_n\n#endif\n"])
        second = dice.choice(["", f"#elif {other}\n{number}_b\n"])
        files[f"{number}.h"] = (
            dice.choice(["", HEADER]) + f"#if {one}\n{number}_a\n#define M{number}\n{nested}{second}#else\n{number}_c\n"
            f"#endif\n#if defined(M{number}){dice.choice(['', f' || {inner}'])}\n{number}_m\n#endif\n"
        )
    tree = write(work / "tree", files)
    cli("emit", "headers", "-o", work)

    def taken():
        flags = ("", "#define A 1\n", "#define A 1\n#define B 1\n")
        texts = "".join(
            f"{f}{(tree / n).read_text()}#undef A\n#undef B\n#undef M{n[:-2]}\n" for n in files for f in flags
        )
        words = {
            p.name: run(tool("clang-22"), *PREPROCESS, f"-I{work}", f"-mcpu={p.name}", "-", input=texts).stdout
            for p in known
        }
        return {(name, f"{n}.h"): re.findall(rf"\b{n}_\w", text) for name, text in words.items() for n in range(120)}

    before, findings = taken(), offloadarch.audit(tree).findings
    named = {(target, Path(f.file).name) for f in findings if f.edits for target in f.targets}
    offloadarch.audit(tree, fix=True)
    after = taken()
    moved = {key for key in before if before[key] != after[key]}
    assert len(moved) > 60 and moved <= named
    for name, file in moved:
        kin = [before[other, file] for other in target_sets.kin(name) if (other, file) in before]
        assert set(after[name, file]) - set(before[name, file]) <= {word for words in kin for word in words}
    assert offloadarch.audit(tree).diff == b""


def test_the_compiler_has_the_last_word(work):
    function = "__attribute__((device, used)) void {}() {{ {}; }}"
    mi300 = "defined(__gfx942__) || defined(__gfx950__) || defined(__gfx90a__) /* mfma */"
    texts = [
        guard(RDNA4, function.format("sound", 'asm("s_wait_loadcnt 0")')),
        guard(mi300, function.format("broken", 'asm("v_mfma_f32_16x16x8_x" "f32 a[0:3], v[0:1], v[2:3], a[0:3]")')),
        guard(mi300, function.format("plain", "")),
        guard("UNSET", guard(RDNA4, 'template <class T> void never_used() { asm("no_such_instruction"); }')),
        guard(RDNA4, function.format("named", "static_assert(sizeof __amdgcn_processor__ == 8)")),
    ]
    write(work, {"include/k.h": "".join(texts), "src/k.hip": "#include <k.h>\n"})
    command = [tool("clang-22"), "-x", "hip", *BARE, "-I../include", "--offload-arch=gfx1200", "-MD", "-MF", "k.d"]
    entry = {"directory": str(work / "build"), "file": "../src/k.hip"}
    entry["arguments"] = [*command, "-Werror", "-c", "../src/k.hip", "-o", "k.o"]
    write(work, {"build/compile_commands.json": json.dumps([entry])})
    said = cli("audit", "include", "-p", "build", "--fix", cwd=work, status=1).stdout
    assert re.findall(r":(\d+): .*(does not compile with it|can't assemble)", said) == [
        ("4", "can't assemble"),
        ("11", "can't assemble"),
        ("16", "does not compile with it"),
    ]
    lines = (work / "include/k.h").read_text().splitlines()
    assert [number for number, line in enumerate(lines, 1) if "_generic__" in line] == [1, 7]
    assert [path.name for path in (work / "build").iterdir()] == ["compile_commands.json"]
    assert "CMAKE_EXPORT_COMPILE_COMMANDS" in cli("audit", "include", "-p", "src", cwd=work, status=2).stderr


@pytest.mark.slow
def test_a_second_run_changes_nothing_whatever_the_unknown_macros_are(work):
    """Each file is a few guards, of which some define macros that others test. A port must also follow its model."""
    dice = random.Random(26)
    lists = [any_of("942"), any_of("90a", "942"), RDNA4, any_of("1100", "1101"), "defined(FAST)", "WIDE"]

    def chain(number, depth=0):
        forms = ["{}", "{}", "!({})", "({}) && A", "({}) && !B", "{} || defined(B)", "(({}) && A) || (({}) && B)"]
        first, second = (dice.choice(forms).format(*dice.choices(lists, k=2)) for _ in "ab")
        bodies = ["#define FAST\n", "#define WIDE 1\n", "", chain(number, 1) if depth == 0 else ""]
        one, other = (f"{number}_{dice.randrange(10**6)}\n{dice.choice(bodies)}" for _ in "ab")
        return f"#if {first}\n{one}" + dice.choice(["", f"#else\n{other}", f"#elif {second}\n{other}"]) + "#endif\n"

    files = {f"{number}.h": "".join(chain(number) for _ in range(3)) for number in range(150)}

    def taken(tree, target):
        settings = [f"{a}{b}" for a in ("", "#define A 1\n") for b in ("", "#define B 1\n")]
        forget = "".join(f"#undef {name}\n" for name in ("A", "B", "FAST", "WIDE"))
        text = "".join(f"{setting}{(tree / name).read_text()}{forget}" for name in files for setting in settings)
        words = run(tool("clang-22"), *PREPROCESS, f"-mcpu={target}", "-", input=text).stdout.split()
        return {name: [word for word in words if word.startswith(f"{name[:-2]}_")] for name in files}

    for number, options in enumerate([{}, {"targets": "gfx950", "like": "gfx942"}]):
        tree = write(work / str(number), files)
        before = {target: taken(tree, target) for target in ("gfx90a", "gfx942", "gfx1100", "gfx1200", "gfx906")}
        result = offloadarch.audit(tree, fix=True, **options)
        assert len(result.diff) > 5000 and offloadarch.audit(tree, **options).diff == b""
        assert before == {target: taken(tree, target) for target in before}
    left = {Path(finding.file).name for finding in result.findings}
    following = {name for name, words in taken(tree, "gfx950").items() if words == before["gfx942"][name]}
    assert following | left == set(files) and len(left) < 30


def test_the_compiler_tells_of_a_builtin_that_only_the_older_chip_has():
    port = {"targets": "gfx1100", "like": "gfx1030", "compiler": tool("clang-22")}
    text = guard(any_of("1030"), "\n__builtin_amdgcn_s_memtime();")
    assert fixed(text, **port) == (text, ["gfx1100 lacks __builtin_amdgcn_s_memtime at a.h:3"])
    body = "__builtin_amdgcn_s_sleep(1);"
    assert fixed(guard(any_of("1030"), body), **port) == (guard(any_of("1030", "1100"), body), [])
