"""The list beyond one project: consumers, superbuilds and packagers."""

import re

import pytest

from helpers import BARE, CMakeProject, bundled, gpu, hip_device, hip_language, hook, kernel, tool, topology

FIND = "find_package(OffloadArch CONFIG REQUIRED)\n"
USES_HEADER = "#include <offloadarch/arch.h>\n"


def imported(**lists):
    return "".join(
        f'add_library({name} SHARED IMPORTED)\nset_target_properties({name} PROPERTIES OFFLOADARCH_TARGETS "{targets}" '
        "IMPORTED_LOCATION /absent.so)\n"
        for name, targets in lists.items()
    )


@pytest.mark.parametrize(
    ("one", "other", "wanted", "expected"),
    [
        ("gfx942;gfx11-generic", "gfx942;gfx11-generic", "", "gfx942;gfx11-generic"),
        ("gfx90a;gfx11-generic", "gfx90a:xnack+;gfx1100;gfx1200", "", "gfx90a:xnack+;gfx1100"),
        ("gfx12-generic", "gfx1200;gfx1201", "", "gfx12-generic"),
        ("sm_80;compute_80", "sm_90", "", "sm_90"),
        ("gfx942;gfx11-generic", "gfx942;gfx1100", "rdna3", "gfx1100"),
        ("sm_80", "sm_80", "a40", "sm_86"),
        ("gfx942", "gfx942", "gfx1030", "gfx1030: it has no code in one (gfx942)"),
        ("gfx942", "gfx1100", "", "no GPU in common: one has gfx942, other has gfx1100"),
    ],
)
def test_match(work, one, other, wanted, expected):
    body = FIND + imported(one=one, other=other) + "add_library(headers INTERFACE)\n"
    body += 'offloadarch_select(MATCH one other headers COMPILER none)\nmessage("<${OffloadArch_TARGETS}>")'
    fails = " " in expected
    output = CMakeProject(work, body).configure(f"-DOFFLOAD_ARCH={wanted}", status="fails" if fails else 0)
    assert (expected if fails else f"<{expected}>") in output


def test_a_library_without_a_consumers_gpu(work):
    body = FIND + imported(blas="gfx942;gfx11-generic") + "offloadarch_select(COMPILER none)\n"
    body += "add_library(between INTERFACE)\ntarget_link_libraries(between INTERFACE blas)\n"
    body += "add_library(a a.cpp)\ntarget_link_libraries(a between)\noffloadarch_apply(a)\nset(x ${OffloadArch_FLAGS})"
    project = CMakeProject(work, body, languages="CXX")
    assert "CMake Warning" not in project.configure("-DOFFLOAD_ARCH=gfx942:xnack+;rdna3;h100")
    warning = "a is built for gfx1030, but links blas, which has only gfx942;gfx11-generic"
    assert project.configure("-DOFFLOAD_ARCH=gfx1030;gfx1100").count(warning) == 1
    assert warning in project.configure("-DOFFLOAD_ARCH_STRICT=ON", status="fails")


@pytest.mark.slow
def test_a_vendored_library(work, cmake):
    library = (
        f"project(sub)\n{FIND}offloadarch_select(DEFAULT mi300x)\nadd_library(b ../b.hip)\noffloadarch_apply(b PUBLIC)"
    )
    files = {
        "sub/CMakeLists.txt": library,
        "a.hip": USES_HEADER + 'static_assert(OFFLOADARCH_ANY_MFMA, "");' + kernel(),
    }
    body = "enable_language(HIP)\nadd_subdirectory(sub)\nadd_library(a a.hip)\ntarget_link_libraries(a b)\n"
    project = CMakeProject(work, body, cmake, files=files)
    default = ["-DCMAKE_HIP_ARCHITECTURES=gfx906", "-DOFFLOAD_ARCH=mi300x"] if "oldest" in cmake else []
    output = project.configure(*hip_language(work), *default, env={"HIP_PLATFORM": "amd"})
    assert "a is built for gfx906, but links b, which has only gfx942" in output
    assert "links a library with no code for it" in project.make()

    # The library's definitions win, so that its inline functions mean the same.
    project.edit(body + "offloadarch_resolve(own TARGETS gfx1030)\noffloadarch_apply(a FROM own)")
    assert re.search("a gets OFFLOADARCH_ANY_MFMA=1, .* from b", project.configure())
    assert "redefined" not in project.make()


