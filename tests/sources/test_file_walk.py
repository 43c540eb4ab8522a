"""Which targets take which branch."""

import json

import pytest
from audit_helpers import any_of, findings, guard

import offloadarch
from offloadarch.sources.condition import anonymous, evaluate
from offloadarch.sources.file_walk import FileWalk
from offloadarch.sources.source_file import CodeFile
from offloadarch.sources.target_sets import TargetSet

THREE = TargetSet.of("gfx90a", "gfx942", "gfx1100")


def branches(text):
    """Return who may take each branch, of three targets. A question mark says that unknown macros decide."""
    walk = FileWalk(CodeFile("a.h", text.encode()), {})
    list(walk.run())
    return [
        " ".join(name if name in branch.surely_enter else f"{name}?" for name in branch.may_enter & THREE)
        for each in walk.guards
        for branch in each.branches
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#ifdef __gfx942__\n#else\n#endif", ["gfx942", "gfx90a gfx1100"]),
        ("#ifndef __gfx942__\n#else\n#endif", ["gfx90a gfx1100", "gfx942"]),
        ("#if 0\n#elifdef __GFX9__\n#else\n#endif", ["", "gfx90a gfx942", "gfx1100"]),
        ("#if 0\n#elifndef __GFX9__\n#else\n#endif", ["", "gfx1100", "gfx90a gfx942"]),
        ("#if A && __gfx942__\n#elif __GFX9__\n#endif", ["gfx942?", "gfx90a gfx942?"]),
        ("#if __GFX9__\n#if !__gfx942__\n#endif\n#endif", ["gfx90a gfx942", "gfx90a"]),
        ("#if __GFX9__ ? __gfx942__ : A\n#endif", ["gfx942 gfx1100?"]),
        ("#if (__GFX9__ << 3) / 2 % 3 - 010 == -0x7\n#endif", ["gfx90a gfx942"]),
        ("#if __gfx942__\n#define N 3\n#endif\n#if N > 2\n#endif", ["gfx942", "gfx942"]),
        ("#if __GFX9__\n#define M\n#endif\n#undef M\n#ifdef M\n#endif", ["gfx90a gfx942", ""]),
        ("#if __gfx942__ && A\n#define M\n#endif\n#ifdef M\n#endif", ["gfx942?", "gfx942?"]),
        ("#if OFFLOADARCH_HAS_MFMA && not OFFLOADARCH_HAS_FP8\n#endif", ["gfx90a"]),
    ],
)
def test_who_takes_each_branch(text, expected):
    assert branches(text) == expected


def test_two_unknown_macros_are_two_things():
    assert anonymous("USE_A && !FAST || USE_A > 1 || USE_A") == "aaaaa && !bbbb || ccccccccc || aaaaa"
    many = "".join(f"M{number} && " for number in range(60))
    for before in ("", many):
        truth = evaluate(f"{before}(__gfx1200__ && A || __gfx1201__ && B || __gfx942__ && A)").truth
        assert str(truth.alike("gfx1200")) == "gfx942, gfx1200"


def test_an_overlay_that_is_set_between_two_audits_is_seen(work, monkeypatch):
    text = guard(any_of("1200", "1201", "12-generic")) + guard(any_of("1202"))
    assert [finding.rule for finding in findings(text)] == ["no-such-macro"]
    like = offloadarch.core.catalog.processor("gfx1201")
    entry = {"name": "gfx1202", "kind": "dgpu", "llvm": [23], "architectures": ["rdna4"], "wave": 32}
    entry["capabilities"] = sorted(like.capabilities - {"wmma", "wave32"})
    (work / "overlay.json").write_text(json.dumps(entry))
    monkeypatch.setenv("OFFLOADARCH_CATALOG", str(work / "overlay.json"))
    assert [(finding.rule, finding.targets) for finding in findings(text)] == [("sibling-missed", ("gfx1202",))]
    monkeypatch.delenv("OFFLOADARCH_CATALOG")
    assert [finding.rule for finding in findings(text)] == ["no-such-macro"]
