"""The commands that ask whether files will run must agree, as they all ask one judge."""

import json
import random
import shutil

import pytest
from doctor_files import elf, tensile_files, write_bytes

import offloadarch
from helpers import compile_hip, run, tool
from offloadarch.commands.run import verification
from offloadarch.commands.run.causes import Finished
from offloadarch.commands.verify.command import VerifyRequest, verify
from offloadarch.formats.io.decompression import zstd

LISTS = ["gfx942", "gfx942,gfx1100", "gfx11-generic,gfx90a:xnack+", "gfx11-generic,gfx90a,gfx942"]
GPUS = ["gfx942", "gfx1100", "gfx1103", "gfx90a", "gfx90a:xnack+"]


def saved_machine(folder, gpu, **releases):
    (folder / "machine.json").write_text(json.dumps({"schema": 1, "devices": [{"target_id": gpu}], **releases}))
    return f"@{folder}/machine.json"


def run_verify_passes(path, gpu):
    build = Finished(["true"], 0, [offloadarch.TargetId.parse(gpu)], gpu)
    try:
        verification.verify([str(path)], build, show=lambda _: None)
    except offloadarch.OffloadArchError:
        return False
    return True


def answers(path, runs_on):
    """Whether `inspect` passes, and whether `doctor` finds that all of everything loads."""
    (report,) = offloadarch.doctor(path, runs_on=runs_on).gpus
    is_whole = report.verdict == "runs" and not any(each.units_without for each in report.libraries)
    return bool(offloadarch.inspect(path, runs_on=runs_on)), is_whole


def random_folder(folder, dice, library):
    for name in dice.sample(["liba.so", "libb.so", "libk_gfx942.so", "librocblas.so.4"], dice.randint(1, 2)):
        library(folder / name, *sorted(dice.sample(LISTS, dice.choice([1, 1, 2]))))
    if dice.random() < 0.4:
        data = tensile_files("rocblas/library", "gfx942") | tensile_files("rocblas/library", "gfx1100")
        lost = dice.choice([None, None, *data])
        write_bytes(folder, {name: content for name, content in data.items() if name != lost})
    return folder


def test_on_random_files_and_machines(library, tmp_path):
    dice, seen = random.Random(0), set()
    for number in range(50):
        folder, gpu = random_folder(tmp_path / str(number), dice, library), dice.choice(GPUS)
        loads, by_doctor = answers(folder, gpu)
        by_verify = verify(VerifyRequest((str(folder),), None, gpu)).error is None
        assert by_doctor == by_verify == run_verify_passes(folder, gpu) == loads, number
        with_old_hip, by_doctor = answers(folder, saved_machine(tmp_path, gpu, hip="6.3"))
        assert by_doctor == with_old_hip <= loads, number
        if loads:
            offloadarch.slim(folder, runs_on=gpu, in_place=True)
            assert answers(folder, gpu) == (True, True), number
        seen.add((loads, with_old_hip))
    assert seen == {(True, True), (True, False), (False, False)}


def test_an_index_that_names_missing_code(library, tmp_path):
    path = library(tmp_path / "librocblas.so.4", "gfx942")
    write_bytes(tmp_path, tensile_files("rocblas/library", "gfx942"))
    assert answers(path, "gfx942") == (True, True) and run_verify_passes(path, "gfx942")
    (tmp_path / "rocblas/library/TensileLibrary_Type_SS_gfx942.co").unlink()
    assert answers(path, "gfx942") == (False, False) and not run_verify_passes(path, "gfx942")
    assert "1 of the 3 code objects" in offloadarch.inspect(path, runs_on="gfx942").problems[0]


def test_a_saved_machines_runtime(library, nvidia, tmp_path):
    generic = library(tmp_path / "lib/a.so", "gfx11-generic")
    for path, gpu, key, old, new in (
        (generic, "gfx1100", "hip", "6.3", "6.4"),
        (library(tmp_path / "b.so", "gfx950"), "gfx950", "hip", "6.3", "7.0"),
        (nvidia / "k.ptx", "sm_90", "cuda_driver", "12.2", "13.0"),
        (nvidia / "lib.so", "sm_80", "cuda_driver", "12.8", "13.0"),
    ):
        assert not offloadarch.doctor(path, runs_on=saved_machine(tmp_path, gpu, **{key: old}))
        assert not offloadarch.inspect(path, runs_on=saved_machine(tmp_path, gpu, **{key: old}))
        assert offloadarch.doctor(path, runs_on=saved_machine(tmp_path, gpu, **{key: new}))
        assert offloadarch.inspect(path, runs_on=saved_machine(tmp_path, gpu, **{key: new}))


