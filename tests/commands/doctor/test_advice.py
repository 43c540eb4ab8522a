"""What is wrong with a machine whatever the library, the fixes, and what changed between two releases."""

from types import SimpleNamespace

import pytest
from doctor_records import Files, library, machine, target

from offloadarch.commands.doctor import changes, fixes, gpu_verdicts
from offloadarch.commands.doctor.gpu_verdicts import in_container
from offloadarch.commands.doctor.installation import Installation
from offloadarch.core.advice import advice
from offloadarch.core.machines.model import Device
from offloadarch.core.runtime import Runtime
from offloadarch.formats.filesystem import Disk
from offloadarch.formats.kernel_data import Shortfall
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
NO_ACCESS = Note("bad-environment", "/dev/kfd", "no access")


def here(name, handle="0", real=None):
    return Device(target(name), real=real and target(real), handle=handle)


@pytest.fixture(autouse=True)
def without_devices(tmp_path, monkeypatch):
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(tmp_path))


def assess(libraries, *gpus, **about):
    return next(gpu_verdicts.of_machine(machine(*gpus, **about), [Installation(libraries)]))


def rebuild(processor, names="a.so"):
    return (
        f"Get a build of {names} for {processor}, or rebuild with OFFLOAD_ARCH={processor} "
        f"(for another project's build: offloadarch run {processor} -- COMMAND)."
    )


PASS_OFF = f"This is unsupported, but gfx1031 has the instructions of gfx1030: {OVERRIDE}=10.3.0"
INSTALL = "Install the gfx942 kernels of {}; a separate package may have them."


