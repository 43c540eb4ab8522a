"""The variables and the command that a build gets, from tables."""

import re

import pytest

from helpers import cli, gpu, ids, topology, write
from offloadarch import OffloadArchError
from offloadarch.builds.steering import argument_lists, own_variables, shells
from offloadarch.builds.steering.chosen import ChosenList
from offloadarch.builds.steering.environment import SteeredBuild, environment
from offloadarch.commands.resolve.command import resolve
from offloadarch.selection.request import Request


def steered(selection, command="", inherited=None, **options):
    return environment(
        ChosenList(Request(selection), resolve), SteeredBuild(inherited or {}, command.split(), **options)
    )


@pytest.mark.parametrize("command", ["cmake -B build", "cmake ..", "/usr/bin/cmake --preset gpu", "CMake.exe -S ."])
def test_a_cmake_that_configures_gets_the_list_as_arguments(command):
    *own, definition, preload = steered("mi300x", command).command
    assert (own, definition) == (command.split(), "-DOFFLOAD_ARCH=gfx942")
    assert preload.startswith("-C") and preload.endswith("/cmake/offloadarch-preload.cmake")


@pytest.mark.parametrize(
    "command",
    ["cmake --build build", "cmake --install build", "cmake -E echo", "cmake -P a.cmake", "cmake", "ninja -C build"],
)
def test_any_other_command_stays_as_it_is(command):
    assert steered("mi300x", command).command == command.split()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("-DA=1 -DGPU_TARGETS=gfx906 -DB=2", "-DA=1 -DB=2"),
        ("-DGPU_TARGETS:STRING='gfx900;gfx906'  -DB=2 ", "-DB=2"),
        ('"-DCMAKE_CUDA_ARCHITECTURES=80;90"', ""),
        ("-D GPU_TARGETS=gfx906 -D A=1", "-D A=1"),
        ('-DCMAKE_CUDA_FLAGS="-O3 -DOFFLOAD_ARCH=1"', '-DCMAKE_CUDA_FLAGS="-O3 -DOFFLOAD_ARCH=1"'),
        (r"-DFLAGS=-O3\ -DOFFLOAD_ARCH=1", r"-DFLAGS=-O3\ -DOFFLOAD_ARCH=1"),
        (r"-DROOT=C:\rocm\bin -DOFFLOAD_ARCH=x", r"-DROOT=C:\rocm\bin"),
        ("-DAUTHOR=O'Neil -DAMDGPU_TARGETS=gfx906 -DB=#2", "-DAUTHOR=O'Neil -DB=#2"),
        ("-DA=#1 -DGPU_TARGETS=x\n-DB=''", "-DA=#1\n-DB=''"),
        ("-DGPU_TARGETS_X=1 -Cmine.cmake '-C/a b/offloadarch-preload.cmake'", "-DGPU_TARGETS_X=1 -Cmine.cmake"),
    ],
)
def test_the_users_cmake_args_stay_as_they_were_written(text, kept):
    assert argument_lists.split_cmake_args(text).kept == kept


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("-O3 -arch=sm_70 -lineinfo", "-O3 -lineinfo"),
        ("-gencode arch=compute_70,code=sm_70 --gpu-code sm_70 -t 2", "-t 2"),
        ('-Xcompiler "-O2 -arch x86_64"', '-Xcompiler "-O2 -arch x86_64"'),
    ],
)
def test_the_users_nvcc_flags_stay(text, kept):
    assert (
        steered("h100", "make", {"NVCC_APPEND_FLAGS": text}).variables["NVCC_APPEND_FLAGS"]
        == f"{kept} -gencode=arch=compute_90,code=sm_90"
    )


@pytest.mark.parametrize(
    "command",
    [
        "cmake --help-command project",
        "cmake --version=v.txt",
        "cmake -Pa.cmake",
        "cmake --list-presets",
        "cmake -N -L b",
    ],
)
def test_a_cmake_that_only_answers_gets_no_arguments(command):
    assert steered("mi300x", command).command == command.split()


def test_a_wrapped_cmake_gets_the_arguments():
    assert "-DOFFLOAD_ARCH=gfx942" in steered("mi300x", "env CC=clang nice -n 5 cmake -B build").command


@pytest.mark.parametrize(
    ("command", "is_set"),
    [
        (["make", "-C", "cmake"], True),
        (["./build.sh", "python"], True),
        (["env", "PYTHON=/usr/bin/python", "make", "pip"], True),
        (["sh", "-c", "echo pip && make"], True),
        (["sh", "-c", "echo 'open"], True),
        (["pip3.12", "install", "."], False),
        (["env", "MAX_JOBS=4", "pip", "install", "."], False),
        (["sudo", "-u", "builder", "timeout", "1h", "python3", "setup.py"], False),
        (["sh", "-c", "pip install ."], False),
        (["bash", "-lc", "cd src&&MAX_JOBS=4 uv pip install ."], False),
        (["bash", "-e", "-c", "cd build\ncmake ..\nmake"], False),
    ],
)
def test_nvcc_gets_flags_unless_a_build_system_gives_it_targets(command, is_set):
    found = environment(ChosenList(Request("h100"), resolve), SteeredBuild({}, command))
    assert ("NVCC_APPEND_FLAGS" in found.variables, found.details) == (is_set, ())


def test_a_script_that_may_need_the_flags_is_told():
    found = environment(ChosenList(Request("h100"), resolve), SteeredBuild({}, ["sh", "-c", "python gen.py; make"]))
    assert [note.reason for note in found.details] == ["NVCC_APPEND_FLAGS is not set, as the command also runs python."]


