"""One library by itself, on one GPU."""

import pytest
from doctor_records import Files, library, machine, target, version

from offloadarch.commands.doctor import verdicts
from offloadarch.core.runtime import Runtime
from offloadarch.formats.kernel_data import Shortfall

OPTIONAL = "are for other GPUs"
NO_GFX1100 = "there is no code for gfx1100 or gfx11-generic"


def judge(subject, gpu, **about):
    return verdicts.of_library(subject, target(gpu), machine(gpu, **about))


def outcome(subject, gpu, **about):
    found = judge(subject, gpu, **about)
    assert found.library is subject
    return found.word, found.cause, found.reason


@pytest.mark.parametrize(
    ("units", "gpu", "verdict"),
    [
        (["gfx942 gfx1100"], "gfx1100", "runs"),
        (["gfx942"], "gfx1100", "fails"),
        # It loads more units than any list without it has.
        (["gfx942 gfx1100"] * 2 + ["gfx942"], "gfx1100", "runs"),
        (["gfx1100"] * 3 + ["gfx942"] * 2 + ["gfx90a"] * 2, "gfx1100", "runs"),
        (["gfx942 gfx90a"] * 2 + ["gfx1100"] * 2, "gfx1100", "partly"),
        # Its main list lacks the GPU, which only something linked in was built for.
        (["gfx942 gfx90a"] * 3 + ["gfx1100"] * 2, "gfx1100", "fails"),
        (["gfx942"] * 3 + ["gfx942 gfx1100"] * 2, "gfx1100", "fails"),
        (["sm_80 sm_90"] * 9 + ["sm_80 sm_90 sm_100a"], "sm_100", "fails"),
        (["sm_90 sm_100"] * 9 + ["sm_75 sm_80 sm_90"], "sm_80", "fails"),
        # It has units for each GPU beside those for all, as cuBLASLt does.
        (["sm_100"] * 9 + ["sm_80", "sm_80 sm_100"], "sm_86", "runs"),
        (["gfx90a:xnack+"] * 9 + ["gfx1100", "gfx9-generic gfx1100"], "gfx1100", "fails"),
        (["gfx906:xnack+"] * 9 + ["gfx1100", "gfx9-generic gfx1100"], "gfx1100", "runs"),
        (["sm_100"] * 9 + ["sm_75", "compute_75 sm_100"], "sm_75", "partly"),
        (["sm_100"] * 9 + ["sm_75 compute_75", "compute_75 sm_100"], "sm_75", "partly"),
        (["sm_100"] * 9 + ["sm_75 compute_75"], "sm_75", "fails"),
        # NVIDIA's a and f forms are specialised by nature.
        (["sm_90a sm_100f"] * 9 + ["sm_80"], "sm_80", "partly"),
        # Code that is compiled at load does not show that it was built for the GPU.
        (["sm_80 compute_80"] * 2 + ["sm_90a"], "sm_120", "partly"),
        (["sm_80 compute_80"] * 2 + ["sm_90a"] * 3, "sm_120", "fails"),
        (["amdgcnspirv"] * 2 + ["gfx942"] * 3, "gfx1100", "fails"),
        # Units that `slim` has emptied.
        (["", "", "sm_80"], "sm_80", "partly"),
        (["", "", "compute_80"], "sm_80", "fails"),
        ([""], "gfx942", "fails"),
        # A unit that is meant for this GPU must load.
        (["gfx942"] * 9 + ["gfx942:xnack+"], "gfx942:sramecc+:xnack-", "fails"),
    ],
)
def test_which_units_may_be_missing(units, gpu, verdict):
    assert judge(library(*units), gpu).word == verdict


@pytest.mark.parametrize(
    ("units", "gpu", "reason"),
    [
        (["gfx1100"], "gfx1100", "it loads gfx1100"),
        (["gfx11-generic"], "gfx1100", "it loads the generic gfx11-generic"),
        (["amdgcnspirv"], "gfx1100", "HIP compiles its SPIR-V (amdgcnspirv) at load"),
        (["compute_80"], "sm_90", "the driver compiles its PTX (compute_80) at load"),
        (["sm_89", "sm_80", "sm_86", "sm_86"], "sm_89", "it loads sm_86, sm_80 and sm_89"),
        (
            ["sm_90", "sm_90a", "compute_80", "compute_89"],
            "sm_90",
            "it loads sm_90 and sm_90a, and the driver compiles its PTX (compute_80, compute_89) at load",
        ),
        (["gfx1100", "gfx1100", "gfx942"], "gfx1100", f"it loads gfx1100; 1 of 3 units {OPTIONAL}"),
        (["gfx942"], "gfx1100", NO_GFX1100),
        (["gfx942"] * 4 + ["gfx1100"], "gfx1100", f"in 4 of 5 units, {NO_GFX1100}"),
        (
            ["gfx906", "gfx906:xnack+", "gfx942"],
            "gfx906:sramecc+:xnack-",
            "in 2 of 3 units, gfx906:xnack+ does not load in the mode gfx906:sramecc+:xnack-; "
            "there is no code for gfx906 or gfx9-generic",
        ),
    ],
)
def test_reasons(units, gpu, reason):
    assert judge(library(*units), gpu).reason == reason


