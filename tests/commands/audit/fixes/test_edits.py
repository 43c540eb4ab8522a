"""How a condition is rewritten."""

import pytest
from audit_helpers import HEADER, any_of, audit, findings, fixed, guard

from offloadarch.commands.audit.findings import TextEdit
from offloadarch.commands.audit.fixes.sites import moves_only

RDNA4, GENERIC = any_of("1200", "1201"), any_of("12-generic")
RDNA2 = any_of(*(f"103{number}" for number in range(7)))
NOT_RDNA2 = "!" + RDNA2.replace("|| ", "&& !")
GFX11 = any_of("1100", "1101", "1102", "1103", "1150", "1151", "1152", "1153", "1154")
MI = any_of("90a", "942", "950")
NOT_MI = "!" + MI.replace("|| ", "&& !")
F64 = "__builtin_amdgcn_mfma_f64_4x4x4f64(a, b, c, 0, 0, 0);"
WMMA = "__builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c);"
OLD_CHIP = guard(any_of("906"), "#define OLD 1")


@pytest.mark.parametrize(
    "marked",
    [
        "defined(__gfx1200__) || defined __gfx1201__[ || defined(G)]",
        "__gfx1200__ or __gfx1201__[ || G]",
        "A && !(__gfx1200__ || __gfx1201__[ || G])",
        "A || __gfx1200__ || __gfx1201__[ || G] || B",
        "__gfx1200__ || __gfx1201__ || __gfx906__ || OLD[ || G] || B",
        "__gfx1200__ || __gfx1201__[ || G] || !__gfx906__ && A",
        "__gfx1200__ || __gfx1201__[ || G] || __gfx906__ == 2",
        "!__gfx1200__ && !__gfx1201__[ && !G]",
        "!defined(__gfx1200__) && !defined(__gfx1201__)[ && !defined(G)] && !A",
        "A && !__gfx1200__ && !__gfx1201__ && !__gfx906__[ && !G] && B",
        "A || (!__gfx1200__ && !__gfx1201__[ && !G]) || B",
        "A || !__gfx1200__ && !__gfx1201__[ && !G] || !__gfx906__ && 0",
        "!__gfx1200__ && !__gfx1201__[ && !G] && -__gfx906__ == 0",
        "[(]__gfx1200__[ || G)] + __gfx1201__ > 0",
        "[(]defined(__gfx1200__)[ || defined(G))] + defined(__gfx1201__)",
        "A && (__gfx1200__ || __gfx1201__[ || G]) || B && (__gfx1201__ || __gfx1200__[ || G])",
        "__gfx1200__ /* a */ || \\\n  __gfx1201__[ || G] // b",
    ],
)
def test_where_the_target_is_added(marked):
    """Brackets mark what the fix adds, and G stands for the generic's macro."""
    pieces = marked.replace("G", "__gfx12_generic__").replace("]", "[").split("[")
    old, new = "".join(pieces[::2]), "".join(pieces)
    assert fixed(OLD_CHIP + guard(old), targets="gfx12-generic") == (OLD_CHIP + guard(new), [])


@pytest.mark.parametrize(
    ("before", "old", "body", "new", "replacement"),
    [
        ("", RDNA4, "", f"{RDNA4} || {GENERIC}", None),
        ("", RDNA2, "", f"{RDNA2} || {any_of('10-3-generic')}", "OFFLOADARCH_RDNA_VERSION == 2"),
        ("", f"!({RDNA2})", "", f"!({RDNA2} || {any_of('10-3-generic')})", None),
        ("", MI, F64, f"{MI} || {any_of('9-4-generic')}", None),
        (guard("A", HEADER), RDNA2, "", f"{RDNA2} || {any_of('10-3-generic')}", "OFFLOADARCH_RDNA_VERSION == 2"),
        (HEADER, f"A && ({RDNA2})", "", "A && (OFFLOADARCH_RDNA_VERSION == 2)", "OFFLOADARCH_RDNA_VERSION == 2"),
        (HEADER, f"A && {NOT_RDNA2} && B", "", "A && !(OFFLOADARCH_RDNA_VERSION == 2) && B", None),
        (HEADER, MI, F64, "OFFLOADARCH_HAS_MFMA_F64", "OFFLOADARCH_HAS_MFMA_F64"),
        (HEADER, NOT_MI, "", "!OFFLOADARCH_HAS_MFMA_F64", None),
        (HEADER, GFX11, WMMA, "OFFLOADARCH_HAS_WMMA_GFX11", "OFFLOADARCH_HAS_WMMA_GFX11"),
        (HEADER, GFX11, "", "OFFLOADARCH_RDNA_VERSION == 3", "OFFLOADARCH_RDNA_VERSION == 3"),
        (HEADER, any_of("1250", "1251"), "", any_of("1250", "1251", "12-5-generic"), None),
        (HEADER, RDNA4, "", f"{RDNA4} || {GENERIC}", None),
        (HEADER + OLD_CHIP, f"OLD || {RDNA2}", "", f"OLD || {RDNA2} || {any_of('10-3-generic')}", None),
    ],
)
def test_a_macro_of_arch_h_replaces_a_list_that_it_equals(before, old, body, new, replacement):
    (finding,) = findings(before + guard(old, body))
    assert f" Write: {new}" in finding.message and finding.replacement == replacement
    assert fixed(before + guard(old, body)) == (before + guard(new, body), [])


