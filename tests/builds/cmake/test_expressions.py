"""Generator expressions, judged by CMake itself."""

import random

from helpers import CMakeProject
from offloadarch.builds.cmake.expressions import items

CONTEXT = {"CONFIG": "Debug"}


def condition(pick, depth):
    simple = ["0", "1", "$<CONFIG:debug,Other>", "$<CONFIG:Release>", "$<STREQUAL:a,a>", "$<IN_LIST:b,a;c>"]
    simple += [f"$<BOOL:{value}>" for value in ("ON", "", "n", "x-NOTFOUND", "2")]
    simple += ["$<TARGET_EXISTS:absent>", "$<VERSION_LESS:1,2>"]  # These are left to CMake.
    if depth == 0:
        return pick(simple)
    one, other = condition(pick, depth - 1), condition(pick, depth - 1)
    return pick([one, f"$<NOT:{one}>", f"$<AND:{one},{other}>", f"$<OR:{one},{other}>"])


def a_list(pick, depth):
    if depth == 0:
        return pick(["a.cu", "-DX=1", "SHELL:-x hip", "one;two"])
    one, other, test = a_list(pick, depth - 1), a_list(pick, depth - 1), condition(pick, 2)
    forms = [f"{one};{other}", f"$<{test}:{one}>", f"$<IF:{test},{one},{other}>", f"$<BUILD_INTERFACE:{one}>"]
    return pick([*forms, f"$<INSTALL_INTERFACE:{one}>;{other}"])


def test_the_items_under_their_conditions_are_what_cmake_makes_of_the_list(tmp_path):
    pick = random.Random(1).choice
    lists = [a_list(pick, 3) for _ in range(200)]
    ours = [";".join(f"$<{item.condition}:{item.text}>" for item in items(text, CONTEXT)) for text in lists]
    assert sum("$<1:" in text for text in ours) > 50 and not any("CONFIG" in text for text in ours)
    lines = {"theirs": "\n".join(lists), "ours": "\n".join(ours)}
    body = "".join(f"file(GENERATE OUTPUT {name} CONTENT [[{text}\n]])\n" for name, text in lines.items())
    project = CMakeProject(tmp_path, body)
    project.configure("-DCMAKE_BUILD_TYPE=Debug")

    def made(name):
        return [list(filter(None, line.split(";"))) for line in (project.build / name).read_text().splitlines()]

    assert made("ours") == made("theirs")
