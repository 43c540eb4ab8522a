"""Real compilers, judged by LLVM's own readers."""

import os
import re
import shutil

import pytest

import offloadarch
from helpers import (
    BARE,
    ROOT,
    CMakeProject,
    bundled,
    hip_device,
    hip_language,
    hook,
    ids,
    kernel,
    listed_by_bundler,
    run,
    script,
    system_file,
    tool,
)

FIND = "find_package(OffloadArch CONFIG REQUIRED)\n"
CLANG_22 = {"compiler": "clang-22", "compiler_flags": ["-nogpulib"]}


def held(project):
    return {
        path.parent.name.removesuffix(".dir"): " ".join(sorted(bundled(path)))
        for path in project.build.glob("**/?.dir/*.o")
    }


def example(name, work, cmake=None):
    project = CMakeProject(work, "", cmake)
    shutil.copytree(ROOT / "examples" / name, project.source, dirs_exist_ok=True)
    return project


@pytest.mark.slow
def test_the_example_on_a_current_toolchain(work):
    enter = system_file("/opt/offloadarch-ci/rocm/enter")
    project = example("cmake", work)
    options = [f"-DOffloadArch_DIR={ROOT / 'cmake'}", "-DOFFLOAD_ARCH=cdna3;rdna4", "-DOFFLOAD_ARCH_COMPRESS=ON"]
    run(enter, "cmake", "-S", project.source, "-B", project.build, *options)
    assert "warning" not in run(enter, "cmake", "--build", project.build).output
    assert bundled(project.build / "saxpy") == {"gfx942", "gfx1200", "gfx1201"}
    assert b"CCOB" in (project.build / "saxpy").read_bytes()
    assert "MFMA for some" in run(enter, project.build / "saxpy").stdout


@pytest.mark.parametrize("generics", ["keep", "fold"])
@pytest.mark.slow
def test_a_project_written_for_0_3_0(work, generics):
    project = example("../tests/released/capabilities", work)
    project.configure(*hip_language(work), "-DOFFLOAD_ARCH=all", f"-DOFFLOAD_ARCH_GENERICS={generics}")
    project.make()
    for name, require in (("portable", ()), ("mfma", "mfma"), ("wmma", "wmma")):
        expected = ids("all", generics=generics, require=require, **CLANG_22)
        assert bundled(next(project.build.glob(f"**/{name}.hip.o"))) == set(expected.split())
    assert run(project.build / "list_kernels").stdout.split() == ["mfma", "wmma", "portable"]
    project.configure("-DOFFLOAD_ARCH=rdna4")
    project.make()
    assert run(project.build / "list_kernels").stdout.split() == ["wmma", "portable"]
    assert run(project.build / "list_kernels", "gfx1201").stdout == "wmma, in waves of 32\n"
    assert (
        "rebuild it with -DOFFLOAD_ARCH=gfx90a."
        in run(project.build / "list_kernels", "gfx90a:xnack-", status=1).stderr
    )


def test_the_example_of_modules(work):
    project = example("modules", work)
    project.configure(*hip_device(), "-DOFFLOAD_ARCH=gfx90a:xnack-;rdna3")
    project.make()
    for name, target in (("gfx90a:sramecc+:xnack-", "gfx90a:xnack-"), ("gfx1151", "gfx11-generic")):
        file = f"fill-{target.replace(':', '_')}.co"
        assert run("./load", name, cwd=project.build).stdout.startswith(f"{file}: ")
        assert listed_by_bundler(project.build / file) == {target}
    run(project.build / "load", "gfx90a:xnack+", status=1)


