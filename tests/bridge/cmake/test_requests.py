"""Whose request wins, and whether it sticks. No language is enabled, so these are quick."""

import json
import os
import re

import pytest

from helpers import ROOT, CMakeProject, gpu, hook, run, script, tool, topology, write

FIND = "find_package(OffloadArch 0.1 CONFIG REQUIRED)\n"
SHOW = '\nmessage("<${OffloadArch_TARGETS}|${CMAKE_HIP_ARCHITECTURES}|$CACHE{GPU_TARGETS}|${OffloadArch_FLAGS}>")\n'


def select(work, cmake, arguments="DEFAULT cdna2", after="", **options):
    return CMakeProject(work, f"{FIND}offloadarch_select({arguments} COMPILER none)\n{after}{SHOW}", cmake, **options)


def chosen(output):
    targets, language, cached, _ = re.findall(r"<(.*)>", output)[-1].split("|")
    assert targets == language == cached
    return targets


def test_precedence_and_reconfiguring(work, cmake):
    project = select(work, cmake)
    assert chosen(project.configure()) == "gfx90a"
    assert chosen(project.configure(env={"OFFLOAD_ARCH": "cdna1"})) == "gfx908"
    assert chosen(project.configure()) == "gfx908"
    assert chosen(project.configure(env={"OFFLOAD_ARCH": ""})) == "gfx90a"
    names = ["AMDGPU_TARGETS", "GPU_TARGETS", "CMAKE_HIP_ARCHITECTURES", "OFFLOAD_ARCH"]
    for index, name in enumerate(names):
        output = project.configure(f"-D{name}=GFX110{index}")
        assert chosen(output) == f"gfx110{index}" and f"from {name}" in output
        assert ("AMDGPU_TARGETS=GFX1100 is ignored" in output) == (index > 0)
    assert chosen(project.configure()) == "gfx1103"
    for name, expected in zip(reversed(names), ["gfx1102", "gfx1101", "gfx1100", "gfx90a"], strict=True):
        assert chosen(project.configure(f"-U{name}")) == expected


def test_a_derived_value_is_never_the_users(work, cmake):
    project = select(work, cmake, after='set(AMDGPU_TARGETS "gfx906" CACHE STRING "derived" FORCE)')
    project.configure()
    project.edit(f"{FIND}offloadarch_select(DEFAULT rdna4 COMPILER none){SHOW}")
    output = project.configure()
    assert chosen(output) == "gfx1200;gfx1201" and "ignored" not in output


def test_the_users_value_stays_theirs_even_if_it_equals_ours(work, cmake):
    project = select(work, cmake)
    project.configure()
    project.configure("-DGPU_TARGETS=gfx90a")
    project.edit(f"{FIND}offloadarch_select(DEFAULT rdna4 COMPILER none){SHOW}")
    assert chosen(project.configure()) == "gfx90a"


def test_the_raw_request_meets_changed_options(work, cmake):
    project = select(work, cmake)
    assert (
        chosen(
            project.configure(
                "-DGPU_TARGETS=rdna4;native", "-DOFFLOAD_ARCH_FALLBACK=none", "-DOFFLOAD_ARCH_GENERICS=fold"
            )
        )
        == "gfx12-generic"
    )
    assert (
        chosen(project.configure("-DOFFLOAD_ARCH_GENERICS=keep", "-DOFFLOAD_ARCH_FALLBACK=mi100"))
        == "gfx908;gfx1200;gfx1201"
    )
    assert json.loads((project.build / "offloadarch.json").read_text())["targets"] == ["gfx908", "gfx1200", "gfx1201"]
    project.edit(f"{FIND}offloadarch_select(SUPPORTED cdna COMPILER none){SHOW}")
    assert chosen(project.configure()) == "gfx908"
    assert "can't build gfx1200" in project.configure("-DOFFLOAD_ARCH_STRICT=ON", status="fails")


def test_an_edited_cache_entry_is_the_users(work, cmake):
    project = select(work, cmake)
    project.configure()
    cache = project.build / "CMakeCache.txt"
    cache.write_text(cache.read_text().replace("\nGPU_TARGETS:STRING=gfx90a", "\nGPU_TARGETS:STRING=mi100"))
    assert chosen(project.configure()) == chosen(project.configure()) == "gfx908"


