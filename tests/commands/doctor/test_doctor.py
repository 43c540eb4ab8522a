"""`doctor` on real files: what it finds, and why each library is there."""

import json
import os
import shutil
import sys

import pytest
from doctor_files import elf, installed, needing, verdicts, write_bytes

import offloadarch
from helpers import DRIVER, cli, gpu, run, tool, topology, write
from rig.machine import Gpu, Machine


def test_the_active_environment_and_an_integrated_gpu(doctor, library, work):
    site = work / "venv/lib/python3.12/site-packages"
    installed(site, "torch", library(site / "torch/lib/libtorch_hip.so", "gfx1030,gfx1100"))
    root = topology(work / "root", gpu(100306, location_id=0x300), gpu(110000, location_id=0x400))
    library(root / "opt/rocm/lib/librocrand.so", "gfx1036,gfx1100")
    environment = {"VIRTUAL_ENV": work / "venv", "OFFLOADARCH_SYSROOT": root}
    lines = doctor(status=1, **environment).out.splitlines()
    assert lines[2:6] == [
        "gfx1036 (integrated): fails 1, runs 1",
        "  fails    libtorch_hip.so (torch 1.0): there is no code for gfx1036 or gfx10-3-generic",
        "           it holds gfx1030 gfx1100",
        "  runs     librocrand.so: it loads gfx1036",
    ]
    assert lines[6].endswith(": HIP_VISIBLE_DEVICES=1") and "OFFLOAD_ARCH=gfx1036" in lines[7]
    doctor(**environment, HIP_VISIBLE_DEVICES=1)
    document = json.loads(doctor("--format=json", status=1, **environment).out)
    assert [(report["gpu"], report["verdict"]) for report in document["gpus"]] == [
        ("gfx1036", "fails"),
        ("gfx1100", "runs"),
    ]