@pytest.mark.slow
def test_each_target_has_its_own_list_for_host_code(work, cmake):
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT "mi300x;gfx1100" COMPILER none)
        offloadarch_resolve(other TARGETS gfx11-generic COMPILER none)
        add_library(a a.c)
        offloadarch_apply(a PUBLIC)
        add_library(b b.c)
        offloadarch_apply(b FROM other)
        add_executable(main main.c)
        target_link_libraries(main a b)
    """
    ask = '#include <offloadarch/host.h>\nconst char *%s(void) { return offloadarch_code_for("gfx1100").target; }'
    main = '#include <stdio.h>\nconst char *a(void), *b(void);\nint main(void) { printf("%s %s", a(), b()); }'
    project = CMakeProject(work, body, cmake, "C", files={"a.c": ask % "a", "b.c": ask % "b", "main.c": main})
    for request, answer in (("", "gfx1100"), ("amdgcnspirv", "amdgcnspirv")):
        project.configure(f"-DOFFLOAD_ARCH={request}")
        project.make()
        assert run(project.build / "main").stdout == f"{answer} gfx11-generic"


@pytest.mark.parametrize("where", ["flags", "target"])
@pytest.mark.slow
def test_host_code_knows_of_wave64(work, where):
    body = (
        f"{FIND}offloadarch_select(DEFAULT gfx1100)\nenable_language(HIP)\nadd_library(a a.hip)\noffloadarch_apply(a)\n"
    )
    if where == "flags":
        body = 'string(APPEND CMAKE_HIP_FLAGS " -mwavefrontsize64")\n' + body
    else:
        body += "target_compile_options(a PRIVATE -mwavefrontsize64)"
    source = "#include <offloadarch/host.h>\nstatic_assert(OFFLOADARCH_WAVE64);"
    project = CMakeProject(work, body, files={"a.hip": source})
    project.configure(*hip_language(work))
    project.make()


def test_the_hip_language(work, cmake):
    checks = '#include <offloadarch/arch.h>\nstatic_assert(OFFLOADARCH_ALL_MFMA == %d, "");'
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT "cdna2:xnack-;cdna4;gfx1100")
        enable_language(HIP)
        add_library(a a.hip)
        offloadarch_apply(a)
        add_library(b b.hip)
        add_library(c c.hip)
        offloadarch_resolve(mfma TARGETS ${{OffloadArch_TARGETS}} REQUIRE mfma)
        offloadarch_apply(b FROM mfma)
        offloadarch_verify(b)
    """
    files = {"a.hip": checks % 0 + kernel(), "b.hip": checks % 1 + kernel(), "c.hip": kernel()}
    project = CMakeProject(work, body, cmake, files=files)
    assert "asked clang 22" in (output := project.configure(*hip_language(work))) and "cmake/detail" not in output
    project.make()
    full = "gfx1100 gfx90a:xnack- gfx950"
    assert held(project) == {"a": full, "b": "gfx90a:xnack- gfx950", "c": full}
    project.configure()
    assert "no work to do" in project.make()
    project.configure("-DOFFLOAD_ARCH=mi100,gfx1030")
    project.make()
    assert held(project) == {"a": "gfx1030 gfx908", "b": "gfx908", "c": "gfx1030 gfx908"}


@pytest.mark.parametrize("policy", ["OLD", "NEW"])
@pytest.mark.slow
def test_hip_device(work, cmake, policy):
    body = f"""
        cmake_policy(SET CMP0126 {policy})
        {FIND}
        offloadarch_select(LANGUAGE CXX)
        find_package(hip REQUIRED)
        add_library(indirect INTERFACE)
        target_link_libraries(indirect INTERFACE hip::device)
        add_library(a SHARED a.cpp)
        add_library(b SHARED b.cpp)
        foreach(name a b)
          target_link_libraries(${{name}} PRIVATE indirect)
          target_compile_options(${{name}} PRIVATE -fgpu-rdc)
        target_link_options(${{name}} PRIVATE -fgpu-rdc)
        endforeach()
        offloadarch_resolve(mfma TARGETS ${{OffloadArch_TARGETS}} REQUIRE mfma LANGUAGE CXX)
        offloadarch_apply(b FROM mfma)
    """
    project = CMakeProject(work, body, cmake, "CXX")
    for request, narrow in (("mi210:xnack+", "gfx90a:xnack+"), ("mi100", "gfx908")):
        assert "cmake/detail" not in project.configure(*hip_device(), f"-DGPU_TARGETS={request};rx7600")
        project.make()
        assert [bundled(project.build / f"lib{name}.so") for name in "ab"] == [{narrow, "gfx1102"}, {narrow}]