@pytest.mark.parametrize("selection", ["gfx90a:xnack+", "l4", "v100", "gfx11-generic", "gfx942;amdgcnspirv", "8.0+PTX"])
def test_run_says_nothing_about_tools_that_are_not_in_use(selection):
    assert steered(selection, "make").details == ()


@pytest.mark.parametrize(
    "command",
    ["pip install flash_attn==2.8.3", "uv pip install git+https://example.org/flash-attention.git", "pip install src"],
)
def test_run_speaks_of_a_tool_that_is_in_use(command, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"src/flash_attn/flash_attn_interface.py": ""}))
    assert [note.reason for note in steered("l4", command).details] == ["flash-attention gets sm_80 in place of sm_89."]
    with pytest.raises(OffloadArchError, match="does not build gfx1030"):
        steered("gfx1030", command)


def test_a_tool_in_use_decides_a_shared_variable():
    assert steered("gfx90a:xnack+", "pip install .").variables["PYTORCH_ROCM_ARCH"] == "gfx90a:xnack+"
    assert steered("gfx90a:xnack+", "pip install vllm").variables["PYTORCH_ROCM_ARCH"] == "gfx90a"


def test_a_tool_that_rejects_a_processor_itself_is_left_to_do_so():
    assert steered("gfx1030", "make").variables["GPU_ARCHS"] == "gfx1030"
    assert "FLASH_ATTN_CUDA_ARCHS" not in steered("v100", "make").variables


def test_amrex_gets_the_separators_of_its_make_build():
    variables = steered("gfx90a;gfx942;a100;h100", "make").variables
    assert (variables["AMREX_AMD_ARCH"], variables["AMREX_CUDA_ARCH"]) == ("gfx90a,gfx942", "8.0 9.0")


@pytest.mark.parametrize(
    ("selection", "passed_on"),
    [
        ("mi300a", "mi300a"),
        ("AMD Instinct MI300A:xnack+;mi210", "gfx90a,mi300a:xnack+"),
        ("mi300a;mi300x", "mi300a,mi300x"),
        ("mi300x;a100", "gfx942,sm_80"),
        ("cdna3", "gfx942"),
    ],
)
def test_a_product_that_a_tool_sets_apart_is_passed_on(selection, passed_on):
    assert steered(selection).variables["OFFLOAD_ARCH"] == passed_on
    assert ids(passed_on) == ids(selection)


@pytest.mark.parametrize(("device", "passed_on"), [(0x74A0, "mi300a"), (0x74A1, "gfx942")])
def test_a_detected_product_is_passed_on(device, passed_on, tmp_path, monkeypatch):
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(topology(tmp_path, gpu(90402, device_id=device))))
    saved = write(tmp_path, {"mi300a.json": cli("detect", "--format", "json").stdout}) / "mi300a.json"
    assert [steered(each).variables["OFFLOAD_ARCH"] for each in ("native", f"@{saved}")] == [passed_on, passed_on]


def test_a_projects_own_variable_reaches_make_and_cmake():
    own = {"own_variables": {"GPUS": "gfx90a;gfx942"}}
    assert steered("cdna2", "make all", **own).command == ["make", "all", "GPUS=gfx90a;gfx942"]
    assert steered("cdna2", "cmake .", **own).command[-1] == "-DGPUS=gfx90a;gfx942"
    found = steered("cdna2", "./build.sh", {"CMAKE_ARGS": "-DGPUS=gfx803 -DA=1"}, **own)
    assert (found.command, found.variables["GPUS"]) == (["./build.sh"], "gfx90a;gfx942")
    assert re.fullmatch(r"-DA=1 .* -DGPUS=gfx90a;gfx942", found.variables["CMAKE_ARGS"])
    assert [note.reason for note in found.details] == ["replaced '-DGPUS=gfx803' in CMAKE_ARGS."]


def test_set_takes_the_formats_of_resolve():
    options = ["A", "B:comma", "C:SPACE", "D:flags", "E:lines", "A:cmake"]
    said = cli("env", "gfx90a;gfx942", "--format=sh", "--for=torch", *(f"--set={option}" for option in options)).stdout
    assert re.split(r"\n(?=export)", said)[2:7] == [
        "export A='gfx90a;gfx942'",
        "export B=gfx90a,gfx942",
        "export C='gfx90a gfx942'",
        "export D='--offload-arch=gfx90a --offload-arch=gfx942'",
        "export E='gfx90a\ngfx942'",
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        *(([name], "is not a variable's name") for name in ("", "1A", "A=1", "A B", "A;rm", "\u00e9", "A\n", ":comma")),
        (["A:yaml"], "'yaml' is not a format"),
        (["A:"], "'' is not a format"),
        (["CMAKE_ARGS"], "sets CMAKE_ARGS itself"),
        (["A", "A:comma"], "two formats"),
    ],
)
def test_a_bad_set_is_refused(options, said):
    with pytest.raises(OffloadArchError, match=said):
        own_variables.parse(options)


@pytest.mark.parametrize("value", ["100%", "a\nb", 'a" & calc', "!x!"])
def test_cmd_gets_only_what_stays_text(value):
    assert shells.assignments("cmd", {"A": "a&b;c"}) == ['set "A=a&b;c"']
    with pytest.raises(OffloadArchError, match="cmd would not take"):
        shells.assignments("cmd", {"A": value})