@pytest.mark.parametrize(
    ("libraries", "gpus", "about", "expected"),
    [
        ([library("gfx1100")], ["gfx1100"], {}, []),
        ([library("gfx1100")], ["gfx1103"], {}, [rebuild("gfx1103")]),
        ([library("gfx1030")], ["gfx1031"], {}, [rebuild("gfx1031"), PASS_OFF]),
        ([library("gfx1030")], [here("gfx1031"), here("sm_80")], {}, [rebuild("gfx1031"), PASS_OFF]),
        ([library("gfx1030")], ["gfx1031", "gfx1100"], {}, [rebuild("gfx1031"), PASS_OFF]),
        ([library("gfx1100")], ["gfx1031"], {}, [rebuild("gfx1031")]),
        ([library("gfx1030", system="windows")], ["gfx1031"], {}, [rebuild("gfx1031")]),
        ([library("gfx1030")], ["gfx1031"], {"system": "windows"}, [rebuild("gfx1031")]),
        (
            [library("gfx1030")],
            [here("gfx1031"), here("gfx1031", "2"), here("gfx1100", "1")],
            {},
            [rebuild("gfx1031"), f"{PASS_OFF} with HIP_VISIBLE_DEVICES=0,2"],
        ),
        (
            [library("gfx1100")],
            [here("gfx1103"), here("gfx1100", "2"), here("gfx1100", "1")],
            {},
            ["Hide this integrated GPU, and use the others: HIP_VISIBLE_DEVICES=1,2", rebuild("gfx1103")],
        ),
        (
            [library("sm_90")],
            [here("sm_80"), here("sm_90", "GPU-1")],
            {},
            [rebuild("sm_80"), "Hide this GPU, and use the others: CUDA_VISIBLE_DEVICES=GPU-1"],
        ),
        ([library("sm_90")], ["sm_80", "sm_90"], {}, [rebuild("sm_80")]),
        (
            [library("gfx1100")],
            [here("gfx1102", real="gfx1100")],
            {},
            [f"Unset {OVERRIDE}."],
        ),
        ([library("gfx942")], [here("gfx1102", real="gfx1100")], {}, [rebuild("gfx1100")]),
        (
            [library("gfx942:xnack-")],
            [here("gfx942:xnack+")],
            {},
            ["Set HSA_XNACK=0: the code is built for that mode."],
        ),
        (
            [library("gfx942:xnack+")],
            [here("gfx942:xnack-")],
            {},
            ["Set HSA_XNACK=1: the code is built for that mode."],
        ),
        ([library("gfx906:xnack+")], [here("gfx906:xnack-")], {}, [rebuild("gfx906")]),
        ([library("gfx942:xnack+")], ["gfx942:xnack-"], {}, [rebuild("gfx942")]),
        ([library("gfx90a")], [here("gfx942:xnack+")], {}, [rebuild("gfx942")]),
        (
            [library("sm_80")],
            ["sm_80"],
            {"driver": Runtime((13, 0), switches=frozenset({"CUDA_FORCE_PTX_JIT"}))},
            ["Unset CUDA_FORCE_PTX_JIT."],
        ),
        (
            [library("compute_80")],
            ["sm_80"],
            {"driver": Runtime(switches=frozenset({"CUDA_DISABLE_PTX_JIT"}))},
            ["Unset CUDA_DISABLE_PTX_JIT."],
        ),
        (
            [library("sm_80")],
            ["sm_80"],
            {"driver": Runtime(None, frozenset({"CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT"}))},
            ["Unset CUDA_FORCE_PTX_JIT and CUDA_DISABLE_PTX_JIT."],
        ),
        (
            [library("sm_90")],
            ["sm_80"],
            {"driver": Runtime(switches=frozenset({"CUDA_FORCE_PTX_JIT"}))},
            [rebuild("sm_80")],
        ),
        (
            [library("compute_80@13.0"), library("compute_80@12.4")],
            ["sm_80"],
            {"driver": Runtime((12, 2), switches=frozenset({"CUDA_DISABLE_PTX_JIT"}))},
            ["Update the NVIDIA driver to one for CUDA 13.0 (580 or later), or use a build for CUDA 12.2."],
        ),
        (
            [library("compute_80@99.0")],
            ["sm_80"],
            {"driver": "12.2"},
            ["Update the NVIDIA driver to one for CUDA 99.0, or use a build for CUDA 12.2."],
        ),
        ([library("gfx1100@6.4")], ["gfx1100"], {"hip": "6.3"}, ["Use HIP 6.4 or later with a.so."]),
        ([library("gfx942", package="torch")], ["sm_80"], {}, ["Install the CUDA build of torch."]),
        ([library("sm_80", package="torch")], ["gfx942"], {}, ["Install the ROCm build of torch."]),
        (
            [library("sm_90", cpu="x86_64")],
            ["sm_90"],
            {"cpu": "aarch64", "system": "linux"},
            ["Install the Linux aarch64 build of a.so."],
        ),
        ([library("sm_90", cpu="x86_64")], ["sm_90"], {"cpu": "aarch64"}, ["Install the aarch64 build of a.so."]),
        ([library(kernel_data=(Files(Shortfall("gone")),))], ["gfx942"], {}, [INSTALL.format("rocBLAS")]),
        ([library(kernel_data=(Files(Shortfall("gone"), project=""),))], ["gfx942"], {}, [INSTALL.format("a.so")]),
        ([library(kernel_data=(Files(Shortfall("gone", fix="Unset it.")),))], ["gfx942"], {}, ["Unset it."]),
        ([library("sm_90", name="my lib.so")], ["sm_80"], {}, [rebuild("sm_80", "my lib.so")]),
        (
            [library("sm_90", package="torch"), library("sm_90", package="nvidia_cublas")],
            ["sm_80"],
            {},
            [rebuild("sm_80", "torch")],
        ),
        ([library("sm_90", package="nvidia_cublas")], ["sm_80"], {}, [rebuild("sm_80", "nvidia_cublas")]),
    ],
)
def test_fixes(libraries, gpus, about, expected):
    assert assess(libraries, *gpus, **about).fixes == expected


def test_of_several_builds_the_oldest_that_serves_counts():
    builds = [
        library(code, name=f"libx_cuda{major}.so", runtime_major=major, variant_of=Location("libx_*.so"))
        for major, code in ((11, "sm_80"), (12, "sm_75"), (13, "sm_75"))
    ]
    assert assess(builds, "sm_75").needs == (12, 0)
    assert assess([*builds, library("sm_75@12.4")], "sm_75").needs == (12, 4)
    assert "to one for CUDA 12.0" in assess(builds, "sm_75", driver="11.8").fixes[0]


def test_long_lists_are_cut():
    assert (fixes.some_of("abc"), fixes.some_of("abcd")) == ("a, b, c", "a, b, c and 1 more")


def unsupported(processor, hip, fix):
    return [Note("unsupported", processor, f"{hip} does not list {processor}.", fix)]