def test_hip_device_found_too_early_and_in_a_subproject(work):
    sub = f"""
        project(sub CXX)
        {FIND}
        offloadarch_select(SUPPORTED cdna LANGUAGE CXX)
        add_library(b ../b.cpp)
        target_link_libraries(b hip::device)
    """
    body = f"""
        find_package(hip REQUIRED)
        {FIND}
        offloadarch_select()
        add_library(a a.cpp)
        target_link_libraries(a hip::device)
        add_subdirectory(sub)
    """
    project = CMakeProject(work, body, languages="CXX", files={"sub/CMakeLists.txt": sub})
    project.configure(*hip_device(), "-DGPU_TARGETS=mi100;rx7600")
    project.make()
    assert [bundled(next(project.build.glob(f"**/{name}.cpp.o"))) for name in "ab"] == [
        {"gfx908", "gfx1102"},
        {"gfx908"},
    ]


@pytest.mark.slow
def test_the_current_hip_config(work, cmake):
    """No package here has it, so this stands in: it bakes in a cache entry that it never forces."""
    config = """
        set(GPU_BUILD_TARGETS "${GPU_TARGETS}" CACHE STRING "")
        add_library(hip::device INTERFACE IMPORTED)
        list(TRANSFORM GPU_BUILD_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE flags)
        target_compile_options(hip::device INTERFACE -xhip ${flags})
    """
    library = "find_package(HIP CONFIG REQUIRED)\nadd_library(a ../a.cpp)\ntarget_link_libraries(a hip::device)"
    files = {"rocm/hip-config.cmake": config, "sub/CMakeLists.txt": library}
    body = f"{FIND}offloadarch_select(LANGUAGE CXX)\nadd_subdirectory(sub)"
    project = CMakeProject(work, body, cmake, "CXX", files=files)
    for request, expected in (("mi100", "gfx908"), ("rdna4", "gfx1200 gfx1201")):
        output = project.configure(*hip_device(), f"-DHIP_DIR={project.source}/rocm", f"-DGPU_TARGETS={request}")
        assert "cmake/detail" not in output
        project.make()
        assert " ".join(sorted(bundled(next(project.build.glob("**/a.cpp.o"))))) == expected


