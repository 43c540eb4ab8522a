"""Folders, tarballs, conda packages, Windows files, kpack, and damage to each."""

import gzip
import io
import random
import resource
import shutil
import struct
import sys
import tarfile
import zipfile

import msgpack
import pytest

import offloadarch
from helpers import cli, compile_hip, kpack_archive, kpack_library, run, tool
from offloadarch.formats import file_reader
from offloadarch.formats.io import decompression, streams


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("tree")
    (top / "lib").mkdir()
    for name, target in (("a", "gfx942,gfx1100"), ("b", "gfx942")):
        compile_hip(top / f"{name}.o", f"--offload-arch={target}")
        run(tool("clang-22"), "-shared", f"{name}.o", "-o", f"lib/lib{name}.so.1", cwd=top)
    (top / "lib/liba.so").symlink_to("liba.so.1")
    (top / "lib/again").symlink_to(".")
    (top / "lib/libc.so").write_text("/* GNU ld script */ GROUP ( libc.so.6 )")
    (top / "lib/README").write_text("MZ-80 notes\n" * 20)
    return top


def tar_of(folder, compression=""):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        archive.add(folder, "lib")
    return data.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, body in members.items():
            archive.writestr(name, body)
    return data.getvalue()


@pytest.fixture(scope="module")
def packages(tree):
    libraries = {f"lib/{path.name}": path.read_bytes() for path in (tree / "lib").iterdir() if path.is_file()}
    conda = {"metadata.json": "{}", "pkg-a-1-0.tar.zst": decompression.zstd().compress(tar_of(tree / "lib"))}
    files = {
        **{f"a.tar.{kind}".rstrip("."): tar_of(tree / "lib", kind) for kind in ("", "gz", "bz2", "xz")},
        "a.conda": zip_of(conda, zipfile.ZIP_STORED),
        "a.whl": zip_of(libraries),
        "nested.zip": zip_of({"in/a.tgz": tar_of(tree / "lib", "gz")}),
    }
    for name, data in files.items():
        (tree / name).write_bytes(data)
    return [tree / name for name in files]


def test_every_container_reads_each_library_once(tree, packages, monkeypatch):
    monkeypatch.setattr(streams, "_KEPT_BYTES", 1000)
    for path in (tree / "lib", *packages):
        found = offloadarch.inspect(path, runs_on="mi300x;gfx1100")
        assert [(fit.units, fit.units_without) for fit in found.runs_on] == [(2, 0), (2, 1)], path
        assert found.is_complete and "/lib/libb.so.1#1" in " ".join(unit.place for unit in found.units)


