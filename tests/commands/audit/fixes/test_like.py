"""`--like`: a new processor follows an older one."""

import json

import pytest
from audit_helpers import any_of, audit, findings, fixed, guard

import offloadarch
from helpers import write

PORT = {"targets": "gfx950", "like": "gfx942"}
CDNA3, MI300, NEW = any_of("940", "941", "942"), any_of("942"), any_of("950")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (guard(CDNA3), guard(f"{CDNA3} || {NEW}")),
        (guard(f"!{MI300} && A"), guard(f"!{MI300} && !{NEW} && A")),
        ("#ifdef __gfx942__\n#endif\n", f"#if {MI300} || {NEW}\n#endif\n"),
        ("#  ifndef __gfx942__ // old\n#endif\n", f"#  if !{MI300} && !{NEW} // old\n#endif\n"),
        ("#if A\n#elifdef __gfx942__\n#endif\n", f"#if A\n#elif {MI300} || {NEW}\n#endif\n"),
        (guard(MI300, guard(CDNA3)), guard(f"{MI300} || {NEW}", guard(f"{CDNA3} || {NEW}"))),
        (
            guard(MI300, "#define FAST") + guard("defined(FAST)"),
            guard(f"{MI300} || {NEW}", "#define FAST") + guard("defined(FAST)"),
        ),
        (
            f"#if {NEW}\nint a;\n#elif {MI300}\n#endif\n" + guard(MI300),
            f"#if {NEW}\nint a;\n#elif {MI300}\n#endif\n" + guard(f"{MI300} || {NEW}"),
        ),
        (
            guard(f"{MI300} || {NEW}", guard(CDNA3)),
            guard(f"{MI300} || {NEW}", guard(f"{CDNA3} || {NEW}")),
        ),
    ],
)
def test_it_follows(before, after):
    assert fixed(before, **PORT) == (after, [])
    assert fixed(after, **PORT) == (after, [])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (guard(MI300, "\nuse_xf32();"), "gfx950 lacks MFMA on XF32, which use_xf32 at a.h:3 may need"),
        (
            guard(MI300, "#define MI\nto_fnuz();") + guard("MI", "from_fnuz();") + guard("MI", "#error no"),
            "gfx950 lacks FP8 in the FNUZ encodings, which to_fnuz at a.h:3, from_fnuz at a.h:6 may need; "
            "would meet the #error at a.h:9",
        ),
        (guard(MI300, '\nputs("gfx942");'), "gfx950 would be called gfx942 at a.h:3"),
        (
            guard(MI300, 'asm("v_cvt_f32_fp8 v0, v1");'),
            "gfx950 lacks FP8 in the FNUZ encodings, which v_cvt_f32_fp8 at a.h:2 may need",
        ),
        (
            guard(MI300, "#define MI") + f"#if MI && {MI300} // offloadarch: ignore[like-missed]\n#endif\n",
            "gfx950 needs an edit at a.h:4, but a comment there says to ignore it",
        ),
    ],
)
def test_why_a_branch_is_left_to_a_person(text, why):
    assert fixed(text, **PORT) == (text, [why])


@pytest.mark.parametrize(
    ("tester", "obstacles"),
    [
        (f"#if MI || ({NEW} && A)\n#error no\n#endif\n", ["gfx950 would meet the #error at a.h:5"]),
        (f"#if {NEW}\n#elif MI\n#error no\n#endif\n", []),
        (f"#if MI && !{NEW}\n#error no\n#endif\n", []),
    ],
)
def test_a_guard_that_names_the_new_chip_counts_only_where_the_macro_would_move_it(tester, obstacles):
    after = guard(MI300 if obstacles else f"{MI300} || {NEW}", "#define MI")
    assert fixed(guard(MI300, "#define MI") + tester, **PORT) == (after + tester, obstacles)


@pytest.mark.parametrize("body", ["test(mask & 0x7F800000);", '// "gfx942"\nputs("hello");', 'asm("s_nop 0");'])
def test_what_is_no_obstacle(body):
    assert fixed(guard(MI300, body), **PORT) == (guard(f"{MI300} || {NEW}", body), [])


@pytest.mark.parametrize(
    ("body", "lacking"),
    [("lane_id();", "64 lanes a wave"), ("__builtin_amdgcn_s_getreg(4);", "the hardware registers of gfx906")],
)
def test_another_wave_size_or_hardware_id_is_an_obstacle(body, lacking):
    _, (why,) = fixed(guard(any_of("906"), body), targets="gfx1030", like="gfx906")
    assert why.startswith(f"gfx1030 lacks {lacking}, which ")


def test_the_findings_name_their_cause():
    found = findings(guard(CDNA3) + guard(any_of("90a", "942")) + guard(any_of("90a")), **PORT)
    start = "gfx950 takes another branch than gfx942, as this lists"
    assert [(finding.rule, finding.level, finding.message) for finding in found] == [
        ("like-missed", "error", f"{start} cdna3 (gfx940, gfx941, gfx942). The patch makes it follow."),
        ("like-missed", "error", f"{start} gfx90a, gfx942. The patch makes it follow."),
    ]


def test_an_ifdefs_edit_starts_at_its_keyword():
    ((edit,),) = [finding.edits for finding in findings("\n# ifdef __gfx942__\n#endif\n", **PORT)]
    assert (edit.line, edit.column, edit.offset, edit.length) == (2, 3, 3, 16)


def test_a_guard_that_sets_the_new_chip_apart_is_mentioned():
    (note,) = audit(f"#if {NEW}\n#elif {MI300}\n#endif\n", **PORT).notes
    assert "set apart from gfx942, in 1 guard" in note and note.endswith("a.h:1.")


def test_a_chip_that_only_an_overlay_knows(work, monkeypatch):
    entry = {"name": "gfx1202", "kind": "dgpu", "llvm": [24], "architectures": ["rdna4"], "wave": 32}
    monkeypatch.setenv("OFFLOADARCH_CATALOG", str(write(work, {"new.json": json.dumps([entry])}) / "new.json"))
    after, _ = fixed(guard(any_of("1201")), targets="gfx1202", like="gfx1201")
    assert after == guard(any_of("1201", "1202"))


@pytest.mark.parametrize(
    ("targets", "like"),
    [
        (None, "gfx942"),
        ("gfx942", "gfx942"),
        ("rdna4", "gfx1100"),
        ("gfx950", "cdna"),
        ("gfx950", "sm_90"),
        ("sm_90", "gfx942"),
        ("gfx12-generic", "gfx1200"),
    ],
)
def test_a_bad_port_is_an_error_with_an_example(targets, like):
    with pytest.raises(offloadarch.OffloadArchError, match="--targets gfx950 --like gfx942") as caught:
        audit("", targets=targets, like=like)
    assert caught.value.exit_code == 2
