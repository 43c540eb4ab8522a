"""What makes a fold safe in a build: the test that compares, verify's warning, and compression."""

import json
import shutil

import pytest

from helpers import (
    BARE,
    PRELUDE,
    ROOT,
    CMakeProject,
    hip_device,
    hip_language,
    kernel,
    meson_setup,
    oldest,
    run,
    system_file,
    tool,
    write,
)

FIND = "find_package(OffloadArch CONFIG REQUIRED)\n"
TUNED = (
    PRELUDE
    + """
#ifdef __gfx1201__
__attribute__((amdgpu_flat_work_group_size(1, 64)))
#endif
__attribute__((global)) void tuned(int *p) { *p = 1; }
"""
)
BY_NAME = """#ifdef __amdgcn_processor__
constexpr char last = __amdgcn_processor__[6];
#endif
#ifndef __HIP_DEVICE_COMPILE__
#define ON_THE_HOST __amdgcn_target_id__
#endif
"""


def is_compressed(path):
    data = path.read_bytes()
    return b"CCOB" in data and b"\x7fELF\x02\x01\x01\x40" not in data


@pytest.mark.slow
def test_the_example_fails_until_its_guard_is_mended(work):
    enter = system_file("/opt/offloadarch-ci/rocm/enter")
    source = shutil.copytree(ROOT / "examples/compare", work / "source")
    options = [f"-DOffloadArch_DIR={ROOT / 'cmake'}", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_HIP_COMPILER_FORCED=ON"]
    run(enter, "cmake", "-S", source, "-B", work / "build", *options)
    test = [enter, "ctest", "--test-dir", work / "build", "--output-on-failure"]
    assert "block size limit 512 -> 256" in run(*test, status="fails").stdout
    run("offloadarch", "audit", "--fix", source / "sum.cpp")
    assert "100% tests passed" in run(*test).stdout


@pytest.mark.slow
def test_cmake_compares_one_target_and_warns_of_the_processors_name(work):
    top = FIND + "offloadarch_select(DEFAULT gfx12-generic)\nenable_language(HIP)\nadd_subdirectory(gpu)"
    inner = """
        add_library(tuned tuned.hip)
        offloadarch_compare(tuned)
        offloadarch_verify(tuned)
        add_library(named named.hip)
        target_include_directories(named SYSTEM PRIVATE vendor)
        offloadarch_verify(named)
        offloadarch_compare(named)
        offloadarch_resolve(cdna TARGETS gfx90a)
        add_library(lone OBJECT named.hip)
        target_include_directories(lone PRIVATE vendor)
        offloadarch_apply(lone FROM cdna)
        offloadarch_verify(lone)
        offloadarch_compare(lone IGNORE "a b")
    """
    files = {"gpu/CMakeLists.txt": inner, "gpu/tuned.hip": TUNED, "gpu/vendor/tuning.h": BY_NAME}
    files["gpu/named.hip"] = "#include <tuning.h>\n" + kernel()
    project = CMakeProject(work, top, oldest("cmake"), files=files)
    project.configure(*hip_language(work))
    said = project.make()
    assert said.count("offloadarch: warning") == 1
    assert f"at {project.source}/gpu/vendor/tuning.h:2. Under gfx12-generic" in said

    results = run("ctest", "--test-dir", project.build, status="fails").stdout.splitlines()
    for name, result in {"tuned": "Failed", "named": "Passed", "lone": "Skipped"}.items():
        assert any(f"{name}-offloadarch-compare" in line and result in line for line in results), results

    silenced = BY_NAME.replace("[6];", "[6];  // offloadarch: ignore[processor-name]")
    write(project.source, {"gpu/vendor/tuning.h": silenced})
    assert "offloadarch: warning" not in project.make()


@pytest.mark.slow
def test_meson_compares_what_a_generator_compiles_and_compresses_it(work):
    build = f"""project('demo', 'cpp')
gpu = subproject('offloadarch', default_options: ['targets=gfx12-generic', 'compress=true'])
flags = {BARE!r} + gpu.get_variable('flags')
flags += ['-c', '@INPUT@', '-o', '@OUTPUT@']
compile = generator(find_program('clang++-22'), output: '@BASENAME@.o', arguments: flags)
tuned = static_library('tuned', compile.process('tuned.hip'))
named = static_library('named', 'named.cpp', dependencies: dependency('offloadarch-hip'))
test('all', gpu.get_variable('compare'), args: gpu.get_variable('compare_args'), should_fail: true)
test('named', gpu.get_variable('compare'), args: gpu.get_variable('compare_args') + [named])
test('targets', gpu.get_variable('verify'), args: gpu.get_variable('verify_args') + [named, '--expect=gfx12-generic'])
"""
    source = write(work, {"meson.build": build, "tuned.hip": TUNED, "named.cpp": BY_NAME + kernel()})
    meson_setup(source)
    run("meson", "compile", "-C", source / "build")
    said = run("meson", "test", "-C", source / "build", "--verbose", "--num-processes=1").stdout
    assert "block size limit 64 -> 1024" in said and "named.cpp:2. Under gfx12-generic" in said
    assert is_compressed(source / "build/libtuned.a.p/tuned.o")
    assert is_compressed(source / "build/libnamed.a.p/named.cpp.o")


@pytest.mark.slow
def test_cmake_compresses_for_every_way_of_compiling(work):
    body = """
        offloadarch_select(DEFAULT "gfx1200;sm_80" COMPRESS)
        enable_language(HIP CUDA)
        find_package(hip CONFIG REQUIRED)
        add_library(language OBJECT a.hip c.cu)
        add_library(device OBJECT b.cpp)
        target_link_libraries(device hip::device)
        add_library(host OBJECT host.cpp)
        target_compile_options(host PRIVATE -Werror=unused-command-line-argument)
    """
    files = {"c.cu": "__global__ void c(int *p) { *p = 1; }", "host.cpp": ""}
    project = CMakeProject(work, FIND + body, languages="CXX", files=files)
    forced = [f"-DCMAKE_{language}_COMPILER_FORCED=ON" for language in ("HIP", "CUDA")]
    compilers = [*hip_language(work), *hip_device(), f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", *forced]
    project.configure(*compilers, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    flags = {
        entry["file"].rpartition("/")[2]: [word for word in entry["command"].split() if "-compress" in word]
        for entry in json.loads((project.build / "compile_commands.json").read_text())
    }
    assert flags.pop("c.cu") == ["-Xfatbin=-compress-all", "--compress-mode=size"] and flags.pop("host.cpp") == []
    assert list(flags.values()) == [["--offload-compress"]] * 2
    project.configure("-DOFFLOAD_ARCH_COMPRESS=OFF")
    assert "-compress" not in (project.build / "build.ninja").read_text().replace(str(work), "")