def test_cmakes_own_default_in_an_older_folder(work, cmake):
    project = CMakeProject(work, 'set(CMAKE_HIP_ARCHITECTURES gfx906 CACHE STRING "HIP architectures")', cmake)
    project.configure()
    project.edit(f"{FIND}offloadarch_select(DEFAULT cdna2 COMPILER none){SHOW}")
    assert chosen(project.configure()) == "gfx90a"


def test_a_changed_file_configures_again(work, cmake):
    project = select(work, cmake, files={"my gpus.txt": "mi210"})
    assert chosen(project.configure("-DOFFLOAD_ARCH=@my gpus.txt")) == "gfx90a"
    write(project.source, {"my gpus.txt": "mi100"})
    assert chosen(project.make()) == "gfx908"


def test_native_is_the_default(work, cmake):
    project = select(work, cmake, "")
    assert "native found no GPU" in project.configure(status="fails")
    assert chosen(project.configure(env={"OFFLOADARCH_SYSROOT": topology(work / "root", gpu(110501))})) == "gfx1151"


def test_toolchain_files_and_presets(work, cmake):
    presets = {
        "version": 3,
        "configurePresets": [{"name": "p", "generator": "Ninja", "cacheVariables": {"GPU_TARGETS": "mi100"}}],
    }
    project = select(
        work, cmake, files={"CMakePresets.json": json.dumps(presets), "t.cmake": "set(AMDGPU_TARGETS gfx942)"}
    )
    assert (
        chosen(project.configure(f"-DCMAKE_TOOLCHAIN_FILE={project.source}/t.cmake"))
        == chosen(project.configure())
        == "gfx942"
    )
    assert chosen(project.configure("--preset=p")) == chosen(project.configure()) == "gfx908"


def test_a_subproject_narrows_its_own_directory(work, cmake):
    sub = f"project(sub NONE)\n{FIND}offloadarch_select(DEFAULT gfx906 SUPPORTED rdna COMPILER none){SHOW}"
    project = select(
        work, cmake, "DEFAULT mi210 rdna4", after="add_subdirectory(sub)", files={"sub/CMakeLists.txt": sub}
    )
    for _ in range(2):
        output = project.configure()
        assert "<gfx1200;gfx1201|gfx1200;gfx1201|gfx90a;gfx1200;gfx1201|" in output
        assert chosen(output) == "gfx90a;gfx1200;gfx1201"


def test_a_subproject_alone_writes_no_cache(work, cmake):
    sub = f"{FIND}offloadarch_select(DEFAULT gfx906 COMPILER none)\nproject(sub NONE){SHOW}"
    project = CMakeProject(work, "add_subdirectory(sub)", cmake, files={"sub/CMakeLists.txt": sub})
    assert "<gfx906|gfx906||" in project.configure()
    assert "<gfx908|gfx908|mi100|" in project.configure("-DGPU_TARGETS=mi100")


def test_resolve_sets_four_variables_and_nothing_else(work, cmake):
    body = f"""
        {FIND}
        set(before "")
        get_cmake_property(before VARIABLES)
        offloadarch_resolve(x TARGETS "cdna2:xnack+;cdna2:xnack-" rdna3 REQUIRE mfma COMPILER none)
        get_cmake_property(after VARIABLES)
        list(REMOVE_ITEM after ${{before}})
        message("<${{after}}> <${{x_PROCESSORS}}> <${{x_FLAGS}}>")
    """
    expected = "<x_DEFINITIONS;x_FLAGS;x_PROCESSORS;x_TARGETS> <gfx90a> "
    expected += "<--offload-arch=gfx90a:xnack+;--offload-arch=gfx90a:xnack->"
    assert expected in CMakeProject(work, body, cmake).configure()


