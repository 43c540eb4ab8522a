"""Slimmed ELF files, judged by ld.so, the linkers, binutils, patchelf, the vendors' readers and AMD's runtimes."""

import random
import re
import shutil

import pytest

import offloadarch
from helpers import bundled, compile_hip, cuobjdump, run, tool, write
from rig.machine import Gpu, Machine
from slim_files import MAIN, RUNTIME, TARGETS, held

BUILD_ID = r"Build ID: (\w+)"
LINKERS = {
    "GNU ld": [],
    "GNU ld with RELR": ["-Wl,-z,pack-relative-relocs"],
    "GNU ld without notes": ["-Wl,--build-id=none", "-Wl,-z,noseparate-code"],
    "gold": ["-fuse-ld=gold", "-Wl,--build-id"],
    "lld": ["-fuse-ld=lld", "-Wl,--build-id"],
    "lld with RELR": ["-fuse-ld=lld", "-Wl,-z,pack-relative-relocs"],
    "lld without notes": ["-fuse-ld=lld", "-Wl,--build-id=none"],
}


def link(output, *inputs):
    run(tool("clang-22"), *inputs, "-o", output)
    return output


def slimmed(path, runs_on="gfx1100"):
    result = offloadarch.slim(path, runs_on=runs_on, output=path.parent / "slim")
    copy = path.parent / "slim" / path.name
    assert not result.left and copy.stat().st_size == result.after < result.before
    return copy


def assert_runs(folder, *inputs, units=4):
    write(folder, {"main.c": MAIN, "runtime.c": RUNTIME})
    run(link(folder / "main", folder / "main.c", folder / "runtime.c", *inputs), status=81 + units)


def assert_read_quietly(path):
    for reader in (["readelf", "--all", "--wide"], [tool("llvm-readelf-22"), "--all"], [tool("llvm-objdump-22"), "-x"]):
        assert run(*reader, path).stderr == ""


def build_id_in_first_page(path):
    """A core dump holds only that page of a file, so there is no section table to find the note by."""
    page = bytearray(path.read_bytes()[:4096])
    page[0x28:0x30], page[0x3C:0x40] = bytes(8), bytes(4)
    path.with_suffix(".page").write_bytes(page)
    return re.findall(BUILD_ID, run("readelf", "--notes", path.with_suffix(".page")).stdout)


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.slow
def test_a_library_stays_an_ordinary_elf_file(units, tmp_path, linker):
    copy = slimmed(link(tmp_path / "libk.so", "-shared", *LINKERS[linker], *units))
    assert held(copy) == "gfx1100" and bundled(copy) == {"gfx1100"}
    assert copy.stat().st_size < (tmp_path / "libk.so").stat().st_size / 2
    assert_read_quietly(copy)
    assert build_id_in_first_page(copy) == re.findall(BUILD_ID, run("readelf", "-n", tmp_path / "libk.so").stdout)
    assert_runs(tmp_path, copy)
    for edit in (["strip"], [tool("llvm-strip-22")], [tool("patchelf"), "--set-rpath", "/long" * 100]):
        edited = shutil.copy(copy, tmp_path / "libedited.so")
        run(*edit, edited)
        assert_runs(tmp_path, edited)
        assert held(edited) == "gfx1100"


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-no-pie", "-fuse-ld=lld"]], ids=" ".join)
def test_a_program_still_starts(units, tmp_path, flags):
    assert_runs(tmp_path, *units, *flags)
    copy = slimmed(tmp_path / "main")
    run(copy, status=85)
    run("strip", copy)
    run(copy, status=85)


def test_objects_and_static_archives_still_link(units, tmp_path):
    run("ar", "rcs", tmp_path / "libk.a", *units[:2])
    archive = slimmed(tmp_path / "libk.a")
    compressed = slimmed(shutil.copy(units[2], tmp_path / "2.o"))
    assert_read_quietly(archive)
    for linker in ("bfd", "lld"):
        assert_runs(tmp_path, compressed, archive, f"-fuse-ld={linker}", units=3)
        assert held(tmp_path / "main") == "gfx1100"


@pytest.mark.slow
def test_a_library_for_aarch64(units, tmp_path):
    flags = ["--target=aarch64-linux-gnu", *(f"--offload-arch={target}" for target in TARGETS)]
    for number in range(2):
        compile_hip(tmp_path / f"{number}.o", *flags, text=units[number].with_suffix(".hip").read_text())
    run(tool("ld.lld-22"), "-shared", tmp_path / "0.o", tmp_path / "1.o", "-o", tmp_path / "libk.so")
    copy = slimmed(tmp_path / "libk.so")
    assert_read_quietly(copy)
    assert bundled(copy) == {"gfx1100"}
    loads = [line.split() for line in run("readelf", "-lW", copy).stdout.splitlines() if " LOAD " in line]
    assert all((int(offset, 16) - int(address, 16)) % 0x10000 == 0 for _, offset, address, *_ in loads)


