"""The rule unhandled-target, from a table and with clang as the judge."""

import itertools
import random
import re
from pathlib import Path

import pytest
from audit_helpers import PREPROCESS, any_of, audit, findings, guard

import offloadarch
from helpers import run, tool, write

MI300 = any_of("942")
USE = "int x = WIDTH;\n"
DEFAULT = "#ifndef WIDTH\n#define WIDTH 2\n#endif\n"


def unhandled(files, targets="gfx950"):
    found = findings(files, targets=targets)
    return [(finding.line, finding.message) for finding in found if finding.rule == "unhandled-target"]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (
            f"#if {MI300}\n#elif defined(__HIP_DEVICE_COMPILE__)\n#error no\n#endif\n",
            3,
            "gfx950 runs into `#error no`.",
        ),
        (guard(f"!{MI300} && LEVEL > 2", "#error no"), 2, "gfx950 runs into `#error no` when LEVEL is 3."),
        (guard(MI300, "#define WIDTH 4") + USE, 1, "WIDTH is used, but this leaves it undefined for gfx950."),
        (
            "#define TWICE 2 * WIDTH\n" + guard(MI300, "#define WIDTH 4") + guard("defined(A)", "int x = TWICE;"),
            2,
            "WIDTH is used, but this leaves it undefined for gfx950 when A is defined.",
        ),
        (
            "#ifndef V\n#define V 1\n#elif V != 1\n#error old\n#endif\n" + guard(f"!{MI300}", "#error no"),
            7,
            "gfx950 runs into `#error no`.",
        ),
    ],
)
def test_what_stops_a_build(text, line, message):
    assert unhandled(text) == [(line, message)]
    assert unhandled(text, "gfx942") == unhandled(text, None) == []


@pytest.mark.parametrize(
    "text",
    [
        "#ifndef SIZE\n#error define SIZE\n#endif\n",
        guard(MI300, "#define WIDTH 4") + guard("defined(WIDTH)", USE),
        guard(MI300, "#define WIDTH 4") + DEFAULT + USE,
        guard(MI300, "#define WIDTH 4\n#else\nconstexpr int WIDTH = 2;") + USE,
        guard(MI300, "#define WIDTH 4"),
        guard("defined(A)", guard(f"!defined(A) && !{MI300}", "#error never")),
        guard(f"!{MI300}", "#error no // offloadarch: ignore[unhandled-target]"),
    ],
)
def test_what_does_not(text):
    assert unhandled(text) == []


def test_a_macro_is_followed_into_other_files():
    files = {"config.h": guard(MI300, "#define WIDTH 4"), "k.hip": '#include "config.h"\n' + USE}
    (finding,) = findings(files, targets="gfx950;gfx1151;gfx942")
    assert (finding.file, finding.targets, finding.level) == ("config.h", ("gfx950", "gfx1151"), "error")
    assert list(map(str, finding.uses)) == ["k.hip:2"]


def test_a_target_in_no_guard_gets_the_like_that_fits():
    result = audit(guard(any_of("90a")) + guard(MI300) + guard(any_of("1100")), targets="gfx950;gfx90a")
    (note,) = result.notes
    assert note.startswith("gfx950 is in none of the guards") and note.endswith("List them with like= gfx942.")


def generated_header(dice, chips):
    def condition():
        some = any_of(*dice.sample(chips, dice.randint(1, 2)))
        forms = [some, some, f"!({some})", f"({some}) && A", f"{some} || defined(B)", "defined(A)", "!B", "__GFX11__"]
        return dice.choice([*forms, "defined(__HIP_DEVICE_COMPILE__)"])

    def chain(depth):
        def body():
            return chain(1) if not depth and dice.random() < 0.2 else dice.choice(lines)

        others = dice.choice(["", f"#elif {condition()}\n{body()}"]) + dice.choice(["", f"#else\n{body()}"])
        return f"#if {condition()}\n{body()}{others}#endif\n"

    lines = ["#undef WIDTH\n#define WIDTH 1\n", "#define WIDTH 2\n", "#error no\n", "#error no\n", "", "", DEFAULT]
    lines.append(guard(dice.choice(["defined(WIDTH)", "!defined(WIDTH)"]), "#error no"))
    use = dice.choice(["", USE, guard(condition(), USE)])
    return guard(any_of(*dice.sample(chips, 2)), "#define WIDTH 3") + chain(0) + chain(0) + use


@pytest.mark.slow
def test_it_is_reported_exactly_when_clang_fails(work):
    dice = random.Random(26)
    chips = ["90a", "942", "950", "1100", "1200"]
    # The last two stand for all the chips that no guard names.
    targets = [f"gfx{chip}" for chip in [*chips, "1101", "906"]]
    names = [f"{number}.h" for number in range(300)]
    headers = {name: generated_header(dice, chips) for name in names}
    write(work / "tree", headers)
    # A macro that has a default is the user's to set, as the unknown ones are.
    by_user = {name: guard("SET", "#define WIDTH 9") * (DEFAULT in text) for name, text in headers.items()}
    includes = "".join(f'{by_user[name]}file {name}\n#include "{work}/tree/{name}"\n#undef WIDTH\n' for name in names)
    settings = itertools.product(["-UA", "-DA=0", "-DA=1"], ["-UB", "-DB=0", "-DB=1"], ["-USET", "-DSET"])

    def failing(target, setting):
        flags = [f"-mcpu={target}", "-D__HIP_DEVICE_COMPILE__", "-ferror-limit=0", *setting]
        done = run(tool("clang-22"), *PREPROCESS, *flags, "-", input=includes, status=None)
        with_errors = re.findall(r"/(\d+\.h):\d+:\d+: error", done.stderr)
        return {*with_errors, *re.findall(r"file (\d+\.h)\s+int x = WIDTH", done.stdout)}

    expected = set()
    for setting in settings:
        failures = {target: failing(target, setting) for target in targets}
        for_all = set.intersection(*failures.values())
        expected |= {(name, target) for target in targets for name in failures[target] - for_all}
    found = offloadarch.audit(work / "tree", targets=targets).findings
    reported = {(Path(f.file).name, target) for f in found if f.rule == "unhandled-target" for target in f.targets}
    assert reported == expected and 300 < len(expected) < 1800