@pytest.mark.parametrize(
    ("gpu", "releases", "problems", "doubts"),
    [
        (Device(target("gfx950")), [(6, 3)], unsupported("gfx950", "HIP 6.3", "Use ROCm 7.0 or later."), []),
        (Device(target("gfx950")), [(6, 3), (7, 0)], unsupported("gfx950", "HIP 6.3", "Use ROCm 7.0 or later."), []),
        (Device(target("gfx950")), [None], [], []),
        (Device(target("gfx950")), [], [], []),
        (Device(target("sm_80")), [(6, 3)], [], []),
        (Device(target("gfx940")), [(7, 1)], unsupported("gfx940", "HIP 7.1", "Use a ROCm before 6.4."), []),
        (Device(target("gfx940")), [None], [], unsupported("gfx940", "The newest HIP", "Use a ROCm before 6.4.")),
        (Device(target("gfx600")), [(7, 1)], unsupported("gfx600", "HIP 7.1", ""), []),
        (Device(target("gfx1100"), obstacles=(NO_ACCESS,)), [None], [NO_ACCESS], []),
    ],
)
def test_whether_hip_lists_the_gpu(gpu, releases, problems, doubts):
    libraries = [library(gpu.processor, has_own_runtime=True, runtime_release=release) for release in releases]
    found = assess(libraries, gpu)
    assert (found.problems, found.notes) == (problems, doubts)


@pytest.mark.parametrize(
    ("real", "pretended", "outcome"),
    [
        ("gfx1031", "gfx1030", None),
        ("gfx1103", "gfx1100", "may crash"),
        ("gfx802", "gfx803", "may crash"),
        ("gfx90a", "gfx1030", "crashes"),
        ("gfx90a", "gfx908", "crashes"),
        ("gfx803", "gfx701", "crashes"),
    ],
)
def test_an_override_to_other_instructions(real, pretended, outcome):
    reason = f"{OVERRIDE} passes {real} off as {pretended}, whose instructions differ"
    problem = Note("override", OVERRIDE, f"{reason}: its code loads, and crashes.", f"Unset {OVERRIDE}.")
    doubt = Note("override", OVERRIDE, f"{reason} in part, so some kernels may crash.")
    expected = ([problem] if outcome == "crashes" else [], [doubt] if outcome == "may crash" else [])
    assert tuple(map(list, advice("amd").trouble(here(pretended, "", real), {}))) == expected


@pytest.mark.parametrize(
    ("gpu", "environment", "seen", "real"),
    [
        (here("gfx90a:xnack-"), {OVERRIDE: "10.3.0"}, "gfx1030", "gfx90a:xnack-"),
        (here("gfx90a:xnack-"), {OVERRIDE: "9.0.8"}, "gfx908:xnack-", "gfx90a:xnack-"),
        (here("gfx1030", real="gfx1031"), {}, "gfx1031", None),
        (here("gfx90a:xnack-"), {"HSA_XNACK": "1"}, "gfx90a:xnack+", None),
        (here("gfx90a:sramecc+"), {"HSA_XNACK": "0"}, "gfx90a:sramecc+:xnack-", None),
        (here("gfx906"), {"HSA_XNACK": "1"}, "gfx906", None),
        (here("sm_80"), {OVERRIDE: "10.3.0"}, "sm_80", None),
    ],
)
def test_a_containers_variables(gpu, environment, seen, real):
    assert in_container(machine(gpu), environment).devices == (here(seen, real=real),)


def test_a_container_that_drops_the_gpu_or_steers_the_driver():
    (gpu,) = in_container(machine(here("gfx1030", real="gfx90a")), {OVERRIDE: "42.0.0"}).devices
    assert (gpu.target_id, gpu.real, [note.code for note in gpu.obstacles]) == (target("gfx90a"), None, ["override"])
    shells = machine("sm_80", driver=Runtime((12, 2), switches=frozenset({"CUDA_FORCE_PTX_JIT"})))
    assert in_container(shells, {"CUDA_DISABLE_PTX_JIT": "1"}).runtime("nvidia") == Runtime(
        (12, 2), switches=frozenset({"CUDA_DISABLE_PTX_JIT"})
    )
    assert in_container(shells, {"CUDA_FORCE_PTX_JIT": "1"}).runtime("nvidia") == Runtime(
        (12, 2), switches=frozenset({"CUDA_FORCE_PTX_JIT"})
    )


def image(cpu, *libraries, **environment):
    settings = SimpleNamespace(environment=environment, files=Disk(), cpu=cpu, all_cpus={"x86_64", "aarch64"})
    return Installation(libraries, settings)


