import pickle
import re

import pytest

import offloadarch
from helpers import ROOT, error, ids

FOLD = {"generics": "fold"}


@pytest.mark.parametrize(
    ("selection", "options", "expected"),
    [
        ("gfx12-generic", {"generics": "EXPAND"}, "gfx1200 gfx1201"),
        ("gfx9-4-generic:xnack+", {"generics": "expand"}, "gfx942:xnack+ gfx950:xnack+"),
        ("rdna3;rdna3.5;cdna3;cdna4", FOLD, "gfx942 gfx950 gfx11-generic"),
        ("gfx1150;gfx1151;gfx1154", FOLD, "gfx1154 gfx11-generic"),
        ("gfx11", FOLD, "gfx1154 gfx1170 gfx1171 gfx1172 gfx11-generic"),
        ("cdna5;rdna4m", FOLD, "gfx1170 gfx1171 gfx1172 gfx1250 gfx1251"),
        ("gcn5", FOLD, "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
        ("gfx900;gfx90c;gfx1010;gfx1013", FOLD, "gfx9-generic gfx10-1-generic"),
        ("gfx1100;gfx1200", FOLD, "gfx1100 gfx1200"),
        ("gfx900:xnack-;gfx902:xnack-", FOLD, "gfx9-generic:xnack-"),
        ("gfx900:xnack-;gfx902:xnack-;gfx904;gfx909", FOLD, "gfx900:xnack- gfx902:xnack- gfx904 gfx909"),
        ("rdna4;no-generic", FOLD, "gfx1200 gfx1201"),
        ("rdna4", {**FOLD, "supported": "all;no-generic"}, "gfx1200 gfx1201"),
        ("rdna3", {**FOLD, "supported": "rdna3"}, "gfx1100 gfx1101 gfx1102 gfx1103"),
        ("gfx11-generic", {"supported": "gfx1100,gfx1101,gfx942"}, "gfx1100 gfx1101"),
        ("gfx11-generic", {"supported": "all"}, "gfx11-generic"),
        ("gfx12-generic", {"supported": "all,no-generic"}, "gfx1200 gfx1201"),
        ("gfx12-generic", {"supported": "gfx12-generic;no-gfx1200"}, "gfx1201"),
        ("gfx1201", {"supported": "gfx12-generic"}, "gfx1201"),
        ("gfx942:xnack+", {"supported": "cdna"}, "gfx942:xnack+"),
        ("gfx90a", {"supported": "gfx90a:xnack+;gfx90a:xnack-"}, "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a;no-gfx90a:xnack+", {"supported": "gfx90a:xnack+;gfx90a:xnack-"}, "gfx90a:xnack-"),
        ("gfx90a:sramecc+", {"supported": "all;gfx90a:xnack-"}, "gfx90a:sramecc+:xnack-"),
        ("gfx906;gfx908", {"supported": "cdna", "skip_unsupported": True}, "gfx908"),
        ("gfx906;gfx908;no-gfx906", {"supported": "cdna"}, "gfx908"),
        ("gfx906;gfx908", {"supported": "cdna", "require": "mfma"}, "gfx908"),
        ("sm_90a;compute_90", {"supported": "hopper"}, "compute_90 sm_90a"),
        ("h100", {"supported": "sm_90a"}, "sm_90a"),
        ("gfx9-4-generic;gfx11-generic", {"require": ["fp8"]}, "gfx942 gfx950"),
        ("all", {"require": ["mfma", "FP8_OCP"]}, "gfx950"),
        ("gcn5;sm_90", {"require": "sramecc"}, "gfx906"),
        ("amdgcnspirv;gfx1100;sm_90", {"require": "wave32"}, "gfx1100 sm_90"),
        ("rdna3", {"require": "mfma", "allow_empty": True}, ""),
        ("gfx11-generic", {"runs_on": "strix-halo"}, "gfx11-generic"),
        ("gfx942:xnack+", {"runs_on": "mi300x:xnack+"}, "gfx942:xnack+"),
        ("gfx90a:xnack+;gfx90a:xnack-", {"runs_on": "mi210"}, "gfx90a:xnack+ gfx90a:xnack-"),
        ("rdna4", {"runs_on": "gfx12-generic"}, "gfx1200 gfx1201"),
        ("8.0+ptx", {"runs_on": "a40;h100"}, "sm_80 compute_80"),
        ("cdna", {"llvm": ">=17,<23"}, "gfx908 gfx90a gfx942"),
        ("cdna3;cdna4", {"llvm": "20.1.8"}, "gfx942 gfx950"),
        ("cdna3;cdna4", {"llvm": ">=19.1"}, "gfx942"),
        ("cdna3;cdna4", {"llvm": ">19.1"}, "gfx942"),
        ("cdna3;cdna4", {"llvm": "==19.1.*"}, "gfx942"),
        ("cdna3;cdna4", {"llvm": ">19.1.7,<21"}, "gfx942"),
        ("cdna3;cdna4", {"llvm": "~=20.1"}, "gfx942 gfx950"),
        ("cdna3;cdna4", {"llvm": ">19"}, "gfx942 gfx950"),
        ("cdna3;cdna4", {"llvm": "20.x"}, "gfx942 gfx950"),
        ("cdna3;cdna4", {"llvm": ">19.1,<=19.1.7"}, "gfx942"),
        ("cdna3;cdna4", {"rocm": "~=7.1"}, "gfx942 gfx950"),
        ("cdna3;cdna4", {"rocm": "~=6.4.1"}, "gfx942"),
        ("volta;hopper", {"cuda": "~=12.4"}, "sm_70 sm_72 sm_90"),
        ("gfx940", {"llvm": ">=17,<=20"}, "gfx940"),
        ("gfx12-generic", {"llvm": 19}, "gfx1200 gfx1201"),
        ("gfx12-generic", {"llvm": 19, "compiler_flags": ["-mcode-object-version=6"]}, "gfx12-generic"),
        ("gfx12-generic", {"llvm": ">=21"}, "gfx12-generic"),
        ("cdna4:sramecc+;cdna5:sramecc+", {"llvm": 23}, "gfx950:sramecc+ gfx1250:sramecc+ gfx1251:sramecc+"),
        ("dcgpu:sramecc+;no-gfx9;gfx942", {"llvm": 22}, "gfx1250 gfx1251"),
        ("amdgcnspirv", {"llvm": 19}, "amdgcnspirv"),
    ],
)
def test_results(selection, options, expected):
    assert ids(selection, **options) == expected


@pytest.mark.parametrize(
    ("selection", "options", "status", "word"),
    [
        ("gfx906", {"supported": "cdna"}, 2, "can't build gfx906"),
        ("mi50;gfx908", {"supported": "cdna"}, 2, "can't build gfx906 (from mi50)"),
        ("gfx90a:xnack+", {"supported": "gfx90a:xnack-"}, 2, "gfx90a:xnack+"),
        ("gfx11-generic;gfx942", {"supported": "cdna"}, 2, "can't build gfx11-generic"),
        ("gfx12-generic;gfx942", {"llvm": 17}, 2, "can't build gfx12-generic"),
        ("gfx942", {"supported": "no-gcn5"}, 2, "come to nothing"),
        ("all", {"supported": "cdna", "strict": True}, 2, "gfx900"),
        ("gfx1100:xnack+;gfx942", {"skip_unsupported": True}, 2, "not valid"),
        ("gfx1037;gfx942", {"skip_unsupported": True, "llvm": 22}, 2, "Did you mean gfx1036?"),
        ("gfx906;gfx908", {"supported": "cdna", "skip_unsupported": True, "strict": True}, 2, "turn off strict="),
        ("gfx940", {"llvm": ">=20,<21.1"}, 2, "removed in LLVM 21"),
        ("cdna", {"llvm": "9" * 5000}, 2, "not a range"),
        ("rdna3.5", {"llvm": 19, "strict": True}, 2, "gfx1153"),
        ("gfx940", {"llvm": ">=20"}, 2, "gfx942"),
        ("amdgcnspirv;gfx942", {"llvm": 19}, 2, "LLVM 20"),
        ("cdna5:sramecc+", {"llvm": 22}, 2, "no member takes"),
        ("cdna", {"llvm": "new"}, 2, "'>=17,<23'"),
        ("cdna", {"llvm": ">20,<19"}, 2, "matches no"),
        ("cdna", {"llvm": 19, "compiler": "clang"}, 2, "one of them"),
        ("cdna", {"compiler_flags": ["-O2"]}, 2, "compiler="),
        ("cdna", {"require": "mfmaa"}, 2, "Did you mean mfma?"),
        ("cdna", {"generics": "merge"}, 2, "keep, expand or fold"),
        ("gfx950", {"runs_on": "mi300x"}, 1, "gfx942"),
        ("gfx942:xnack+", {"runs_on": "mi300x"}, 1, "xnack-"),
        ("sm_80", {"runs_on": "h100"}, 1, "sm_90"),
        ("gfx942", {"runs_on": "native"}, 1, "no GPU"),
        ("gfx942", {"runs_on": "amdgcnspirv"}, 2, "not a GPU"),
    ],
)
def test_errors(selection, options, status, word):
    caught = error(selection, **options)
    assert (caught.exit_code, word in str(caught)) == (status, True), caught


@pytest.mark.parametrize(
    ("selection", "options", "words"),
    [
        ("amdgcnspirv", {"runs_on": "mi300x"}, "covered only by amdgcnspirv"),
        ("gfx12-5-generic", {"runs_on": "mi455x"}, "may not yet load"),
        ("rdna3.5", FOLD, "gfx1154 is covered only by gfx11-generic"),
        ("rdna4", {**FOLD, "llvm": 20}, "-mcode-object-version=6 would help"),
    ],
)
def test_notes(selection, options, words):
    assert words in " ".join(offloadarch.resolve(selection, **options).notes)


def test_a_named_target_is_not_told_to_turn_strict_off():
    assert "strict" not in str(error("gfx906", supported="cdna", strict=True))


def test_a_cubin_is_preferred_to_ptx():
    assert offloadarch.resolve("sm_80;compute_86", runs_on="a40").notes == ()
    assert "only by compute_86" in offloadarch.resolve("sm_80;compute_86", runs_on="h100").notes[0]


def test_a_results_notes_are_plain_strings():
    result = offloadarch.resolve("rdna4;no-gfx1200")
    assert (list(result.origins), type(result.notes[0])) == (list(result.targets), str)
    assert pickle.loads(pickle.dumps(result)).details == result.details
    assert (result.details[0].code, result.details[0].subject, result.details[0].fix) == ("left-out", "gfx1200", "")


def test_the_manuals_way_to_forbid_generics_keeps_both_vendors():
    (supported,) = re.findall(r'`--supported "(.*no-generic)"`', (ROOT / "docs/selection.md").read_text())
    result = offloadarch.resolve("h100;gfx12-generic", supported=supported, generics="fold")
    assert list(map(str, result.targets)) == ["gfx1200", "gfx1201", "sm_90"]


def test_definitions():
    definitions = offloadarch.resolve("gfx942;gfx950").definitions
    assert [definitions[f"OFFLOADARCH_{name}"] for name in ("ALL_FP8", "ANY_FP8_FNUZ", "ALL_FP8_FNUZ", "ANY_WMMA")] == [
        1,
        1,
        0,
        0,
    ]
    assert set(offloadarch.resolve("", allow_empty=True).definitions.values()) == {0}
    assert [name for name, value in offloadarch.resolve("amdgcnspirv").definitions.items() if value] == [
        "OFFLOADARCH_ANY_FP64",
        "OFFLOADARCH_ALL_FP64",
    ]