def test_a_subproject_obeys_the_users_switches(work, cmake):
    sub = f"{FIND}offloadarch_select(SUPPORTED rdna GENERICS expand COMPILER none){SHOW}"
    project = select(work, cmake, "DEFAULT mi210 rdna4", "add_subdirectory(sub)", files={"sub/CMakeLists.txt": sub})
    assert "<gfx12-generic|gfx12-generic|gfx90a;gfx12-generic|" in project.configure("-DOFFLOAD_ARCH_GENERICS=fold")
    output = project.configure("-DOFFLOAD_ARCH_STRICT=ON", status="fails")
    assert "can't build gfx90a" in output and "turn off OFFLOAD_ARCH_STRICT" in output


def test_the_builders_switches_are_listed_and_work(work, cmake):
    project = select(work, cmake, "SUPPORTED cdna")
    assert "set OFFLOAD_ARCH_SKIP_UNSUPPORTED" in project.configure("-DOFFLOAD_ARCH=mi50;mi100", status="fails")
    output = project.configure("-DOFFLOAD_ARCH_SKIP_UNSUPPORTED=ON", "-LH")
    assert chosen(output) == "gfx908"
    listed = set(re.findall(r"^// .+\nOFFLOAD_ARCH(\w*):", output, re.MULTILINE))
    assert listed == {"", "_GENERICS", "_FALLBACK", "_STRICT", "_SKIP_UNSUPPORTED", "_COMPRESS", "_VERIFY"}
    assert "fallback: OFFLOAD_ARCH_FALLBACK" in project.configure("-DOFFLOAD_ARCH=native", status="fails")


def test_no_variable_of_the_users_leaks_in(work, cmake):
    text = "".join(path.read_text() for path in ROOT.glob("cmake/**/*.cmake"))
    words = set(re.findall(r"(?<![\w.])(?:arg_[A-Z_]+|[a-z][a-z_]*|HIP|CUDA|OFF)\b", text)) | {"missing", "arg_DEFAULT"}
    poison = "".join(f'set({word} zlib CACHE STRING "")\n' for word in sorted(words - {"top", "package"}))
    after = "add_subdirectory(sub)\noffloadarch_resolve(x TARGETS rdna4 COMPILER none)\nmessage(${x_TARGETS})"
    files = {"sub/CMakeLists.txt": f"offloadarch_select(COMPILER none){SHOW}", "poison.cmake": poison}
    plain = select(work / "plain", cmake, after=after, files=files).configure()
    project = select(work / "poisoned", cmake, after=after, files=files)
    poisoned = project.configure("-C", project.source / "poison.cmake")
    said = [re.findall(r"^(?:<|gfx|.*offloadarch:).*", output, re.MULTILINE) for output in (plain, poisoned)]
    assert said[0] == said[1] and len(said[0]) == 5


def test_a_flags_value_in_capitals_is_no_keyword(work):
    flags = "COMPILER_FLAGS -nogpulib -I INCLUDE -isystem SDK -D DEBUG"
    project = CMakeProject(work, f"{FIND}offloadarch_select(DEFAULT mi100 COMPILER {tool('clang-22')} {flags}){SHOW}")
    assert chosen(project.configure()) == "gfx908"


CUDA = '\nmessage("[${OffloadArch_TARGETS}|${CMAKE_CUDA_ARCHITECTURES}|$CACHE{CMAKE_CUDA_ARCHITECTURES}]")'


@pytest.mark.parametrize(
    ("arguments", "value", "expected"),
    [
        ("", "90", "sm_90;compute_90|90|90"),
        ("", "80-real;90a-virtual", "sm_80;compute_90a|80-real;90a-virtual|80-real;90a-virtual"),
        ("", "OFF", "|OFF|OFF"),
        ("DEFAULT cdna3 hopper", "80-real", "gfx942;sm_80|80-real|80-real"),
        ("DEFAULT cdna3 hopper", "OFF", "gfx942|OFF|OFF"),
        ("DEFAULT cdna3 SUPPORTED cdna", "80", "gfx942|80|80"),
        ("DEFAULT cdna3", "OFF", "gfx942|OFF|OFF"),
    ],
)
@pytest.mark.slow
def test_the_users_cuda_architectures(work, arguments, value, expected):
    project = select(work, None, arguments, CUDA)
    assert f"[{expected}]" in project.configure(f"-DCMAKE_CUDA_ARCHITECTURES={value}")
    assert f"[{expected}]" in project.configure()