@pytest.mark.slow
def test_amds_runtime_takes_the_same_code_before_and_after(hip, units, tmp_path, cases):
    dice = random.Random(hip.release)
    for case in range(cases // 4):
        gpu = ["gfx90a", "gfx1100", "gfx906"][case % 3]
        flags = [*LINKERS[dice.choice(list(LINKERS))], *dice.sample(units, len(units))]
        original = link(tmp_path / f"lib{case}.so", "-shared", *flags)
        copy = slimmed(original, f"{gpu};{dice.choice(['gfx1030', gpu])}")
        machine, mode = Machine((Gpu(gpu),)), {"HSA_XNACK": dice.choice("01")}
        before, after = (hip.run(machine, mode, [path]).checksums for path in (original, copy))
        assert before == after and len(set(before[0])) == 3


def test_nvidias_files_keep_what_the_driver_would_take(nvidia, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__device__ int table[9000] = {1};\n__global__ void k(int *p) { *p = table[*p]; }\nint main() { return 7; }"
    )
    codes = ["-gencode=arch=compute_75,code=[sm_75,compute_75]", "-gencode=arch=compute_80,code=sm_80"]
    run(tool("nvcc"), *codes, "-gencode=arch=compute_90,code=sm_90", "-Xcompiler=-fPIC", "-c", "k.cu", cwd=tmp_path)
    run("nvcc", "k.o", "-o", "program", cwd=tmp_path)
    run("nvcc", "-shared", "k.o", "-o", "libk.so", cwd=tmp_path)
    shutil.copy(nvidia / "k.fatbin", tmp_path)
    for name in ("k.o", "libk.so", "k.fatbin", "program"):
        offloadarch.slim(tmp_path / name, runs_on="a10", output=tmp_path / "slim")
        listing = run(cuobjdump(), "--list-elf", tmp_path / "slim" / name)
        assert "sm_80" in listing.stdout and "sm_90" not in listing.stdout and listing.stderr == ""
        assert offloadarch.inspect(tmp_path / "slim" / name, runs_on="a10")
    run(tmp_path / "slim/program", status=7)
    assert held(slimmed(shutil.copy(tmp_path / "k.o", tmp_path / "later.o"), "b200")) == "compute_75"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=["whole", "rdc"])
def test_an_emptied_unit_is_not_taken_for_the_empty_one_of_nvccs_link(tmp_path, flags):
    source = "__device__ int table[9000] = {1};\n__global__ void k(int *p) { *p = table[*p]; }"
    write(tmp_path, {"a.cu": source + "int main() {}", "b.cu": source.replace("k(", "j(").replace("table", "more")})
    run(tool("nvcc"), "-arch=compute_80", "-code=sm_80", "--no-compress", "-c", "b.cu", cwd=tmp_path)
    run("nvcc", "-arch=compute_80", *flags, "a.cu", "b.o", "-o", "program", cwd=tmp_path)
    assert offloadarch.inspect(tmp_path / "program", runs_on="a100")
    assert offloadarch.slim(tmp_path / "program", runs_on="h100", in_place=True).saved > 0
    assert not offloadarch.inspect(tmp_path / "program", runs_on="a100")


def test_a_bundle_that_host_code_uses_directly_stays(units, tmp_path):
    """Its address or size may matter to that code."""
    section = tmp_path / "bundle"
    run(tool("llvm-objcopy-22"), f"--dump-section=.hip_fatbin={section}", units[0], tmp_path / "unused")
    source = f'.section .hip_fatbin,"a"\n.p2align 12\n.globl own\nown: .incbin "{section}"\n'
    run("clang-22", "-x", "assembler", "-c", "-", "-o", tmp_path / "own.o", input=source)
    original = link(tmp_path / "libk.so", "-shared", tmp_path / "own.o", *units)
    result = offloadarch.slim(original, runs_on="gfx1100", output=tmp_path / "slim")
    (left,) = result.left
    assert "without going through the runtime" in left.reason and left.bytes > 80_000 and result.saved > 0
    assert section.read_bytes() in (tmp_path / "slim/libk.so").read_bytes()


def test_a_file_with_something_appended_is_left_whole(library, tmp_path):
    (tmp_path / "libk.so").write_bytes(library.read_bytes() + b"a signature")
    result = offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert result.saved == 0 and "signature" in result.left[0].reason
