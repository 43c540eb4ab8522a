"""Which pairs a list has, and which list their verdicts allow."""

import pytest

from offloadarch import TargetId
from offloadarch.commands.compare import pairs
from offloadarch.commands.compare.model import KernelVerdict, Pair
from offloadarch.commands.compare.shortest import shortest_list

RDNA2 = "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"


def targets(text):
    return {TargetId.parse(word) for word in text.split()}


def text(found):
    return " ".join(map(str, sorted(found)))


def shown(questions):
    return [f"{target}>{','.join(map(str, replacements))}" for target, replacements in questions]


def can_go(pair):
    return pair.verdict in ("same", "close")


def pair(words):
    target, instead, verdict = words.split()
    return Pair(TargetId.parse(target), TargetId.parse(instead), (KernelVerdict("k", verdict, "", 1),), 1)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("gfx1030 gfx10-3-generic gfx1100", "gfx1030>gfx10-3-generic"),
        ("gfx1030 gfx1031", ""),
        ("gfx942:xnack+ gfx9-4-generic", "gfx942:xnack+>gfx9-4-generic"),
        ("gfx942 gfx9-4-generic:xnack+", ""),
        ("gfx1100 amdgcnspirv", ""),
        ("sm_80 sm_86 sm_89 sm_90", "sm_86>sm_80 sm_89>sm_86,sm_80"),
        ("sm_90 sm_90a", "sm_90a>sm_90"),
        ("sm_100a sm_103a", ""),
        ("sm_86 compute_80", ""),
    ],
)
def test_pairs(listed, expected):
    assert shown(pairs.questions_among(targets(listed))) == expected.split()


def test_siblings_are_compared_with_the_first_of_their_family():
    found = pairs.questions_among_siblings(targets("gfx1030 gfx1100 gfx1101 gfx1151 gfx90a"))
    assert shown(found) == ["gfx1101>gfx1100", "gfx1151>gfx1100"]


@pytest.mark.parametrize(
    ("listed", "added"),
    [
        ("gfx10-3-generic gfx1030", RDNA2.removeprefix("gfx1030 ")),
        ("gfx1200 gfx1201 gfx1030 gfx90a", "gfx12-generic"),
        ("gfx12-generic gfx1030 gfx1031", "gfx1200 gfx1201"),
        ("gfx1030 gfx90a", "gfx10-3-generic"),
        ("gfx942:xnack- gfx950:xnack-", "gfx9-4-generic:xnack-"),
        ("gfx90a sm_80 sm_86", ""),
    ],
)
def test_what_is_compiled_besides_the_list(listed, added):
    assert text(pairs.other_sides(targets(listed))) == added


@pytest.mark.parametrize(
    ("listed", "verdicts", "shortest"),
    [
        ("gfx1200 gfx1201", ["gfx1200 gfx12-generic same", "gfx1201 gfx12-generic close"], "gfx12-generic"),
        ("gfx1200 gfx1201", ["gfx1200 gfx12-generic same", "gfx1201 gfx12-generic differs"], "gfx1200 gfx1201"),
        ("gfx1200 gfx90a", ["gfx1200 gfx12-generic same"], "gfx90a gfx1200"),
        ("gfx12-generic", ["gfx1200 gfx12-generic same", "gfx1201 gfx12-generic same"], "gfx12-generic"),
        ("gfx12-generic gfx1201", ["gfx1201 gfx12-generic same"], "gfx12-generic"),
        ("gfx12-generic", ["gfx1200 gfx12-generic same", "gfx1201 gfx12-generic unsafe"], "gfx1200 gfx1201"),
        # HIP 6.4 would take the generic on gfx1030, although the list has that chip's own code.
        (
            "gfx1030 gfx1031 gfx1032",
            ["gfx1030 gfx10-3-generic unsafe", "gfx1031 gfx10-3-generic same", "gfx1032 gfx10-3-generic same"],
            "gfx1030 gfx1031 gfx1032",
        ),
        ("gfx10-3-generic gfx1030", ["gfx1030 gfx10-3-generic differs"], RDNA2),
        (
            "gfx9-4-generic gfx942:xnack+",
            ["gfx942:xnack+ gfx9-4-generic unsafe"],
            "gfx942:xnack+ gfx942:xnack- gfx950",
        ),
        ("sm_80 sm_86 compute_86", ["sm_86 sm_80 close"], "sm_80 compute_86"),
        ("sm_80 sm_86", ["sm_86 sm_80 differs"], "sm_80 sm_86"),
        ("sm_80 sm_86 sm_89", ["sm_86 sm_80 unsafe", "sm_89 sm_86 same"], "sm_80 sm_86"),
        ("sm_80 sm_86 sm_89", ["sm_86 sm_80 same", "sm_89 sm_86 differs"], "sm_80 sm_89"),
        ("gfx1100 gfx1101", ["gfx1101 gfx1100 same"], "gfx1100 gfx1101"),
    ],
)
def test_shortest(listed, verdicts, shortest):
    found = shortest_list(
        targets(listed), list(map(pair, verdicts)), can_go, lambda question: pytest.fail(str(question))
    )
    assert set(found) == targets(shortest)


@pytest.mark.parametrize(("verdict", "shortest"), [("close", "sm_80"), ("differs", "sm_80 sm_89")])
def test_close_does_not_carry_over(verdict, shortest):
    asked = []

    def ask(question):
        asked.append(question)
        return [pair(f"sm_89 sm_80 {verdict}")]

    found = shortest_list(
        targets("sm_80 sm_86 sm_89"), [pair("sm_89 sm_86 close"), pair("sm_86 sm_80 close")], can_go, ask
    )
    assert (text(found), shown(asked)) == (shortest, ["sm_89>sm_80"])


def test_a_member_that_the_compiler_lacks_does_not_take_the_generics_place():
    found = shortest_list(
        targets("gfx12-generic"), [pair("gfx1200 gfx12-generic unsafe")], can_go, list, targets("gfx1201")
    )
    assert text(found) == "gfx1200"