def test_loose_files_need_share_nothing():
    assert judge(library(*["gfx950"] * 3, "gfx942", is_loose=True), "gfx942").word == "partly"
    assert judge(library(*["gfx950"] * 3, "gfx942 gfx950", is_loose=True), "gfx942").word == "fails"


def test_the_counts():
    found = judge(library("gfx1100", "gfx1100", "gfx11-generic", "gfx942"), "gfx1100")
    assert found.answer.loads == ((target("gfx1100"), 2), (target("gfx11-generic"), 1))
    assert (found.answer.units_without, found.is_usable) == (1, True)


def test_a_mode_that_is_not_known():
    reason = "it loads only as gfx90a:xnack-, and the GPU's mode is not known"
    assert outcome(library("gfx90a:xnack-"), "gfx90a") == ("unknown", "", reason)
    assert outcome(library("gfx90a:xnack-"), "gfx90a:xnack+")[:2] == ("fails", "code")
    assert outcome(library("gfx90a:xnack-", "gfx90a:xnack+"), "gfx90a")[:2] == ("fails", "code")


@pytest.mark.parametrize(
    ("subject", "gpu", "about", "verdict", "cause", "needs"),
    [
        (library("sm_80 compute_80@13.2"), "sm_80", {}, "runs", "", None),
        (library("sm_80 compute_80@13.2"), "sm_120", {}, "runs", "", "13.2"),
        (library("sm_80 compute_80@13.2"), "sm_120", {"driver": "13.2"}, "runs", "", "13.2"),
        (library("sm_80 compute_80@13.2"), "sm_120", {"driver": "13.1"}, "fails", "driver", "13.2"),
        (library("sm_80@12.4"), "sm_80", {"driver": "12.2"}, "fails", "driver", "12.4"),
        (library("sm_80@12.4", "sm_80", "sm_90a@13.0"), "sm_80", {}, "runs", "", "12.4"),
        (library("sm_80", "sm_80", "compute_75@13.2"), "sm_80", {"driver": "13.0"}, "fails", "driver", "13.2"),
        (library("sm_80", runtime_major=13), "sm_80", {"driver": "13.0"}, "runs", "", "13.0"),
        (library("sm_80", runtime_major=13), "sm_80", {"driver": "12.9"}, "fails", "driver", "13.0"),
        (library("sm_80", runtime_major=12), "sm_80", {"driver": "13.0"}, "runs", "", "12.0"),
        (library("sm_80", runtime_major=13), "sm_70", {"driver": "12.2"}, "fails", "code", None),
        (
            library("sm_80"),
            "sm_80",
            {"driver": Runtime(switches=frozenset({"CUDA_FORCE_PTX_JIT"}))},
            "fails",
            "driver",
            None,
        ),
        (library("sm_80"), "sm_80", {"hip": "5.7"}, "runs", "", None),
        (library("gfx1100@6.4"), "gfx1100", {"hip": "6.3"}, "fails", "driver", "6.4"),
        (library("gfx11-generic"), "gfx1100", {}, "runs", "", "6.4"),
        (library("gfx950"), "gfx950", {}, "runs", "", "7.0"),
        (library("gfx1100", runtime_major=7), "gfx1100", {"hip": "6.4"}, "fails", "driver", "7.0"),
    ],
)
def test_the_driver(subject, gpu, about, verdict, cause, needs):
    found = judge(subject, gpu, **about)
    assert (found.word, found.cause, found.needs or None) == (verdict, cause, version(needs))


def test_only_the_units_that_the_driver_holds_back_are_blamed_on_it():
    gap = "compute_{} needs a driver for CUDA 13.2, and the driver is for 13.0"
    assert judge(library("compute_80@13.2"), "sm_90", driver="13.0").reason == gap.format(80)
    mixed = library("compute_80@13.2", "compute_89@13.2", "sm_90", "sm_100f")
    assert judge(mixed, "sm_90", driver="13.0").reason == f"in 2 of 4 units, {gap.format(80)}; {gap.format(89)}"


