"""Which libraries are excused by those that they were shipped with."""

import pytest
from doctor_records import Files, library, machine, target

from offloadarch.commands.doctor.installation import Installation
from offloadarch.formats.kernel_data import Shortfall
from offloadarch.formats.model import Location

WIDE = "sm_75 sm_80 sm_90"


def judge(libraries, *gpus, imported=(), **about):
    return Installation(libraries, is_imported=lambda each: each.name in imported).verdicts(
        target(gpus[0]), machine(*gpus, **about)
    )


def verdicts(libraries, *gpus, **about):
    return {found.library.name: found.word for found in judge(libraries, *gpus, **about)[0]}


def main(*units, **fields):
    return library(*(units or [WIDE] * 2), **{"name": "main.so", "package": "p", **fields})


def module(*units, **fields):
    return library(*(units or ["sm_90a"]), **{"name": "module.so", "package": "p", **fields})


@pytest.mark.parametrize(
    ("libraries", "verdict"),
    [
        pytest.param([main(), module()], "partly", id="a module for other GPUs"),
        pytest.param([main(role="needed"), module("sm_90 sm_100")], "partly", id="a narrower list"),
        pytest.param([main(), module(role="needed")], "fails", id="needed"),
        pytest.param([main(), module(role="named")], "fails", id="named"),
        pytest.param([main(package="q"), module()], "fails", id="another package's main library"),
        pytest.param([main(package=None), module(package=None)], "fails", id="no package"),
        pytest.param([main(folder="p.libs"), module()], "fails", id="beside a bundled library"),
        pytest.param([main(is_loose=True), module()], "fails", id="beside loose kernels"),
        pytest.param([main(variant_of=Location("v")), module()], "fails", id="beside a variant"),
        pytest.param([main("sm_90 sm_100"), module()], "fails", id="the main library fails too"),
        pytest.param([main(unread="it holds more"), module()], "fails", id="the main library is in doubt"),
        pytest.param([main(), module("sm_90 sm_100 sm_120")], "fails", id="as wide a list"),
        pytest.param([main(), module(*["sm_90a"] * 9)], "partly", id="many specialised units"),
        pytest.param([main(), module("", vendor="nvidia")], "fails", id="it has lost its kernels"),
        pytest.param([main(), module(*["sm_90"] * 5)], "partly", id="more units, but less code"),
        pytest.param([main(), module(*["sm_90"] * 7)], "fails", id="it is the main library"),
        pytest.param([main(), module("sm_80", *["sm_90"] * 4)], "fails", id="it is meant for this GPU"),
        pytest.param([main(), module(*["sm_90a"] * 9, is_loose=True)], "partly", id="loose kernels"),
        pytest.param([main(package=None), module(package=None, is_loose=True)], "unknown", id="loose, in no package"),
        pytest.param([main(), module(kernel_data=(Files(Shortfall("gone"), project=""),))], "fails", id="data"),
    ],
)
def test_optional_modules(libraries, verdict):
    assert [each.word for each in judge(libraries, "sm_80")[0] if each.library is libraries[1]] == [verdict]


@pytest.mark.parametrize(
    ("libraries", "imported", "verdict"),
    [
        pytest.param([main(), module(*["sm_90 sm_100"] * 9)], ["main.so"], "partly", id="only the main one"),
        pytest.param([main(), module(*["sm_90 sm_100"] * 9)], [], "fails", id="neither, and it is the largest"),
        pytest.param([main(), module("sm_90 sm_100")], ["main.so", "module.so"], "fails", id="both"),
        pytest.param([main(), module("sm_90a")], ["main.so", "module.so"], "partly", id="both, but it is specialised"),
        pytest.param([main("compute_75 sm_90 sm_100"), module(*["sm_90"] * 9)], ["main.so"], "fails", id="only PTX"),
    ],
)
def test_what_the_package_imports(libraries, imported, verdict):
    assert verdicts(libraries, "sm_80", imported=imported)["module.so"] == verdict


@pytest.mark.parametrize(("targets", "verdict"), [("sm_100 compute_120", "partly"), ("sm_80 sm_100", "fails")])
def test_a_package_with_a_module_for_each_gpu(targets, verdict):
    assert verdicts([main("sm_90a"), module(targets)], "sm_90") == {"main.so": "runs", "module.so": verdict}


def test_a_module_that_the_driver_holds_back_is_not_optional():
    assert verdicts([main(), module("compute_75@13.2")], "sm_80", driver="13.0")["module.so"] == "fails"


def test_a_module_stays_optional_when_the_driver_holds_the_main_library_back():
    libraries = [main(runtime_major=13), module()]
    assert verdicts(libraries, "sm_80", driver="12.2") == {"main.so": "fails", "module.so": "partly"}


def test_an_excuse_names_its_evidence():
    found = judge([main(), module()], "sm_80")[0][0]
    reason = "it is an optional module for other GPUs; its package's main.so is for this one"
    assert (found.cause, found.reason, found.is_usable) == ("", reason, False)
    found = judge([library("gfx1100"), library("gfx942", is_loose=True, name="k")], "gfx1100")[0][0]
    excuse = "a program may not need it: a.so is for this GPU"
    reason = f"there is no code for gfx1100 or gfx11-generic, but {excuse}"
    assert (found.cause, found.reason) == ("", reason)