def test_a_projects_own_narrower_part_is_no_finding(work):
    body = (
        f"{FIND}offloadarch_select(DEFAULT mi100 gfx1030 COMPILER none)\nadd_library(a a.cpp)\noffloadarch_apply(a)\n"
    )
    body += "offloadarch_resolve(m TARGETS ${OffloadArch_TARGETS} REQUIRE mfma COMPILER none)\nset(x ${m_FLAGS})\n"
    body += "add_library(b b.cpp)\noffloadarch_apply(b FROM m)\ntarget_link_libraries(a b)"
    assert "CMake Warning" not in CMakeProject(work, body, languages="CXX").configure()


def test_the_target_of_headers(work, cmake):
    body = f"{FIND}add_library(a a.cpp)\ntarget_link_libraries(a PUBLIC OffloadArch::headers)\n"
    project = CMakeProject(work, body, cmake, "CXX", files={"a.cpp": USES_HEADER})
    project.configure()
    project.make()
    body += "offloadarch_select(DEFAULT mi100 COMPILER none)\noffloadarch_install(a)\n"
    project.edit(body + "install(TARGETS a EXPORT a)\ninstall(EXPORT a DESTINATION share)")
    project.configure()
    exported = next(project.build.glob("CMakeFiles/Export/*/a.cmake")).read_text()
    assert 'OFFLOADARCH_TARGETS "gfx908"' in exported and "include/offloadarch-demo" in exported
    assert "OffloadArch::" not in exported and str(project.build) not in exported


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.slow
def test_two_folders_give_the_same_bytes(work, generator):
    sub = "add_library(b SHARED ../b.hip)\ntarget_link_libraries(b a)"
    body = f"{FIND}offloadarch_select(DEFAULT mi100)\nenable_language(HIP)\nadd_library(a SHARED a.hip)\n"
    files = {"sub/CMakeLists.txt": sub, **{f"{name}.hip": USES_HEADER + kernel(name) for name in "ab"}}
    project = CMakeProject(work, body + "offloadarch_apply(a PUBLIC)\nadd_subdirectory(sub)", files=files)
    built = []
    for project.build in (work / "one", work / "another/folder"):
        project.configure(*hip_language(work), "-DCMAKE_SKIP_RPATH=ON", generator=generator)
        project.make()
        built.append([(project.build / name).read_bytes() for name in ("liba.so", "sub/libb.so")])
    assert built[0] == built[1] and b"__hip_cuid_" in built[0][1]


@pytest.mark.slow
def test_a_superbuild(work, cmake):
    body = f"{FIND}offloadarch_select(COMPILER none)\ninclude(ExternalProject)\n"
    add = 'ExternalProject_Add({0} SOURCE_DIR ${{CMAKE_SOURCE_DIR}}/{0} INSTALL_COMMAND "" CMAKE_ARGS {1})\n'
    head = "cmake_minimum_required(VERSION 3.21)\nproject(child NONE)\n"
    ours = 'offloadarch_select(COMPILER none)\nmessage("<ours ${OffloadArch_FLAGS}>")'
    files = {
        "plain/CMakeLists.txt": head + 'message("<plain ${GPU_TARGETS} ${CMAKE_CUDA_ARCHITECTURES}>")',
        "ours/CMakeLists.txt": head + FIND + ours,
    }
    forwarded = "".join(add.format(name, "${OffloadArch_FORWARD}") for name in ("plain", "ours"))
    project = CMakeProject(work, body + forwarded, cmake, files=files)
    for request, amd in (("rdna4", "gfx1200;gfx1201"), ("cdna1;cdna2", "gfx908;gfx90a")):
        assert "nothing uses" not in project.configure(f"-DOFFLOAD_ARCH={request};h100")
        output = project.make()
        assert f"<plain {amd} 90-real>" in output and "is ignored" not in output
        assert f"<ours --offload-arch={amd.replace(';', ';--offload-arch=')}>" in output
    project.edit(body + add.format("plain", "-DGPU_TARGETS=${OffloadArch_TARGETS}"))
    output = project.configure()
    assert "plain gets only gfx908" in output and "nothing uses" not in output