@pytest.mark.parametrize("value", ["90", "all-major", "OFF"])
@pytest.mark.slow
def test_the_hook_keeps_cmakes_meaning_of_a_cuda_list(work, value):
    tool("nvcc")
    project = CMakeProject(work, "add_library(a a.cu)", languages="CUDA", files={"a.cu": ""})
    project.configure(hook(project.cmake), f"-DCMAKE_CUDA_ARCHITECTURES={value}", found=False)
    flags = re.findall(r"(?:--generate-code|-arch)=[^\s\"]+", (project.build / "build.ninja").read_text())

    def packed(arguments):
        plan = run("nvcc", "--dryrun", *arguments, "-c", project.source / "a.cu").output
        return set(re.findall(r"kind=(\w+),sm=(\w+)", plan))

    assert packed(flags) == packed({"90": ["-arch=sm_90"], "all-major": ["-arch=all-major"], "OFF": []}[value])
    assert bool(flags) == (value != "OFF")


def test_a_failure_of_ours_is_not_retried(work):
    count = work / "count"
    for name in ("python3", "python"):
        script(work / "bin" / name, f'echo >> "{count}"; echo offloadarch; echo MemoryError >&2; kill -9 $$')
    output = select(work, None).configure(env={"PATH": f"{work}/bin:{os.environ['PATH']}"}, status="fails")
    assert "its resolver failed" in output and "MemoryError" in output and "needs Python" not in output
    assert count.read_text() == "\n"


@pytest.mark.parametrize("name", ["a;b.txt", "a[b.txt"])
def test_a_file_with_an_odd_name_is_watched(work, cmake, name):
    project = select(work, cmake, files={name: "mi210"})
    assert chosen(project.configure(f'-DOFFLOAD_ARCH=@"{name}"')) == "gfx90a"
    write(project.source, {name: "mi100"})
    assert chosen(project.make()) == "gfx908"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("offloadarch_select(DEFUALT cdna)", "unknown keyword 'DEFUALT'"),
        ("offloadarch_select(DEFAULT cdna SUPORTED all)", "unknown keyword. Did you mean SUPPORTED?"),
        ("offloadarch_select(DEFAULT cdna REQUIRE mfma STRCT)", "unknown keyword"),
        ("offloadarch_select(DEFAULT cdna COMPILER_FLAGS -O2 STRCT)", "unknown keyword 'STRCT'"),
        ("set(OFFLOAD_ARCH mi100)\noffloadarch_select(DEFAULT cdna SUPORTED all)", "unknown keyword"),
        ("offloadarch_select(DEFAULT cdna SUPPORTED ${unset})", "SUPPORTED has no value"),
        ("offloadarch_select(LANGUAGE Fortran)", "HIP, CXX or CUDA"),
        ("offloadarch_resolve(x cdna)", "unknown keyword 'cdna'"),
        ("offloadarch_resolve(x)", "needs a prefix and TARGETS"),
        ("offloadarch_apply(absent)", "no target 'absent'"),
        ("add_library(a a.cpp)\noffloadarch_apply(a)", "OffloadArch_TARGETS is not set"),
        ("add_library(a a.cpp)\noffloadarch_apply(a FORM x)", "FORM"),
        ("add_library(a INTERFACE)\noffloadarch_apply(a)", "compiles nothing"),
        (
            "add_library(a a.cpp)\noffloadarch_resolve(x TARGETS ALLOW_EMPTY)\noffloadarch_apply(a FROM x)",
            "x_TARGETS is empty",
        ),
        ("add_library(a a.cpp)\noffloadarch_verify(a)", "no list"),
    ],
)
def test_bad_calls(work, call, words):
    assert words in CMakeProject(work, FIND + call).configure(status="fails")


def test_a_list_that_nothing_uses(work, cmake):
    project = CMakeProject(work, f"{FIND}offloadarch_select(DEFAULT cdna2 COMPILER none)", cmake)
    assert "resolve --format flags" in project.configure()
    assert "cmake/detail" not in select(work, cmake).configure()