def test_openmp(work, cmake):
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT mi210 rx7600 LANGUAGE CXX)
        add_library(a OBJECT a.cpp)
        target_compile_options(a PRIVATE -fopenmp ${{OffloadArch_FLAGS}})
        offloadarch_verify(a)
    """
    project = CMakeProject(
        work, body, cmake, "CXX", files={"a.cpp": "void f(int *p) {\n#pragma omp target\n*p = 1;\n}"}
    )
    assert "cmake/detail" not in project.configure(*hip_device())
    project.make()
    assert len(offloadarch.inspect(next(project.build.glob("**/a.cpp.o"))).units) == 1


def test_the_hook_and_the_hip_language(work, cmake):
    project = CMakeProject(work, "add_library(a a.hip)\nproject(inner NONE)", cmake, "HIP")
    project.configure(hook(cmake), *hip_language(work), "-DOFFLOAD_ARCH=rdna4", found=False)
    project.make()
    assert held(project) == {"a": "gfx1200 gfx1201"}


@pytest.mark.slow
def test_the_hook_and_hip_device(work, cmake):
    project = CMakeProject(
        work, "find_package(hip REQUIRED)\nadd_library(a a.cpp)\ntarget_link_libraries(a hip::device)", cmake, "CXX"
    )
    for request, expected in (("mi300x", "gfx942"), ("cdna4;gfx131X", "gfx950")):
        project.configure(hook(cmake), *hip_device(), f"-DGPU_TARGETS={request}", found=False)
        project.make()
        assert held(project) == {"a": expected}


@pytest.mark.slow
def test_a_project_that_overrides_the_list_fails(work):
    project = CMakeProject(work, "set(CMAKE_HIP_ARCHITECTURES gfx906)\nadd_library(a a.hip)", languages="HIP")
    output = project.configure(hook(project.cmake), *hip_language(work), "-DOFFLOAD_ARCH=rdna4", status="fails")
    assert "did not take effect. a builds gfx906" in output
    project.edit("add_library(a a.hip)\nadd_library(b b.hip)\nset_property(TARGET b PROPERTY HIP_ARCHITECTURES gfx906)")
    assert "did not take effect everywhere. b builds gfx906" in project.configure()


@pytest.mark.slow
def test_a_toolchain_files_compiler(work, cmake):
    flags = " ".join([*BARE, "-mcode-object-version=5", "-DPAD="])
    toolchain = f'set(CMAKE_HIP_COMPILER {tool("clang++-22")})\nset(CMAKE_HIP_FLAGS_INIT "{flags}")'
    select = f"{FIND}offloadarch_select(DEFAULT gfx12-generic gfx131X)\n"
    arguments = [f"-DCMAKE_TOOLCHAIN_FILE={work}/source/t.cmake", *hip_language(work)[2:]]
    too_early = CMakeProject(work, "", cmake, "HIP", before=select, files={"t.cmake": toolchain})
    output = too_early.configure(*arguments, status="fails")
    assert "gfx1310: it needs LLVM 23" in output and "after project()" in output and "simple test program" not in output
    shutil.rmtree(too_early.build)
    project = CMakeProject(work, select + "enable_language(HIP)\nadd_library(a a.hip)", cmake)
    assert "cmake/detail" not in project.configure(*arguments)
    project.make()
    assert held(project) == {"a": "gfx1200 gfx1201"}


def test_a_changed_compiler_takes_effect(work):
    compiler = script(work / "clang++", f'exec {tool("clang++-19")} "$@"')
    project = CMakeProject(work, f'{FIND}offloadarch_select(DEFAULT cdna3 cdna4)\nmessage("<${{OffloadArch_FLAGS}}>")')
    environment = {"HIPCXX": compiler, "HIPFLAGS": "-nogpulib"}
    assert "<--offload-arch=gfx942>" in project.configure(env=environment)
    script(compiler, f'exec {tool("clang++-22")} "$@"')
    assert "<--offload-arch=gfx942;--offload-arch=gfx950>" in project.make(env=environment)


def test_a_stray_clang_on_the_path_stops_nothing(work):
    script(work / "bin/hipconfig", f'printf "{work}/bin"')
    script(work / "bin/clang++", "exit 1")
    project = CMakeProject(work, f"{FIND}offloadarch_select(DEFAULT cdna3)")
    output = project.configure(env={"PATH": f"{work}/bin:{os.environ['PATH']}"})
    assert "the catalog answers" in output and "gfx942 (from DEFAULT" in output
    assert "is broken" in project.configure(f"-DCMAKE_HIP_COMPILER={work}/bin/clang++", status="fails")


def test_verify_fails_the_build(work):
    body = (
        f"{FIND}offloadarch_select(DEFAULT mi100)\nenable_language(HIP)\nadd_library(a a.hip)\noffloadarch_verify(a)\n"
    )
    project = CMakeProject(work, body + "target_compile_options(a PRIVATE --offload-arch=gfx906)")
    project.configure(*hip_language(work))
    assert all("extra: gfx906" in project.make(status="fails") for _ in range(2))


@pytest.mark.slow
def test_verify_misses_a_vendor_only_where_the_target_has_its_sources(work):
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT mi100 sm_90)
        enable_language(HIP)
        enable_language(CUDA)
        add_library(amd_only a.hip)
        offloadarch_verify(amd_only)
        add_library(both k.cu)
        offloadarch_verify(both ${{HOW}})
        target_sources(both PRIVATE no_kernel.hip)
    """
    files = {"k.cu": "__global__ void k() {}", "no_kernel.hip": "int f() { return 0; }"}
    project = CMakeProject(work, body, files=files)
    for how, fault in (("", "missing: gfx908"), ("COVERS", "gfx908 has nothing to load")):
        project.configure(*hip_language(work), f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", f"-DHOW={how}")
        run(project.cmake, "--build", project.build, "--target", "amd_only")
        assert fault in project.make(status="fails")


@pytest.mark.slow
def test_the_cuda_example(work):
    tool("nvcc")
    project = example("cuda", work)
    assert "asked nvcc" in project.configure()
    project.make()
    assert re.findall(r"code=\[([^]]*)\]", (project.build / "build.ninja").read_text())[:2] == [
        "sm_80",
        "compute_90,sm_90",
    ]
    assert re.match("no GPU|[0-9]+ distinct", run(project.build / "count_units").stdout)


@pytest.mark.slow
def test_each_vendor_goes_to_its_own_language(work):
    tool("nvcc")
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT "mi300x;sm_90a")
        enable_language(HIP)
        add_library(a a.hip)
        offloadarch_apply(a)
    """
    project = CMakeProject(
        work,
        body,
        files={
            "a.hip": 'static_assert(OFFLOADARCH_ALL_MFMA == ALONE, "");' + kernel(),
            "b.cu": "__global__ void b() {}",
        },
    )
    project.edit(body + "target_compile_definitions(a PRIVATE ALONE=1)")
    assert "NVIDIA targets are not built" in project.configure(*hip_language(work))
    project.make()
    project.edit(
        body.replace("(HIP)", "(HIP CUDA)")
        + "target_compile_definitions(a PRIVATE ALONE=0)\ntarget_sources(a PRIVATE b.cu)"
    )
    project.configure()
    commands = run(project.cmake, "--build", project.build, "-v").stdout.splitlines()
    assert ["gfx942" in line for line in commands if "sm_90a" in line] == [False]
    assert bundled(next(project.build.glob("**/a.hip.o"))) == {"gfx942"}
    assert "uses CUDA, but its list has no NVIDIA target" in project.configure("-DOFFLOAD_ARCH=mi300x", status="fails")
    assert "uses HIP, but its list has no AMD target" in project.configure("-DOFFLOAD_ARCH=h100", status="fails")
    project.configure("-DOFFLOAD_ARCH=mi300x", "-DCMAKE_CUDA_ARCHITECTURES=80-real")
    assert "code=[sm_80]" in (project.build / "build.ninja").read_text()
    assert "CMAKE_CUDA_ARCHITECTURES=80-real is ignored" in project.configure("-DOFFLOAD_ARCH=mi300x;h100")


@pytest.mark.parametrize("separable", ["OFF", "ON"])
@pytest.mark.slow
def test_verify_checks_nvidias_code(work, separable):
    body = 'find_package(OffloadArch CONFIG)\noffloadarch_select(DEFAULT "RTX 4090" 9.0+PTX mi210 CUDA_TOOLKIT 13.0)\n'
    body += "enable_language(CUDA)\nadd_executable(k k.cu)\noffloadarch_verify(k)\n"
    body += "target_compile_options(k PRIVATE ${MORE})"
    project = CMakeProject(
        work, body, files={"k.cu": "__global__ void k(int *p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }"}
    )
    project.configure(f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", f"-DCMAKE_CUDA_SEPARABLE_COMPILATION={separable}")
    project.make()
    if separable == "OFF":
        project.configure("-DMORE=-gencode=arch=compute_80,code=sm_80")
        assert "extra: sm_80" in project.make(status="fails")


def test_the_probe_sees_the_folders_options(work):
    body = "find_package(OffloadArch CONFIG)\n"
    body += "add_compile_options(-Wall $<$<COMPILE_LANGUAGE:CXX,HIP>:${FLAG}> -nogpulib)\n"
    body += f"offloadarch_select(DEFAULT rdna4 GENERICS fold ROCM >=6.4 COMPILER {tool('clang-22')})"
    project = CMakeProject(work, body)
    assert "gfx12-generic (from" in project.configure("-DFLAG=-O2")
    assert "gfx1200 gfx1201 (from" in project.configure("-DFLAG=-mcode-object-version=5")