@pytest.mark.parametrize(
    ("version", "targets", "variables", "fix"),
    [
        (110000, "gfx1100", {"HSA_OVERRIDE_GFX_VERSION": "11.0.2"}, "fix: Unset HSA_OVERRIDE_GFX_VERSION."),
        (110000, "gfx1030", {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, "its code loads, and crashes"),
        (90402, "gfx942:xnack-", {"HSA_XNACK": 1}, "Set HSA_XNACK=0"),
    ],
)
def test_this_machines_variables(doctor, library, tmp_path, version, targets, variables, fix):
    sysroot = topology(tmp_path, gpu(version))
    text = doctor(library(tmp_path / "a.so", targets), status=1, OFFLOADARCH_SYSROOT=sysroot, **variables).out
    assert fix in text and "rebuild" not in text


def test_the_device_file(library, tmp_path, monkeypatch):
    path = library(tmp_path / "a.so", "gfx1100")
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(topology(tmp_path, gpu(110000))))
    (tmp_path / "dev").mkdir()
    assert "no /dev/kfd" in offloadarch.doctor(path).gpus[0].problems[0]
    (tmp_path / "dev/kfd").touch()
    assert offloadarch.doctor(path)
    (tmp_path / "dev/kfd").chmod(0)
    without_root = [tool("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    assert (
        "no permission on /dev/kfd"
        in run(*without_root, sys.executable, "-m", "offloadarch", "doctor", path, status=1).stdout
    )


def test_a_program_and_what_it_needs(library, work):
    library(work / "lib/libdeep.so", "gfx942")
    library(work / "lib/libgone.so", "gfx942")
    flags = [f"-L{work}/lib", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib"]
    library(work / "lib/libnear.so", "gfx1100", flags=[*flags, "-ldeep", "-lgone"])
    program = library(work / "bin/program", "gfx1100", flags=[*flags, "-lnear"])
    (work / "lib/libgone.so").unlink()
    expected = {"libdeep.so": "fails", "libgone.so": "unknown", "libnear.so": "runs", "program": "runs"}
    assert verdicts(program, "gfx1100") == expected


def test_the_library_path_decides_which_build_is_judged(library, tmp_path, monkeypatch):
    library(tmp_path / "own/liba.so", "gfx942")
    library(tmp_path / "other/liba.so", "gfx1100")
    write_bytes(tmp_path, {"program": elf(["liba.so"], runpath="$ORIGIN/own", is_program=True)})
    assert verdicts(tmp_path / "program", "gfx942") == {"liba.so": "runs"}
    monkeypatch.chdir(tmp_path / "other")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/none:")
    assert verdicts(tmp_path / "program", "gfx942") == {"liba.so": "fails"}


def test_a_program_in_a_folder_brings_what_it_needs_from_outside(library, tmp_path):
    library(tmp_path / "lib/liba.so", "gfx942")
    program = elf(["liba.so", "libgone.so", "librocgone.so", "libcuda.so.1"], rpath="$ORIGIN/../lib", is_program=True)
    write_bytes(tmp_path, {"bin/program": program})
    assert verdicts(tmp_path / "bin", "gfx1100") == {"liba.so": "fails", "librocgone.so": "unknown"}


def test_the_conda_environment_is_searched_without_its_cache(library, tmp_path, monkeypatch):
    path = library(tmp_path / "lib/liba.so", "gfx942")
    library(tmp_path / "pkgs/old/libb.so", "gfx942")
    write(tmp_path, {"conda-meta/my-lib-1.2-h0_1.json": '{"files": ["lib/liba.so"]}', "conda-meta/history": ""})
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    (finding,) = offloadarch.doctor(runs_on="gfx942").gpus[0].libraries
    assert (finding.file, finding.package, finding.role) == (str(path), "my-lib 1.2", "found")


def test_rocm_is_searched_only_for_a_machine_with_an_amd_gpu(library, nvidia, tmp_path, monkeypatch):
    library(tmp_path / "root/opt/rocm/lib/librocrand.so", "gfx942")
    (tmp_path / "venv").mkdir()
    shutil.copy(nvidia / "lib.so", tmp_path / "venv")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(tmp_path / "root"))
    reports = offloadarch.doctor(runs_on="a100;mi300x").gpus
    assert [(each.machine, each.verdict, len(each.libraries)) for each in reports] == [
        ("mi300x", "fails", 2),
        ("a100", "runs", 1),
    ]


def test_files_are_taken_by_their_content(library, tmp_path):
    names = ["pw.x", "a.out", "app-1.2", "notes.txt"]
    for name in names:
        library(tmp_path / name, "gfx942")
    write(tmp_path, {"libc.so": "GROUP ( libc.so.6 )", "k.inc": "// kernel\n.version 8.0\n.target sm_80\n"})
    assert verdicts(tmp_path, "gfx1100") == dict.fromkeys(names, "fails")
    assert verdicts(tmp_path, "sm_80") == {tmp_path.name: "runs"}


def test_objects_count_only_where_there_is_nothing_else(library, nvidia, tmp_path):
    shutil.copy(nvidia / "lib.a", tmp_path)
    assert verdicts(tmp_path, "a100") == {"lib.a": "runs"}
    library(tmp_path / "a.so", "gfx942")
    found = offloadarch.doctor(tmp_path, runs_on="gfx942")
    assert found and "1 file that only a linker reads" in found.notes[0]


def test_a_library_that_is_needed_or_named_is_never_excused(library, tmp_path):
    first = library(tmp_path / "libx_rocm6.so", "gfx942")
    second = library(tmp_path / "libx_rocm7.so", "gfx1100")
    assert verdicts(tmp_path, "gfx1100")[first.name] == "unknown"
    assert verdicts([first, second], "gfx1100")[first.name] == "fails"
    program = library(tmp_path / "program", "gfx1100", flags=needing(tmp_path, "x_rocm6", "x_rocm7"))
    assert verdicts(tmp_path, "gfx1100")[first.name] == verdicts(program, "gfx1100")[first.name] == "fails"
    library(tmp_path / "venv-rocm6/liba.so", "gfx942")
    library(tmp_path / "venv-rocm7/liba.so", "gfx1100")
    assert not offloadarch.doctor([tmp_path / "venv-rocm6", tmp_path / "venv-rocm7"], runs_on="gfx1100")


@pytest.mark.parametrize(
    ("torch", "variables", "expected"),
    [
        (None, {}, {"libbitsandbytes_rocm64.so": "unknown", "libbitsandbytes_rocm72.so": "runs"}),
        ("hip: Optional[str] = '6.4.43482'", {}, {"libbitsandbytes_rocm64.so": "fails"}),
        ("cuda = None\nhip = '7.0.1'", {}, {"libbitsandbytes_rocm72.so": "runs"}),
        ("hip = '7.14.1'", {}, {"libbitsandbytes_rocm72.so": "runs"}),
        ("hip = '6.4.1'", {"BNB_ROCM_VERSION": "72"}, {"libbitsandbytes_rocm72.so": "runs"}),
        ("cuda = '13.0'", {}, {"libbitsandbytes_cuda130.so": "fails"}),
    ],
)
def test_torch_chooses_the_variant(library, nvidia, tmp_path, monkeypatch, torch, variables, expected):
    old = library(tmp_path / "bnb/libbitsandbytes_rocm64.so", "gfx942")
    new = library(tmp_path / "bnb/libbitsandbytes_rocm72.so", "gfx942,gfx950")
    cuda = tmp_path / shutil.copy(nvidia / "lib.so", tmp_path / "bnb/libbitsandbytes_cuda130.so")
    installed(tmp_path, "bnb", old, new, cuda)
    write(tmp_path, {"torch/version.py": torch} if torch else {})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert verdicts(tmp_path, "mi355x") == expected


def test_a_build_for_a_vendor_that_is_not_known(library, tmp_path):
    for name in ("libx_rocm6.so", "libx_rocm7.so"):
        library(tmp_path / name, "gfx942")
    run(tool("gcc"), "-shared", "-x", "c", "-", "-o", tmp_path / "plain", input="")
    section = f"--add-section=__CLANG_OFFLOAD_BUNDLE__sycl-spir64={tmp_path}/plain"
    run(tool("objcopy"), section, tmp_path / "plain", tmp_path / "libx_xpu.so")
    found = offloadarch.doctor(tmp_path, runs_on="gfx942", strict=True)
    assert found and "left out libx_xpu.so" in found.notes[0]
    (tmp_path / "libx_xpu.so").rename(tmp_path / "liby.so")
    assert verdicts(tmp_path, "gfx942")["liby.so"] == "unknown"


def test_a_packages_own_hip_comes_before_the_machines(library, tmp_path):
    generic = library(tmp_path / "one/liba.so", "gfx11-generic")
    assert not offloadarch.doctor(generic.parent, runs_on="gfx1100", rocm="6.3")
    (tmp_path / "one/libamdhip64.so.7.1.70100").write_bytes(elf())
    assert offloadarch.doctor(generic.parent, runs_on="gfx1100", rocm="6.3")
    library(tmp_path / "two/libb.so", "gfx11-generic")
    (tmp_path / "two/libamdhip64.so.6.3.60303").write_bytes(elf())
    assert verdicts(tmp_path, "gfx1100") == {"liba.so": "runs", "libb.so": "fails"}
    (tmp_path / "two/libamdhip64.so.6").symlink_to("libamdhip64.so.6.3.60303")
    (tmp_path / "two/program").write_bytes(elf(["libb.so", "libamdhip64.so.6"], rpath="$ORIGIN", is_program=True))
    (finding,) = offloadarch.doctor(tmp_path / "two/program", runs_on="gfx1100", rocm="7.1").gpus[0].libraries
    assert (finding.verdict, finding.cause, finding.needs) == ("fails", "driver", "6.4")


def test_the_units_for_other_gpus_are_named(library, tmp_path):
    path = library(tmp_path / "a.so", "gfx942,gfx1100", "gfx942,gfx1100", "gfx942")
    assert offloadarch.doctor(path, runs_on="gfx1100").gpus[0].libraries[0].reason.endswith(", such as k676678393432")


def test_what_cannot_be_read_is_unknown(doctor, library, tmp_path):
    (tmp_path / "cut.so").write_bytes(library(tmp_path / "a.so", "gfx942").read_bytes()[:5000])
    assert verdicts(tmp_path, "mi300x") == {"a.so": "runs", "cut.so": "unknown"}
    assert "unknown  cut.so" in doctor(tmp_path, "--runs-on=mi300x").out
    doctor(tmp_path, "--runs-on=mi300x", "--strict", status=1)
    assert "truncated" in doctor(tmp_path / "cut.so", "--runs-on=mi300x", status=2).err
    assert "No such file" in doctor(tmp_path / "absent", "--runs-on=mi300x", status=2).err
    assert "--runs-on" in doctor(tmp_path, status=1).err


@pytest.mark.parametrize(
    ("start", "command"),
    [
        (b"hsqs", "unsquashfs"),
        (b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC", "apptainer"),
        (b"\xed\xab\xee\xdb", "rpm2cpio"),
        (elf()[:8] + b"AI\2" + elf()[11:], "--appimage-extract"),
    ],
    ids=["squashfs", "SIF", "rpm", "AppImage"],
)
def test_a_format_that_is_not_read(doctor, tmp_path, start, command):
    (tmp_path / "thing").write_bytes(start + bytes(600))
    assert command in doctor(tmp_path / "thing", "--runs-on=a100", status=2).err
    assert command in doctor(tmp_path, "--runs-on=a100").out.partition("unknown  thing")[2]


def test_many_failures_fit_a_screen(doctor, library, tmp_path):
    content = library(tmp_path / "a", "gfx942").read_bytes()
    for number in range(40):
        (tmp_path / f"{number}.so").write_bytes(content)
        installed(tmp_path, f"p{number}", tmp_path / f"{number}.so")
    assert len(doctor(tmp_path, "--runs-on=gfx1100", status=1).out.splitlines()) < 24
    assert doctor(tmp_path, "--runs-on=gfx1100", "--all", status=1).out.count(f"fails    {tmp_path}") == 41


def test_nvidias_driver(nvidia, tmp_path):
    run(tool("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1", input=DRIVER)
    here = {"LD_LIBRARY_PATH": tmp_path, "OFFLOADARCH_SYSROOT": ""}
    assert "the driver compiles its PTX (compute_80) at load" in cli("doctor", nvidia / "lib.so", env=here).stdout
    for variables, words in (
        ({"VERSION": 12080}, ["needs a driver for CUDA 13.0", "Update the NVIDIA", "it needs CUDA 13, and the driver"]),
        ({"CUDA_DISABLE_PTX_JIT": 1}, ["Unset CUDA_DISABLE_PTX_JIT", "sm_90 (GPU 0): runs 1"]),
    ):
        text = cli("doctor", nvidia / "lib.so", env=here | variables, status=1).stdout
        assert all(word in text for word in words)
        cli("inspect", nvidia / "lib.so", "--runs-on=native", env=here | variables, status=1)
    assert "CUDA_VISIBLE_DEVICES=GPU-00000000-" in cli("doctor", nvidia / "k.ptx", env=here, status=1).stdout


@pytest.mark.parametrize("processor", [pytest.param("gfx906", marks=pytest.mark.slow), "gfx1100"])
def test_against_amds_runtime(hip, code_objects, tmp_path, monkeypatch, processor):
    lists = [["gfx9-generic", "gfx11-generic"], ["gfx906:xnack+", "gfx1101"], ["gfx906:xnack-", "gfx1100"]]
    files = [code_objects.bundle(targets, 6, compression) for targets in lists for compression in (None, 3)]
    machine = Machine((Gpu(processor),))
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(hip.sysroot(machine, tmp_path)))
    theirs = [flags is not None for (flags,) in hip.run(machine, files=files).loads]
    assert [bool(offloadarch.doctor(file)) for file in files] == theirs and any(theirs) and not all(theirs)