def test_a_runtime_that_is_too_new_is_named():
    cuda = judge(library("sm_80", runtime_major=13), "sm_80", driver="12.8")
    assert (cuda.reason, cuda.answer.loads) == ("it needs CUDA 13, and the driver is for 12.8", ((target("sm_80"), 1),))
    hip = judge(library("gfx1100", runtime_major=7), "gfx1100", hip="6.4")
    assert hip.reason == "it needs HIP 7, and the one that it would use is 6.4"


@pytest.mark.parametrize(
    ("fields", "about", "release"),
    [
        ({}, {"hip": "6.3"}, "6.3"),
        ({"has_own_runtime": True, "runtime_release": (7, 1)}, {"hip": "6.3"}, "7.1"),
        ({"has_own_runtime": True}, {"hip": "6.3"}, None),
        ({"runtime_release": (6, 4)}, {"hip": "6.3", "is_here": True}, "6.4"),
        ({"runtime_release": (6, 4)}, {"hip": "6.3"}, "6.3"),
        ({}, {"hip": "6.3", "is_here": True}, "6.3"),
    ],
)
def test_which_hip_is_used(fields, about, release):
    assert judge(library("gfx1100", **fields), "gfx1100", **about).answer.runtime.release == version(release)


@pytest.mark.parametrize(
    ("fields", "about", "reason"),
    [
        ({"cpu": "x86_64"}, {"cpu": "aarch64"}, "it is built for x86_64 CPUs, and the machine is aarch64"),
        ({"system": "windows"}, {"system": "linux"}, "it is built for Windows, and the machine runs Linux"),
        ({"cpu": "x86_64", "system": "linux"}, {"cpu": "x86_64", "system": "linux"}, None),
        ({"cpu": "x86_64", "system": "linux"}, {}, None),
        ({}, {"cpu": "x86_64", "system": "linux"}, None),
    ],
)
def test_the_cpu_and_the_system(fields, about, reason):
    expected = ("fails", "system", reason) if reason else ("runs", "", "it loads sm_90")
    assert outcome(library("sm_90", **fields), "sm_90", **about) == expected


GONE = Shortfall("gone", fix="Mend it.")
DOUBT = Shortfall("unreadable", "unknown")
SLOW = Shortfall("slow", "harmless")


@pytest.mark.parametrize(
    ("units", "files", "expected"),
    [
        (["gfx1100"], Files(), ("runs", "", "it loads gfx1100")),
        ([], Files(), ("runs", "", "it has Tensile files for this GPU")),
        (["gfx1100"], Files(GONE), ("fails", "data", "gone")),
        ([], Files(GONE), ("fails", "data", "gone")),
        (["gfx942"], Files(GONE), ("fails", "code", NO_GFX1100)),
        (["gfx942"], Files(GONE, project=""), ("fails", "data", "gone")),
        (["gfx1100"], Files(DOUBT), ("unknown", "", "unreadable")),
        (["gfx1100"], Files(SLOW), ("runs", "", "it loads gfx1100")),
        ([], Files(SLOW), ("unknown", "", "slow")),
    ],
)
def test_kernel_files(units, files, expected):
    subject = library(*units, kernel_data=(files,))
    assert outcome(subject, "gfx1100") == expected
    assert judge(subject, "gfx1100").is_usable == (expected[0] == "runs")


def test_kernel_files_are_checked_in_each_mode():
    subject = library("gfx90a", kernel_data=(Files(GONE, where="xnack+"),))
    assert judge(subject, "gfx90a").reason == "it loads only as gfx90a:xnack-, and the GPU's mode is not known"
    assert judge(subject, "gfx90a:xnack+").answer.missing_data[0].fix == "Mend it."
    assert judge(subject, "gfx90a:xnack+").answer.loads


def test_what_is_not_read_is_unknown_unless_the_rest_fails():
    subject = library("gfx1100", unread="it holds more", kernel_data=(Files(DOUBT),))
    assert outcome(subject, "gfx1100") == ("unknown", "", "it holds more; unreadable")
    assert judge(subject, "gfx1100").answer.loads
    assert judge(subject, "gfx942").word == "fails"
    stub = "it holds only an empty stub, so any kernels that it has are made at run time"
    assert outcome(library(vendor="nvidia"), "sm_90") == ("unknown", "", stub)
