import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest

from helpers import CMakeProject, cli, hook, oldest, run, tool, write

SHOW = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
RECORD = 'file(WRITE "${CMAKE_BINARY_DIR}/seen" "${GPU_TARGETS} ${OWN_TOOLCHAIN}")\nset(x "${OffloadArch_FLAGS}")'


def test_variables_are_added_to_or_replaced_with_a_note():
    own = {"CMAKE_ARGS": "-DGGML_HIP=ON -DGPU_TARGETS='gfx900;gfx906' -DX=1", "PYTORCH_ROCM_ARCH": "gfx906"}
    done = cli("run", "mi300x", "--", *SHOW, env={**own, "TORCH_CUDA_ARCH_LIST": "8.0"})
    seen = json.loads(done.stdout)
    assert seen["CMAKE_ARGS"].startswith("-DGGML_HIP=ON -DX=1 -DOFFLOAD_ARCH=gfx942 ")
    assert (seen["PYTORCH_ROCM_ARCH"], seen["TORCH_CUDA_ARCH_LIST"]) == ("gfx942", "8.0")
    assert "'gfx906' in PYTORCH_ROCM_ARCH" in done.stderr and "gfx900;gfx906'\" in CMAKE_ARGS" in done.stderr
    again = cli("run", "mi300x", "--", *SHOW, env=seen)
    assert json.loads(again.stdout) == seen and not again.stderr


def test_only_what_a_tool_loses_or_can_not_take_is_said():
    assert cli("env", "h100").stderr == ""
    assert "flash-attention gets sm_80 in place of sm_89" in cli("env", "l4").stderr
    done = cli("env", "gfx942;amdgcnspirv")
    assert "GPU_ARCHS is not set" in done.stderr and "GPU_ARCHS" not in done.stdout
    assert "resolve --for spack" in cli("env", "h100", "--for", "spack", status=2).stderr