@pytest.mark.slow
def test_the_hook_with_no_request(work, cmake):
    show = '\nmessage("<${GPU_TARGETS}>")'
    project = CMakeProject(work, show, cmake)
    assert "offloadarch:" not in project.configure(hook(cmake))
    project.edit('set(GPU_TARGETS "gfx90a" CACHE STRING "")' + show)
    assert "<gfx90a>" in project.configure() and "<gfx90a>" in project.configure()
    assert "<gfx908>" in project.configure("-DOFFLOAD_ARCH=mi100")
    assert "<gfx90a>" in project.configure("-UOFFLOAD_ARCH")
    project.edit(f"{FIND}offloadarch_select(DEFAULT rdna4 COMPILER none){show}")
    assert "<gfx1200;gfx1201>" in project.configure()


@pytest.mark.parametrize("language", ["HIP", "CXX"])
@pytest.mark.slow
def test_the_hook_steps_in_for_a_silent_default(work, language):
    body = "add_library(a a.hip)"
    if language == "CXX":
        body = "find_package(hip REQUIRED)\nadd_library(a a.cpp)\ntarget_link_libraries(a hip::device)"
    project = CMakeProject(work, body, languages=language)
    arguments = [hook(project.cmake), *(hip_language(work) if language == "HIP" else hip_device())]
    assert "found no GPU" in project.configure(*arguments, status="fails", env={"HIP_PLATFORM": "amd"})
    for version, name in ((110501, "gfx1151"), (90010, "gfx90a")):
        project.configure(*arguments, env={"OFFLOADARCH_SYSROOT": topology(work / name, gpu(version))})
        project.make()
        assert bundled(next(project.build.glob("**/a.dir/*.o"))) == {name}


@pytest.mark.slow
def test_verify_for_packagers(work):
    body = f"""
        {FIND}
        offloadarch_select(DEFAULT mi100)
        enable_language(HIP)
        offloadarch_resolve(wide TARGETS mi100 mi210)
        add_library(b OBJECT b.hip)
        target_compile_options(b PRIVATE -flto)
        offloadarch_apply(b FROM wide)
        offloadarch_verify(b)
        add_library(a a.hip)
        target_link_libraries(a b)
    """
    project = CMakeProject(work, body + "offloadarch_verify(a)")
    archiver = [f"-DCMAKE_AR={tool('llvm-ar-22')}", f"-DCMAKE_RANLIB={tool('llvm-ranlib-22')}"]
    project.configure(*hip_language(work), *archiver)
    assert re.search("extra: gfx90a.* COVERS.* OFFLOAD_ARCH_VERIFY", project.make(status="fails"))
    project.configure("-DOFFLOAD_ARCH_VERIFY=warn")
    assert "offloadarch: warning:" in project.make()
    project.configure("-DOFFLOAD_ARCH_VERIFY=OFF")
    assert "offloadarch:" not in project.make()
    assert "Write ON, WARN or OFF" in project.configure("-DOFFLOAD_ARCH_VERIFY=maybe", status="fails")
    project.edit(body + "offloadarch_verify(a COVERS)")
    project.configure("-DOFFLOAD_ARCH_VERIFY=ON")
    project.make()
    project.configure("-DOFFLOAD_ARCH=mi100;gfx1030")
    assert "gfx1030 has nothing to load in 1 of 2 units" in project.make(status="fails")


def test_each_configurations_flags_are_asked_about(work):
    body = f'{FIND}offloadarch_select(DEFAULT rdna4 GENERICS fold)\nmessage("<${{OffloadArch_TARGETS}}>")'
    project = CMakeProject(work, body)
    arguments = [f"-DCMAKE_HIP_COMPILER={tool('clang++-22')}", f'-DCMAKE_HIP_FLAGS={" ".join(BARE)} -DM="a;b c"']
    assert "<gfx12-generic>" in project.configure(*arguments, generator="Ninja Multi-Config")
    release = "-DCMAKE_HIP_FLAGS_RELEASE=-mcode-object-version=5"
    assert "<gfx1200;gfx1201>" in project.configure(release, generator="Ninja Multi-Config")
