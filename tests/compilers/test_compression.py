"""The flags of --compress, judged by what the compilers then write."""

import pytest

import offloadarch
from helpers import cli, compile_hip, error, run, system_file, tool
from offloadarch.compilers.nvcc import compression_flags

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def clang(version):
    return {"compiler": tool(f"clang-{version}"), "compiler_flags": ["-nogpulib"], "compress": True}


@pytest.mark.parametrize(("version", "rocm", "format_version"), [(19, ">=6.3", 2), (22, ">=7.0", 3)])
def test_clang_writes_a_format_that_the_releases_read(work, version, rocm, format_version):
    compile_hip(work / "a.o", *offloadarch.resolve("gfx1030", rocm=rocm, **clang(version)).flags, version=version)
    assert b"CCOB" + bytes([format_version, 0]) in (work / "a.o").read_bytes()


def test_hipcc_compresses():
    hipcc = system_file("/opt/offloadarch-ci/rocm/hipcc")
    done = cli("resolve", "gfx1030", "--compiler", hipcc, "--compress", "--format", "flags")
    assert done.stdout == "--offload-arch=gfx1030 --offload-compress\n" and "which HIP reads from 6." in done.stderr


def test_a_format_that_a_release_cannot_read_is_an_error_with_the_way_out():
    assert "COMPRESSED_BUNDLE_FORMAT_VERSION=2" in str(error("gfx1030", rocm=">=6.3", **clang(22)))
    assert "start rocm= at 6.3" in str(error("gfx1030", rocm=">=6.1", **clang(19)))
    assert "can't compress" in str(error("gfx1030", **clang(16)))
    assert "no compiler is named" in str(error("gfx1030", rocm="6.3", compress=True))


@pytest.mark.parametrize(
    ("nvcc", "oldest", "mode"),
    [
        (None, None, None),
        ((12, 6), (12, 6), None),
        (None, (12, 4), None),
        (None, (12, 8), "size"),
        ((12, 8), None, "speed"),
        ((12, 8), (12, 3), "speed"),
        ((12, 8), (12, 4), "size"),
        ((13, 0), None, "size"),
    ],
)
def test_nvcc_uses_zstd_only_for_drivers_that_read_it(nvcc, oldest, mode):
    assert compression_flags(nvcc, oldest) == ("-Xfatbin=-compress-all", *([f"--compress-mode={mode}"] if mode else []))


@pytest.mark.parametrize(("cuda", "has_zstd"), [(">=12.2", False), (">=12.4", True)])
def test_what_nvcc_writes(work, cuda, has_zstd):
    flags = offloadarch.resolve("sm_80", compiler=tool("nvcc"), cuda=cuda, compress=True).nvcc_flags
    (work / "k.ptx").write_text(".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }")
    run("nvcc", *flags, "-fatbin", "k.ptx", "-o", "k.fatbin", cwd=work)
    assert (ZSTD_MAGIC in (work / "k.fatbin").read_bytes()) == has_zstd
    (image,) = offloadarch.inspect(work / "k.fatbin").files[0].code
    assert image.stored < image.bytes


def test_the_module_for_cmake_compresses_the_languages():
    said = cli("emit", "cmake", "gfx1030", "--compress").stdout
    assert 'add_compile_options("$<$<COMPILE_LANG_AND_ID:HIP,Clang>:SHELL:--offload-compress>")' in said