def test_the_command_is_the_process(work):
    cli("run", "mi300x", "--", "sh", "-c", "exit 7", status=7)
    cli("run", "mi300x", "--", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)
    assert cli("run", "--generics=FOLD", "rdna4", "--", "echo", "$HOME;", "--", "-h").stdout == "$HOME; -- -h\n"
    assert "without a shell" in cli("run", "mi300x", "--", "no such command", status=127).stderr
    cli("run", "mi300x", "--", write(work, {"text": ""}) / "text", status=126)
    assert "after --" in cli("run", "mi300x", status=2).stderr
    command = [sys.executable, "-m", "offloadarch", "run", "mi300x", "--", "sh", "-c", "echo $$"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert int(child.stdout.read()) == child.pid


@pytest.mark.parametrize(
    ("form", "shell", "script"),
    [
        ("sh", "dash", 'eval "$({})"; "$@"'),
        ("sh", "bash", 'eval "$({})"; "$@"'),
        ("fish", "fish", "{} | source; $argv"),
    ],
)
def test_env_is_safe_to_eval(work, form, shell, script):
    hostile = {"CMAKE_TOOLCHAIN_FILE": "/a b/'\"$(touch x)`touch x`\\'\\\n;é"}
    text = script.format(f"{sys.executable} -m offloadarch env 'rdna4;h100' --format {form}")
    seen = json.loads(
        run(tool(shell), "-c", text, "--" if shell == "fish" else shell, *SHOW, env=hostile, cwd=work).stdout
    )
    assert seen["OFFLOADARCH_DETAIL_TOOLCHAIN"] == hostile["CMAKE_TOOLCHAIN_FILE"] and not os.listdir(work)
    assert seen["PYTORCH_ROCM_ARCH"] == "gfx1200;gfx1201"


@pytest.mark.parametrize(("shell", "start"), [("fish", "set -gx "), ("bash", "export ")])
def test_env_speaks_to_the_shell_that_runs_it(shell, start):
    script = f"{sys.executable} -m offloadarch env mi300x; true"
    assert run(tool(shell), "-c", script, env={"SHELL": tool("fish")}).stdout.startswith(start)


def test_the_command_keeps_its_locale_and_gets_sigpipe():
    offloadarch = [sys.executable, "-m", "offloadarch", "run", "mi300x"]
    assert run("env", "-i", "LANG=C", *offloadarch, "--", "locale", "charmap").stdout == "ANSI_X3.4-1968\n"
    survivor = ["--", "sh", "-c", "kill -PIPE $$; exit 7"]
    run("sh", "-c", '"$@"; exit $?', "sh", *offloadarch, *survivor, status=128 + signal.SIGPIPE)


def test_dotenv_names_no_file_of_this_machine():
    text = cli("env", "rdna4", "--format", "dotenv").stdout
    assert "PYTORCH_ROCM_ARCH=gfx1200;gfx1201\n" in text and "-DGPU_TARGETS=gfx1200;gfx1201" in text and "/" not in text
    assert "line break" in cli("env", "rdna4", "--format", "dotenv", env={"CMAKE_ARGS": "a\nB=c"}, status=2).stderr


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("way", ["environment", "argument"])
@pytest.mark.slow
def test_cmake_keeps_the_users_toolchain(work, old, way):
    project = CMakeProject(work, RECORD, oldest("cmake") if old else None, languages="C")
    own = write(work, {"own.cmake": "set(OWN_TOOLCHAIN yes)"}) / "own.cmake"
    command = [project.cmake, "-S", project.source, "-B", project.build]
    first = (
        ["sh", "-c", '"$@"', "sh", *command] if way == "environment" else [*command, f"-DCMAKE_TOOLCHAIN_FILE={own}"]
    )
    cli("run", "mi210", "--", *first, env={"CMAKE_TOOLCHAIN_FILE": own})
    assert (project.build / "seen").read_text() == "gfx90a yes"
    cli("run", "mi300x", "--", *command)
    run(*command)
    assert (project.build / "seen").read_text() == "gfx942 yes"


@pytest.mark.slow
def test_cmake_that_a_python_build_starts(work):
    files = {"k.cu": "__global__ void k(int *p) { *p = 1; }"}
    files["pyproject.toml"] = '[project]\nname = "k"\nversion = "1"\n'
    project = CMakeProject(work, "add_library(k k.cu)\ninstall(TARGETS k)", languages="CUDA", files=files)
    tool("nvcc")
    build = "from scikit_build_core.build import build_wheel; build_wheel('.')"
    cli("run", "a100", "--", sys.executable, "-c", build, cwd=project.source)
    (wheel,) = project.source.glob("*.whl")
    assert any(name.endswith("libk.a") for name in zipfile.ZipFile(wheel).namelist())
    cli("inspect", wheel, "--expect", "a100")


@pytest.mark.slow
def test_a_makefile_that_calls_the_compilers(work):
    rules = f"all:\n\tHIP_PLATFORM=amd {tool('hipcc')} -c a.hip -o a.o\n\t{tool('nvcc')} -c b.cu -o b.o\n"
    write(
        work,
        {
            "Makefile": rules,
            "a.hip": "#include <hip/hip_runtime.h>\n__global__ void k() {}",
            "b.cu": "__global__ void k() {}",
        },
    )
    cli("run", "mi210:xnack-;gfx1030;8.9+PTX", "--", "make", cwd=work)
    cli("inspect", work / "a.o", "--expect", "mi210:xnack-;gfx1030")
    cli("inspect", work / "b.o", "--expect", "8.9+PTX")


def test_openmp(work):
    write(work, {"a.c": "void f(int *p) {\n#pragma omp target\n*p = 1;\n}"})
    flags = cli("resolve", "mi210:xnack+;gfx1030", "--for", "openmp").stdout.split()
    run(tool("clang-22"), "-fopenmp", "-nogpulib", *flags, "-c", "a.c", cwd=work)
    cli("inspect", work / "a.o", "--expect", "mi210:xnack+;gfx1030")


@pytest.mark.slow
def test_the_hook_keeps_a_projects_own_variables_in_step(work):
    kokkos = 'set(KOKKOS_SRC_PATH here)\nmessage("seen: ${Kokkos_ARCH_AMD_GFX90A}/${Kokkos_ARCH_AMD_GFX942_APU}")'
    gromacs = (
        'project(Gromacs NONE)\nset(GMX_HIP_TARGET_ARCH gfx801 CACHE STRING "")\nmessage("${GMX_HIP_TARGET_ARCH}!")'
    )
    files = {"k/CMakeLists.txt": kokkos, "g/CMakeLists.txt": gromacs}
    project = CMakeProject(work, "add_subdirectory(k)\nadd_subdirectory(g)", files=files)
    said = project.configure(hook(project.cmake), "-DKokkos_ENABLE_HIP=ON", "-DGMX_GPU=HIP", "-DOFFLOAD_ARCH=mi210")
    assert "seen: ON/\n" in said and "gfx90a!" in said and "nothing uses" not in said and "may build" not in said
    said = project.configure("-DOFFLOAD_ARCH=mi300a:xnack+", "-DGMX_HIP_TARGET_ARCH=gfx908")
    assert all(words in said for words in ("seen: /ON", "gfx942!", "gfx908 is replaced", "in place of gfx942:xnack+"))
    assert "one GPU" in project.configure("-DOFFLOAD_ARCH=mi210;mi300x", status="fails")
    assert "gfx801!" in project.configure("-UOFFLOAD_ARCH")


def test_a_second_list_takes_the_place_of_the_first(work):
    """The project does with its variables what GROMACS 2026 and ONNX Runtime do."""
    body = """
        if(NOT GMX_CUDA_ARCHITECTURES)
          set(GMX_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE STRING "")
        endif()
        message("gromacs: ${GMX_CUDA_ARCHITECTURES}!")
    """
    files = {"g/CMakeLists.txt": f"project(Gromacs NONE)\n{body}"}
    files["o/CMakeLists.txt"] = 'project(onnxruntime NONE)\nmessage("onnxruntime: ${CMAKE_CUDA_ARCHITECTURES}!")'
    project = CMakeProject(work, "add_subdirectory(o)\nadd_subdirectory(g)", files=files)
    command = [project.cmake, "-S", project.source, "-B", project.build, "-DGMX_GPU=CUDA", "-Donnxruntime_USE_CUDA=1"]
    cli("run", "sm_80", "--", *command)
    said = cli("run", "8.9+PTX", "--", *command).output
    assert "gromacs: 89!" in said and "onnxruntime: 89-real;89-virtual!" in said and "is ignored" not in said


def test_ggml_gets_its_own_values_of_the_usual_variables(work):
    show = 'message("${PROJECT_NAME}: ${CMAKE_HIP_ARCHITECTURES} ${GPU_TARGETS} ${CMAKE_CUDA_ARCHITECTURES}!")'
    project = CMakeProject(
        work, f"add_subdirectory(g)\n{show}", files={"g/CMakeLists.txt": f"project(ggml NONE)\n{show}"}
    )
    said = project.configure(
        hook(project.cmake), "-DGGML_HIP=ON", "-DGGML_CUDA=ON", "-DOFFLOAD_ARCH=gfx12-generic;rtx5090"
    )
    assert "ggml: gfx1200;gfx1201 gfx1200;gfx1201 120f-real!" in said
    assert "demo: gfx12-generic gfx12-generic 120-real!" in said


def test_run_gives_kokkos_the_apu(work):
    project = CMakeProject(work, 'set(KOKKOS_SRC_PATH here)\nmessage("apu: ${Kokkos_ARCH_AMD_GFX942_APU}")')
    command = [project.cmake, "-S", project.source, "-B", project.build, "-DKokkos_ENABLE_HIP=ON"]
    assert "apu: ON" in cli("run", "mi300a", "--", *command).output
    assert "apu: ON" in run(*command).output


@pytest.mark.parametrize(
    ("change", "warns"), [("POP_BACK BNB_ROCM_ARCH", False), ("APPEND BNB_ROCM_ARCH gfx906", True)]
)
def test_a_project_may_take_its_variable_apart(work, change, warns):
    project = CMakeProject(work, f"project(bitsandbytes NONE)\nlist({change})")
    said = project.configure(hook(project.cmake), "-DCOMPUTE_BACKEND=hip", "-DOFFLOAD_ARCH=mi210;mi300x")
    assert ("was changed to" in " ".join(said.split())) == warns


def test_the_hook_says_when_a_project_ignores_it(work):
    body = 'set(MY_GPU_ARCH "gfx906;gfx942" CACHE STRING "")\nadd_library(a a.cpp)\n'
    project = CMakeProject(work, body + "target_compile_options(a PRIVATE --offload-arch=gfx908)", languages="CXX")
    said = " ".join(project.configure(hook(project.cmake), "-DOFFLOAD_ARCH=mi300x").split())
    assert "MY_GPU_ARCH has gfx906. a has gfx908." in said
    project.configure("-DOFFLOAD_ARCH_STRICT=ON", status="fails")