def variant(name, *units, **fields):
    return library(*units, name=name, package="bnb", variant_of=Location("libx_*.so"), **fields)


def test_variants():
    old, new = variant("cuda12.so", "gfx90a gfx942"), variant("cuda13.so", "gfx942")
    first, second = judge([old, new], "gfx90a")[0]
    excuse = ", but by its name it is one of several builds, and cuda12.so would run"
    assert (first.word, first.cause, second.word) == ("unknown", "", "runs")
    assert first.reason == "there is no code for gfx90a" + excuse
    assert verdicts([old, new], "gfx1100") == {"cuda12.so": "fails", "cuda13.so": "fails"}
    too_new = [variant("12.so", "sm_80", runtime_major=12), variant("13.so", "sm_80", runtime_major=13)]
    assert verdicts(too_new, "sm_80", driver="12.2") == {"12.so": "runs", "13.so": "unknown"}


def test_only_an_integrated_gpu_leaves_the_work_to_the_other_vendors_card():
    both = [variant("rocm.so", "gfx1100"), variant("cuda.so", "sm_89")]
    assert verdicts(both, "gfx1036", "sm_89") == {"rocm.so": "unknown"}
    assert verdicts(both, "gfx1030", "sm_89") == {"rocm.so": "fails"}
    assert verdicts(both, "gfx1036", "gfx1100") == {"rocm.so": "fails"}


def cuda(**fields):
    return library("sm_80", **{"name": "cuda.so", **fields})


def hip(**fields):
    return library("gfx942", **{"name": "hip.so", **fields})


@pytest.mark.parametrize(
    ("libraries", "gpus", "state"),
    [
        pytest.param([hip()], ["sm_80"], "fails", id="alone"),
        pytest.param([hip()], ["sm_80", "gfx942"], "silent", id="the machine has a GPU for it"),
        pytest.param([hip(package="p"), cuda(package="q")], ["sm_80"], "fails", id="in another package"),
        pytest.param([hip(package="p"), cuda(package="p")], ["sm_80"], "unused", id="the package has both"),
        pytest.param([hip(), cuda()], ["sm_80"], "unused", id="the folder has both"),
        pytest.param([hip(), cuda(folder="other")], ["sm_80"], "fails", id="in another folder"),
        pytest.param([hip(is_asked_about=True), cuda()], ["sm_80"], "fails", id="named, or needed by a named file"),
        pytest.param([hip(is_asked_about=True), cuda(name="hip.so")], ["sm_80"], "silent", id="one file has both"),
        pytest.param([hip(package="rocm_sdk"), cuda(package="q")], ["sm_80"], "unused", id="left over"),
        pytest.param([hip(package="rocm_sdk")], ["sm_80"], "fails", id="all there is"),
    ],
)
def test_the_other_vendors_code(libraries, gpus, state):
    found, unused = judge(libraries, *gpus)
    failures = [(each.library, each.cause, each.reason) for each in found if each.word != "runs"]
    reason = "it is built for AMD's GPUs, and this one is NVIDIA's"
    assert failures == ([(libraries[0], "vendor", reason)] if state == "fails" else [])
    assert unused == ([libraries[0]] if state == "unused" else [])


def test_a_build_for_another_cpu():
    arm, x86 = cuda(name="arm.so", cpu="aarch64"), cuda(name="x86.so", cpu="x86_64")
    assert verdicts([arm, x86], "sm_80", cpu="x86_64") == {"x86.so": "runs"}
    assert verdicts([arm, x86], "sm_80") == {"arm.so": "runs", "x86.so": "runs"}
    assert verdicts([arm, cuda(name="k", is_loose=True)], "sm_80", cpu="x86_64")["arm.so"] == "fails"


def test_the_order():
    libraries = [
        library("sm_80", name="b.so"),
        library("sm_80", name="a.so"),
        library("sm_80", "sm_80", "sm_80", name="vendors.so", package="nvidia_cublas"),
        library("sm_80", "sm_80", name="large.so"),
        library(name="cut.so", vendor=None, unread="it is cut"),
        library("sm_90", name="other.so"),
    ]
    found = judge(libraries, "sm_80")[0]
    assert [each.library.name for each in found] == ["other.so", "cut.so", "large.so", "a.so", "b.so", "vendors.so"]
    assert found[1][1:3] == ("unknown", "it is cut")


def test_one_machines_verdict_is_not_anothers():
    installation = Installation([library("sm_80", runtime_major=13)])
    results = [
        installation.works(target("sm_80"), machine("sm_80", driver=driver)) for driver in ("13.0", "12.2", "13.0")
    ]
    assert results == [True, False, True]


def test_what_works():
    gpu, there = target("sm_80"), machine("sm_80")
    assert Installation([cuda(package="p"), hip(package="q")]).works(gpu, there)
    assert not Installation([cuda(), library("sm_90")]).works(gpu, there)
    assert not Installation([library(vendor=None, unread="it is cut")]).works(gpu, there)