def test_a_list_with_a_comment_in_it_is_not_replaced():
    old = RDNA2.replace("||", "/* c */ ||", 1)
    assert fixed(HEADER + guard(old))[0] == HEADER + guard(f"{old} || {any_of('10-3-generic')}")


def test_retired_chips_that_move_too_are_named():
    (finding,) = findings(HEADER + guard(MI, F64))
    assert finding.targets == ("gfx940", "gfx941", "gfx9-4-generic")
    assert finding.message.endswith("OFFLOADARCH_HAS_MFMA_F64 (That also brings the retired gfx940, gfx941.)")


def test_several_targets_share_one_edit():
    assert fixed(guard(any_of("1100", "1101")))[0] == guard(any_of("1100", "1101", "1102", "1103", "11-generic"))


def test_a_condition_in_a_define_or_an_elif_is_edited():
    text = f"#define IS_RDNA4 ((A) && ({RDNA4}))\n#if B\n#elif {RDNA4}\n#endif\n"
    assert fixed(text) == (text.replace(RDNA4, f"{RDNA4} || {GENERIC}"), [])


@pytest.mark.parametrize(
    ("new", "is_sound"),
    [
        ("__gfx1200__ || __gfx12_generic__", True),
        ("__gfx1200__", False),
        ("__GFX12__", False),
        ("__gfx1200__ || __gfx12_generic__ || A", False),
        ("__gfx1200__ || __gfx12_generic__ && A", False),
        ("__gfx1200__ || __gfx12_generic__ || __gfx600__", False),
    ],
)
def test_an_edit_must_move_its_target_and_no_other(new, is_sound):
    assert moves_only("gfx12-generic", "gfx1200", "__gfx1200__", new) == is_sound


def test_a_finding_holds_its_edits():
    text = f"/* é */ #if {RDNA4} \\\n /* é */ || A\n#define R4\n#endif\n" + guard("defined(R4)", guard(RDNA4))
    outer, inner = findings(text)
    new = f"{RDNA4} || {GENERIC}"
    assert (
        outer.message
        == (
            f"gfx12-generic takes another branch than gfx1200, gfx1201. Write: {new} /* é */ || A "
            "(The fix also edits a.h:6.)"
        )[: len(outer.message)]
    )
    assert outer.edits[0] == TextEdit("a.h", 1, 13, 13, len(RDNA4) + 17, f"{new} \\\n /* é */ || A")
    assert [str(use) for use in outer.uses] == ["a.h:5"]
    assert [edit.line for edit in inner.edits] == [6]


def test_long_advice_is_cut_short():
    (finding,) = findings(guard(RDNA4, guard(RDNA4) * 4))
    assert finding.message.endswith(f"{GENERIC} (The fix also edits a.h:2, a.h:5, a.h:8, ....)")
    (finding,) = findings(guard(RDNA4, guard(RDNA4) * 3))
    assert finding.message.endswith("(The fix also edits a.h:2, a.h:5, a.h:8.)")
    (finding,) = findings(guard("A || " * 80 + RDNA4))
    assert finding.message == "gfx12-generic takes another branch than gfx1200, gfx1201. The patch has the fix."


def test_a_patch_shows_only_the_lines_that_change():
    three_lines = f"#if A && \\\n({RDNA4}) && \\\nB\n#endif\n"
    shrinking = "#if " + RDNA2.replace(" ||", " \\\n||", 1) + "\n#endif\n"
    text = HEADER + "1\n2\n3\n" + shrinking + "4\n" * 9 + three_lines + "5"
    assert audit({"sub/a b.h": text}).diff.decode().splitlines() == [
        "--- a/sub/a b.h\t",
        "+++ b/sub/a b.h\t",
        "@@ -2,8 +2,7 @@",
        *(" 1", " 2", " 3"),
        *(f"-{line}" for line in shrinking.splitlines()[:2]),
        "+#if OFFLOADARCH_RDNA_VERSION == 2",
        *(" #endif", " 4", " 4"),
        "@@ -15,7 +14,7 @@",
        *(" 4", " 4", " #if A && \\"),
        f"-({RDNA4}) && \\",
        f"+({RDNA4} || {GENERIC}) && \\",
        *(" B", " #endif", " 5", "\\ No newline at end of file"),
    ]