def test_a_tarball_is_inflated_a_fixed_number_of_times(tree, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_KEPT_BYTES", 3000)
    monkeypatch.setattr(streams, "_MAX_STARTS", 5)
    for number in range(40):
        shutil.copy(tree / "lib/liba.so.1", tmp_path / f"lib{number}.so")
    (tree / "many.tgz").write_bytes(tar_of(tmp_path, "gz"))
    assert len(offloadarch.inspect(tree / "many.tgz").units) == 40


def test_one_bad_member_hides_no_other(tree, tmp_path):
    members = {"cut.so": (tree / "b.o").read_bytes()[:5000], "good.so": (tree / "a.o").read_bytes()}
    (tmp_path / "a.whl").write_bytes(zip_of(members))
    done = cli("inspect", tmp_path / "a.whl", status=2)
    assert done.stdout.split() == ["gfx942", "gfx1100"] and "a.whl/cut.so: it is truncated" in done.stderr
    assert not offloadarch.inspect(tmp_path / "a.whl", runs_on="mi300x")


def test_damage_never_turns_a_no_into_a_yes(tree, tmp_path):
    a, b = ((tree / name).read_bytes() for name in ("a.o", "b.o"))
    for name, data in (("a.o", a), ("b.o", b)):
        (tmp_path / name).write_bytes(data)
    damaged = {}
    for form in ("gnu", "bsd"):
        run(tool("llvm-ar-22"), f"--format={form}", "rcs", f"{form}.a", "a.o", "b.o", cwd=tmp_path)
        data = (tmp_path / f"{form}.a").read_bytes()
        at = data.index(b)
        damaged[f"cut-{form}.a"] = data[: data.rindex(b"`\n", 0, at) - 58]
        damaged[f"magic-{form}.a"] = data[:at] + bytes(16) + data[at + 16 :]
    wheel = zip_of({"a.so": a, "b.so": b})
    first, last, end = wheel.index(b"PK\1\2"), wheel.rindex(b"PK\1\2"), wheel.rindex(b"PK\5\6")
    damaged["short.whl"] = wheel[:last] + wheel[end : end + 8] + struct.pack("<HHII2x", 1, 1, last - first, first)
    damaged["magic.whl"] = zip_of({"a.so": a, "plugin": b"\0" + b[1:]})
    tar = tar_of(tree / "lib")
    damaged["cut.tar"] = tar[: tar.index(b"lib/libb")]
    run("llvm-ar-22", "rcsT", "thin.a", "a.o", "b.o", cwd=tmp_path)
    damaged["b.o"] = b""
    for name, data in damaged.items():
        (tmp_path / name).write_bytes(data)
    for name in (*damaged, "thin.a"):
        cli("inspect", tmp_path / name, "--runs-on=gfx1100", status=2)


def test_limits(tree, tmp_path):
    data = (tree / "a.o").read_bytes()
    for _ in range(8):
        data = zip_of({"in.zip": data})
    (tmp_path / "deep.zip").write_bytes(data)
    assert "nest deeper than the limit" in cli("inspect", tmp_path / "deep.zip", status=2).stderr
    (member := tarfile.TarInfo("huge")).size = 1 << 40
    (tmp_path / "huge.tar").write_bytes(member.tobuf(tarfile.GNU_FORMAT))
    assert "limit of 64 GiB" in cli("inspect", tmp_path / "huge.tar", status=2).stderr


@pytest.fixture(scope="module")
def windows(tmp_path_factory, nvidia):
    folder = tmp_path_factory.mktemp("windows")
    target = "--target=x86_64-pc-windows-msvc"
    for name, flags in (("hip", []), ("rdc", ["-fgpu-rdc"])):
        compile_hip(folder / f"{name}.obj", target, "--offload-arch=gfx1100,gfx1201", "-fno-PIC", *flags)
    embed = f'.section .nv_fatbin,"dr"\n.incbin "{nvidia}/k.fatbin"\n'
    run("clang-22", target, "-x", "assembler", "-c", "-", "-o", folder / "cuda.obj", input=embed)
    for name in ("hip", "cuda"):
        run(tool("lld-link-22"), "/dll", "/noentry", "/force", "/opt:noref", f"{name}.obj", cwd=folder)
    run(tool("llvm-ar-22"), "--format=coff", "rcs", "hip.lib", "hip.obj", cwd=folder)
    return folder


def test_windows(windows, nvidia):
    for name in ("hip.obj", "rdc.obj", "hip.dll", "hip.lib"):
        assert offloadarch.inspect(windows / name, expect="gfx1100;gfx1201", runs_on="rx9070"), name
    for name in ("cuda.obj", "cuda.dll"):
        assert offloadarch.inspect(windows / name).targets == offloadarch.inspect(nvidia / "k.fatbin").targets


def test_kpack(tree, tmp_path):
    library = kpack_library(tree / "lib/liba.so.1", tmp_path / "top/lib/liba.so")
    assert "none is installed" in cli("inspect", library, status=2).stderr
    assert "blas_gfx942.kpack" in cli("inspect", library, "--runs-on=mi300x", status=1).stderr
    for target in ("gfx942", "gfx11-generic"):
        kpack_archive(tmp_path / "top", target)
    (tmp_path / "top.tar").write_bytes(tar_of(tmp_path / "top"))
    for path in (library, tmp_path / "top", tmp_path / "top.tar"):
        assert len(offloadarch.inspect(path, expect="gfx942;gfx11-generic", runs_on="mi300x;780m").units) == 2
        assert "gfx90a is not installed" in offloadarch.inspect(path, runs_on="mi210").problems[0]
    assert offloadarch.inspect(tmp_path / "top/.kpack/blas_gfx942.kpack", expect="gfx942")
    (tmp_path / "top/.kpack/blas_gfx942.kpack").write_bytes(struct.pack("<4sIQ", b"KPAK", 1, 16) + msgpack.packb([]))
    cli("inspect", library, "--runs-on=780m", status=2)


@pytest.mark.slow
def test_a_relocatable_openmp_link(built, tmp_path):
    rename = "--rename-section=.llvm.offloading=.llvm.offloading.relocatable"
    run(tool("llvm-objcopy-22"), rename, built / "openmp.o", tmp_path / "linked.o")
    assert offloadarch.inspect(tmp_path / "linked.o", expect="gfx90a:xnack+;gfx1100")


READ_ALL = """
import offloadarch, sys
for path in sys.argv[1:]:
    try:
        print(int(bool(offloadarch.inspect(path, runs_on="gfx1100" if path.endswith("amd") else "t4"))))
    except offloadarch.OffloadArchError:
        print(0)
"""


@pytest.mark.slow
def test_corrupt_files_give_an_error_or_the_same_no(tree, packages, windows, nvidia, tmp_path):
    originals = {
        "amd": [*packages, kpack_archive(tmp_path, "gfx942")],
        "cuda": [
            *(nvidia / name for name in ("k.fatbin", "k.o", "k.cubin", "k.ptx")),
            windows / "cuda.dll",
            windows / "cuda.obj",
        ],
    }
    dice, mutants = random.Random(0), []
    for vendor, paths in originals.items():
        for path in paths:
            data = path.read_bytes()
            for number in range(60):
                at = dice.choice(
                    [
                        dice.randrange(len(data)),
                        dice.randrange(min(700, len(data))),
                        len(data) - dice.randrange(1, min(200, len(data))),
                    ]
                )
                patch = dice.choice([dice.randbytes(1), bytes(8), b"\xff" * 8, b"\xff\xff\xff\x7f"])
                (mutant := tmp_path / f"{path.name}-{number}-{vendor}").write_bytes(
                    data[:at] if number % 3 == 0 else data[:at] + patch + data[at + len(patch) :]
                )
                mutants.append(mutant)

    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    answers = run(sys.executable, "-c", READ_ALL, *mutants, preexec_fn=capped).stdout.split()
    assert [path.name for path, answer in zip(mutants, answers, strict=True) if answer == "1"] == []


def test_a_wheel_is_read_the_same_in_threads(tree, tmp_path, monkeypatch):
    library = (tree / "lib/liba.so.1").read_bytes()
    members = {f"lib{number}.so": library + bytes(number * 1000) for number in range(12)} | {"cut.so": library[:5000]}
    (tmp_path / "a.whl").write_bytes(zip_of(members))
    alone = offloadarch.inspect(tmp_path / "a.whl")
    monkeypatch.setattr(file_reader, "_BYTES_WORTH_A_THREAD", 100)
    threaded = offloadarch.inspect(tmp_path / "a.whl")
    assert [unit.place for unit in threaded.units] == [f"{tmp_path}/a.whl/lib{number}.so#1" for number in range(12)]
    assert threaded.problems == alone.problems and "cut.so" in threaded.problems[0]


def test_a_wheel_is_read_with_the_standard_library_alone(tree, packages):
    code = "import sys, offloadarch; sys.modules['zlib_ng'] = None; print(*offloadarch.resolve('@a.whl').targets)"
    assert run(sys.executable, "-c", code, cwd=tree).stdout == "gfx942 gfx1100\n"


def test_a_member_that_the_directory_misnames_is_not_lost(tree, tmp_path):
    wheel = zip_of({"a.so": (tree / "a.o").read_bytes(), "b.so": (tree / "b.o").read_bytes()})
    for name in (b"a.so", bytes(4)):
        (tmp_path / "a.whl").write_bytes(name.join(wheel.rsplit(b"b.so", 1)))
        with pytest.raises(offloadarch.OffloadArchError, match="misnames"):
            offloadarch.inspect(tmp_path / "a.whl")


@pytest.mark.parametrize("name", ["k.ptx", "k.cubin"])
def test_compressed_device_code(nvidia, tmp_path, name):
    code, packed = (nvidia / name).read_bytes(), tmp_path / f"{name}.zst"
    packed.write_bytes(decompression.zstd().compress(code))
    assert offloadarch.inspect(tmp_path).targets == offloadarch.inspect(nvidia / name).targets
    for damaged in (packed.read_bytes()[:-9], bytes(99), decompression.zstd().compress(bytes(9) + code)):
        packed.write_bytes(damaged)
        with pytest.raises(offloadarch.OffloadArchError, match="corrupt"):
            offloadarch.inspect(tmp_path)


def test_damage_near_the_start_of_compressed_code_with_no_telling_name(nvidia, tmp_path):
    packed = gzip.compress((nvidia / "k.ptx").read_bytes().ljust(2000))
    (tmp_path / "a.whl").write_bytes(zip_of({"k.cubin": (nvidia / "k.cubin").read_bytes(), "kernels": packed[:-4]}))
    assert "kernels: it is truncated" in offloadarch.inspect(tmp_path / "a.whl").problems[0]
