import shutil

import pytest

from helpers import ROOT, bundled, ids, kernel, meson_setup, oldest, run, system_file, tool, write

CLANG_22 = {"compiler": "clang-22", "compiler_flags": ["-nogpulib"]}


def setup(meson, source, *arguments, **options):
    return meson_setup(source, *arguments, meson=meson, **options)


def make(source):
    return run(tool("ninja"), "-C", source / "build").output


@pytest.mark.slow
def test_the_example_on_a_current_toolchain(work):
    enter = system_file("/opt/offloadarch-ci/rocm/enter")
    source = shutil.copytree(ROOT / "examples/meson", work / "source")
    (source / "subprojects").mkdir()
    (source / "subprojects/offloadarch").symlink_to(ROOT)
    run(enter, "meson", "setup", "build", "-Doffloadarch:targets=cdna3;rdna4", cwd=source, env={"CXX": "clang++"})
    run(enter, "meson", "test", "-C", source / "build")
    assert bundled(source / "build/waves") == {"gfx942", "gfx1200", "gfx1201"}
    assert "at least one wave32" in run(enter, source / "build/waves").stdout


@pytest.mark.parametrize(("find", "generics"), [(tool, "keep"), (oldest, "fold")])
@pytest.mark.slow
def test_a_project_written_for_0_3_0(work, find, generics):
    source = shutil.copytree(ROOT / "tests/released/capabilities", work / "source")
    setup(find("meson"), source, "-Doffloadarch:targets=all", f"-Doffloadarch:generics={generics}")
    make(source)
    for name, require in (("portable", ()), ("mfma", "mfma"), ("wmma", "wmma")):
        expected = ids("all", generics=generics, require=require, **CLANG_22)
        assert bundled(next(source.glob(f"build/**/{name}.o"))) == set(expected.split())
    assert run(source / "build/list_kernels").stdout.split() == ["mfma", "wmma", "portable"]
    assert run(source / "build/list_kernels", "gfx90a:sramecc+:xnack-").stdout == "mfma, in waves of 64\n"
    assert "-Doffloadarch:targets=gfx803." in run(source / "build/list_kernels", "gfx803", status=1).stderr
    run(find("meson"), "test", "-C", source / "build")


@pytest.mark.slow
def test_a_wrap_from_git(work, meson, repository):
    wrap = f"[wrap-git]\nurl = {repository}\nrevision = main\n\n"
    wrap += "[provide]\ndependency_names = offloadarch, offloadarch-hip\n"
    build = """project('demo', 'cpp', 'c', default_options: ['werror=true'])
static_library('a', 'a.cpp', dependencies: dependency('offloadarch-hip'))
static_library('host', 'host.c', dependencies: dependency('offloadarch'))"""
    host = "#include <offloadarch/arch.h>\nint mfma = OFFLOADARCH_ANY_MFMA + OFFLOADARCH_DEVICE;\n"
    write(
        work,
        {
            "subprojects/offloadarch.wrap": wrap,
            "meson.build": build,
            "a.cpp": kernel(),
            "host.c": host,
            "gpus": "mi210:xnack+ gfx131X",
        },
    )
    output = setup(meson, work, "-Doffloadarch:targets=@gpus")
    assert "asked clang 22" in output and "left out gfx1310" in output and "WARNING" not in output
    make(work)
    assert bundled(next(work.glob("build/liba*/*.o"))) == {"gfx90a:xnack+"}
    setup(meson, work, "--reconfigure")
    assert "no work to do" in make(work)
    write(work, {"gpus": "rdna4"})
    make(work)
    assert bundled(next(work.glob("build/liba*/*.o"))) == {"gfx1200", "gfx1201"}
    run(meson, "configure", work / "build", "-Doffloadarch:generics=fold")
    make(work)
    assert bundled(next(work.glob("build/liba*/*.o"))) == {"gfx12-generic"}


def test_a_cross_file(work, meson):
    cross = f"""[binaries]\ncpp = '{tool("clang++-19")}'\n[built-in options]\ncpp_args = ['-nogpulib']
[host_machine]\nsystem = 'linux'\ncpu_family = 'x86_64'\ncpu = 'x86_64'\nendian = 'little'
[offloadarch:project options]\ntargets = 'cdna3;cdna4'\n"""
    write(work, {"cross.ini": cross, "meson.build": "project('demo', 'cpp')\nsubproject('offloadarch')"})
    assert "gfx942 (from targets: cdna3;cdna4; asked clang 19" in setup(meson, work, "--cross-file", work / "cross.ini")


def test_options_and_variables(work, meson):
    tool("nvcc")
    build = """project('demo')
gpu = subproject('offloadarch', default_options: ['targets=native;gfx906;cdna2:xnack-;rdna4;8.0+PTX;volta',
  'fallback=none', 'supported=cdna;rdna;nvidia',
  'skip_unsupported=true', 'compiler=clang-19', 'compiler_flags=-nogpulib'])
foreach name : ['targets', 'processors', 'flags', 'cuda_flags', 'nvcc_flags']
  message('<' + ' '.join(gpu.get_variable(name, ['unset'])) + '>')
endforeach
message(gpu.get_variable('targets_by_capability')['wmma'], gpu.get_variable('flags_by_capability')['xf32'])
message('hip:', dependency('offloadarch-hip', required: false).found())"""
    output = setup(meson, write(work, {"meson.build": build}))
    for line in (
        "<gfx90a:xnack- gfx1200 gfx1201 sm_80 compute_80>",
        "<gfx90a gfx1200 gfx1201 sm_80>",
        "<--offload-arch=gfx90a:xnack- --offload-arch=gfx1200 --offload-arch=gfx1201>",
        "<--offload-arch=sm_80 --no-cuda-include-ptx=all --cuda-include-ptx=sm_80>",
        "<-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=compute_80>",
        "['gfx1200', 'gfx1201'] []",
    ):
        assert line in output
    output = setup(meson, work, "--reconfigure", "-Doffloadarch:require=wave32", "-Doffloadarch:targets=h100;mi210")
    assert "<unset>" in output and "hip: false" in output.lower()
    assert "gfx950" in setup(
        meson,
        work,
        "--reconfigure",
        "-Doffloadarch:require=mfma",
        "-Doffloadarch:strict=true",
        "-Doffloadarch:targets=cdna",
        status="fails",
    )