def test_a_runtime_that_is_shipped_comes_first_for_both(library, tmp_path):
    write_bytes(tmp_path, {"libamdhip64.so.7.1.70100": elf(soname="libamdhip64.so.7")})
    (tmp_path / "libamdhip64.so.7").symlink_to("libamdhip64.so.7.1.70100")
    run(tool("gcc"), "-shared", "-x", "c", "-", "-Wl,-soname,libamdhip64.so.7", "-o", tmp_path / "stub", input="")
    path = library(tmp_path / "a.so", "gfx11-generic", flags=["-Wl,--no-as-needed,-rpath,$ORIGIN", tmp_path / "stub"])
    for named in (path, tmp_path):
        assert answers(named, saved_machine(tmp_path, "gfx1100", hip="6.3")) == (True, True)


@pytest.mark.parametrize("flags", [[], pytest.param(["-rdc=true"], marks=pytest.mark.slow)], ids=["whole", "rdc"])
def test_a_program_with_only_ptx(nvidia, tmp_path, flags):
    """nvcc's link adds a fatbin with no entries. Both programs ran on an H200."""
    run(tool("nvcc"), "-arch=compute_80", *flags, nvidia / "k.cu", "-o", tmp_path / "m")
    assert (answers(tmp_path / "m", "h200"), answers(tmp_path / "m", "t4")) == ((True, True), (False, False))
    assert offloadarch.inspect(tmp_path / "m", expect="compute_80")


def test_cubins_and_ptx_are_alternatives(nvidia, tmp_path):
    """As Cycles ships its kernels."""
    (tmp_path / "lib").mkdir()
    for name in ("sm_86.cubin", "sm_120.cubin", "compute_75.ptx"):
        target, kind = name.split(".")
        run(tool("nvcc"), f"-{kind}", f"-arch={target}", nvidia / "k.cu", "-o", tmp_path / "k")
        (tmp_path / f"lib/k_{name}.zst").write_bytes(zstd().compress((tmp_path / "k").read_bytes()))
    assert offloadarch.inspect(tmp_path / "lib", expect="sm_86;sm_120;compute_75")
    for paths in (tmp_path / "lib", sorted((tmp_path / "lib").iterdir())):
        assert (answers(paths, "h100"), answers(paths, "v100")) == ((True, True), (False, False))


def test_a_specialised_cubin_is_an_alternative_too(nvidia, tmp_path):
    for target in ("sm_80", "sm_90a"):
        run(tool("nvcc"), "-cubin", f"-arch={target}", nvidia / "k.cu", "-o", tmp_path / f"k_{target}.cubin")
    assert [answers(tmp_path, gpu) for gpu in ("a100", "h100", "b200")] == [(True, True), (True, True), (False, False)]


def test_a_library_that_had_no_device_link(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *p) { *p = 1; }")
    run(tool("nvcc"), "-dc", "-arch=sm_90", "-Xcompiler=-fPIC", "k.cu", cwd=tmp_path)
    run(tool("gcc"), "-shared", "k.o", "-o", "libk.so", cwd=tmp_path)
    assert answers(tmp_path / "k.o", "h100") == (True, True)
    assert answers(tmp_path / "libk.so", "h100") == (False, False)
    assert "no device link" in offloadarch.inspect(tmp_path / "libk.so", runs_on="h100").problems[0]
    verdicts = {gpu: offloadarch.doctor(tmp_path / "libk.so", runs_on=gpu).gpus[0].libraries for gpu in ("h100", "t4")}
    assert [each[0].verdict for each in verdicts.values()] == ["unknown", "fails"]


@pytest.mark.slow
def test_ordinary_code_does_not_hide_a_missing_device_link(tmp_path):
    for name, mode in (("plain", "-c"), ("relocatable", "-dc")):
        (tmp_path / f"{name}.cu").write_text(f"__global__ void {name}(int *p) {{ *p = 1; }}")
        run(tool("nvcc"), mode, "-arch=sm_90", "-Xcompiler=-fPIC", f"{name}.cu", cwd=tmp_path)
    run(tool("gcc"), "-shared", "plain.o", "relocatable.o", "-o", "libbad.so", cwd=tmp_path)
    run(tool("nvcc"), "-shared", "-arch=sm_90", "plain.o", "relocatable.o", "-o", "libgood.so", cwd=tmp_path)
    assert answers(tmp_path / "libbad.so", "h100") == (False, False)
    assert answers(tmp_path / "libgood.so", "h100") == (True, True)


def test_code_that_no_reader_understands(tmp_path):
    compile_hip(tmp_path / "k.co", "--offload-arch=gfx942", "--cuda-device-only", "--no-gpu-bundle-output")
    shutil.copy(tmp_path / "k.co", tmp_path / "other")
    targets = "--targets=hipv4-amdgcn-amd-amdhsa--gfx942,openmp-spir64-unknown-unknown,host-x86_64-unknown-linux-gnu"
    inputs = ["--input=k.co", "--input=other", "--input=/dev/null"]
    run(tool("clang-offload-bundler-19"), "--type=bc", targets, *inputs, "--output=both", cwd=tmp_path)
    assert "spir64" in offloadarch.inspect(tmp_path / "both", expect="gfx942").problems[0]
    assert offloadarch.doctor(tmp_path / "both", runs_on="gfx942").gpus[0].verdict == "unknown"
    assert not run_verify_passes(tmp_path / "both", "gfx942")
