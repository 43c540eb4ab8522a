"""Which code stays, from tables of targets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offloadarch import TargetId
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.core import loading
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.formats.rewriting import rewriters


def parsed(text):
    return [TargetId.parse(word) for word in text.split()]


def kept(code, gpus, keep_ptx=False):
    entries = KeepRule(parsed(gpus), keep_ptx).kept(frozenset(map(Entry, parsed(code))))
    return {str(entry.target) for entry in entries}


@pytest.mark.parametrize(
    ("code", "gpus", "expected", "why"),
    [
        ("gfx90a gfx942 gfx1100", "gfx942", "gfx942", "its own code"),
        ("gfx90a gfx942 gfx1100", "gfx90a gfx1100", "gfx90a gfx1100", "each GPU's"),
        ("gfx90a:xnack+ gfx90a:xnack- gfx942", "gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-", "every mode"),
        ("gfx1100 gfx11-generic", "gfx1101", "gfx11-generic", "the generic in its place"),
        ("gfx1100 gfx11-generic gfx1030", "gfx1100", "gfx1100 gfx11-generic", "HIP 6.4 takes the generic"),
        ("gfx1030 amdgcnspirv", "gfx1100", "amdgcnspirv", "nothing else fits"),
        ("gfx1100 amdgcnspirv", "gfx1030", "amdgcnspirv", "the same, for an older GPU"),
        ("gfx1030 sm_80", "gfx1100", "", "nothing fits"),
        ("sm_75 sm_80 sm_86 sm_90 compute_90", "sm_89", "sm_86", "the newest cubin of its major version"),
        ("sm_80 compute_75 compute_80 compute_120", "sm_90", "compute_80", "the newest PTX that fits"),
        ("sm_90 compute_90", "sm_90", "sm_90", "a cubin comes before PTX"),
        ("sm_80 sm_86 compute_80", "sm_87", "sm_80 sm_86 compute_80", "reports differ on what an Orin loads"),
        ("sm_80 sm_86 sm_87", "sm_87", "sm_87", "but not if it has its own"),
        ("sm_86 sm_87 sm_90", "sm_89", "sm_86 sm_87", "nor is it sure that others pass over an Orin's"),
        ("gfx11-generic gfx12-generic", "gfx1201", "gfx12-generic", "not another family's generic"),
        ("gfx1030 gfx1031 sm_75 sm_87 sm_90", "sm_87", "sm_87", "nothing else is in doubt on an Orin"),
        ("sm_53 sm_62 sm_80 sm_90", "sm_87", "sm_80", "nor is another major version"),
        ("sm_100f sm_100a sm_120", "sm_103", "sm_100f", "a family's cubin"),
    ],
)
def test_what_stays(code, gpus, expected, why):
    assert kept(code, gpus) == set(expected.split()), why


@pytest.mark.parametrize(
    ("code", "gpus", "expected"),
    [
        ("sm_90 compute_75 compute_90 compute_120", "sm_90", "sm_90 compute_90 compute_120"),
        ("sm_80 compute_70 compute_80 compute_90a", "sm_80", "sm_80 compute_80 compute_90a"),
        ("gfx1100 gfx1030 amdgcnspirv", "gfx1100", "gfx1100 amdgcnspirv"),
        ("sm_80 compute_75 compute_80", "gfx1100", "compute_80"),
        ("sm_80 sm_86 sm_120 compute_80 compute_86", "sm_80", "sm_80 compute_80 compute_86"),
        ("sm_75 sm_120 compute_75", "sm_75", "sm_75 compute_75"),
    ],
)
def test_keep_ptx_keeps_what_later_gpus_would_compile(code, gpus, expected):
    assert kept(code, gpus, keep_ptx=True) == set(expected.split())


def test_code_that_we_do_not_understand_stays():
    later_generic = Entry(TargetId(processor="gfx19-generic"))
    unlinked, other = (Entry(TargetId.parse(name), flaw="unlinked") for name in ("gfx1100", "gfx1030"))
    rule = KeepRule(parsed("gfx1100"))
    assert rule.kept(frozenset([later_generic, unlinked, other])) == {later_generic, unlinked}
    assert rule.may_use(later_generic.target) and not rule.may_use(TargetId.parse("compute_80"))


def test_all_code_of_a_vendor_that_can_not_rewrite_stays(monkeypatch):
    of = rewriters.of
    monkeypatch.setattr(rewriters, "of", lambda vendor: of("" if vendor == "nvidia" else vendor))
    assert kept("gfx906 gfx1100 sm_75 sm_90", "gfx1100") == {"gfx1100", "sm_75", "sm_90"}
    assert kept("sm_75 sm_90", "sm_90") == {"sm_75", "sm_90"}


def test_what_an_older_hip_falls_back_on_stays():
    """Before 7.2, HIP does not load the generic on gfx1152, and would compile the SPIR-V instead."""
    assert kept("gfx11-generic amdgcnspirv", "gfx1152") == {"gfx11-generic", "amdgcnspirv"}


@pytest.mark.parametrize(
    ("target", "keep_ptx", "expected"),
    [
        ("sm_80", False, True),
        ("sm_86", False, True),
        ("compute_75", False, True),
        ("sm_75", False, False),
        ("sm_89", False, False),
        ("compute_90", False, False),
        ("compute_90", True, True),
        ("sm_90", True, False),
        ("amdgcnspirv", False, False),
        ("amdgcnspirv", True, True),
    ],
)
def test_where_a_program_chooses_all_that_fits_stays(target, keep_ptx, expected):
    assert KeepRule(parsed("sm_86"), keep_ptx).may_use(TargetId.parse(target)) == expected


CODE = parsed(
    "gfx906 gfx90a:xnack+ gfx90a:xnack- gfx942 gfx9-4-generic gfx1100 gfx11-generic amdgcnspirv "
    "sm_75 sm_80 sm_86 sm_90 sm_90a sm_100f compute_75 compute_90 compute_100f"
)
GPUS = parsed("gfx906 gfx90a gfx942 gfx950 gfx1100 gfx1151 sm_75 sm_87 sm_89 sm_90 sm_103 sm_120")


@given(st.frozensets(st.sampled_from(CODE).map(Entry)), st.lists(st.sampled_from(GPUS), min_size=1), st.booleans())
def test_each_gpu_loads_the_same_and_a_second_pass_removes_nothing(code, gpus, keep_ptx):
    rule = KeepRule(gpus, keep_ptx)
    rest = rule.kept(code)
    assert rule.kept(rest) == rest
    for mode in (mode for gpu in gpus for mode in loading.modes(gpu)):
        for runtime in (loading.NEWEST, Runtime((6, 3)), Runtime((6, 4))):
            assert loading.choice(rest, mode, runtime).candidates == loading.choice(code, mode, runtime).candidates