@pytest.mark.parametrize(("cpu", "verdict"), [("x86_64", "runs"), ("aarch64", "fails"), (None, "fails")])
def test_a_machine_pulls_the_image_for_its_cpu(cpu, verdict):
    images = [image("x86_64", library("sm_80")), image("aarch64", library("sm_90"))]
    assert next(gpu_verdicts.of_machine(machine("sm_80", cpu=cpu), images)).word == verdict


def test_an_override_in_an_image_fails_the_machine():
    images = [image("x86_64", library("gfx1030 gfx90a"), HSA_OVERRIDE_GFX_VERSION="10.3.0")]
    (found,) = gpu_verdicts.of_machine(machine("gfx90a"), images)
    assert (found.device.target_id, found.word, found.fixes) == (target("gfx90a"), "fails", [f"Unset {OVERRIDE}."])


def test_a_gpu_with_no_code_for_its_vendor_has_no_problems():
    found = assess([library("sm_80")], Device(target("gfx950"), obstacles=("no access",)), "sm_80")
    assert (found.word, found.problems, found.needs) == ("unknown", [], ())


def test_notes_name_their_files():
    libraries = [library("gfx1100@6.4"), library("gfx1100@6.4", name="b.so"), library("sm_80", name="c.so")]
    caveat, unused = assess(libraries, "gfx1100").notes
    assert caveat.reason.startswith("in a.so, b.so: gfx1100 loads gfx1100, in a compressed format")
    reason = "by a rule of thumb, left out c.so: builds for another kind of machine, beside some for this kind."
    assert unused == Note("left-out", "lib/c.so", reason)


CUT = library(name="cut.so", vendor=None, unread="it is cut")
NO_CODE = "a.so: there is no code for gfx90a"


@pytest.mark.parametrize(
    ("old", "new", "strict", "reason"),
    [
        ([library("gfx90a")], [library("gfx942")], False, NO_CODE),
        ([library("gfx90a")], [library("gfx90a", "gfx90a", "gfx942")], True, None),
        ([library("gfx908")], [library("gfx942")], False, None),
        ([library("gfx90a")], [], False, "there is no code for its vendor"),
        ([library("gfx90a")], [CUT], False, "cut.so: it is cut"),
        ([library("gfx90a")], [library("gfx90a"), CUT], False, None),
        ([library("gfx90a")], [library("gfx90a"), CUT], True, "cut.so: it is cut"),
        ([library("gfx90a")], [library("gfx90a", name="b.so"), library("gfx942")], False, NO_CODE),
    ],
)
def test_what_was_lost_and_gained(old, new, strict, reason):
    before, after = [assess(old, "gfx90a")], [assess(new, "gfx90a")]
    expected = (("m", target("gfx90a"), reason),) if reason else ()
    assert changes.between(["old"], before, after, strict) == (("old",), expected, ())
    assert changes.between(["new"], after, before, strict) == (("new",), (), expected)


def test_a_gpu_is_lost_to_a_packages_runtime_release():
    old, new = (library("gfx940", has_own_runtime=True, runtime_release=release) for release in [(6, 3), (7, 1)])
    (lost,) = changes.between([], [assess([old], "gfx940")], [assess([new], "gfx940")], False).lost
    assert lost.reason == "HIP 7.1 does not list gfx940"


@pytest.mark.parametrize(
    ("subject", "gpu", "about", "codes"),
    [
        (library("gfx1100@6.4"), "gfx1100", {}, ["caveat"]),
        (library("gfx1100@6.4", "gfx1100@6.4", "gfx942"), "gfx1100", {}, ["caveat"]),
        (library("gfx1100@6.4"), "gfx1100", {"hip": "7.0"}, []),
        (library("gfx1100 gfx11-generic"), "gfx1100", {"hip": "6.4"}, ["ambiguous"]),
        (library("compute_80"), "sm_90", {}, []),
    ],
)
def test_notes(subject, gpu, about, codes):
    assert [note.code for note in assess([subject], gpu, **about).notes] == codes


def test_a_harmless_shortfall_is_a_note():
    (note,) = assess([library("gfx1100", kernel_data=(Files(Shortfall("slow", "harmless")),))], "gfx1100").notes
    assert note[:3] == ("caveat", "gfx1100", "in a.so: slow.")
