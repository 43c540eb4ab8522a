"""The targets that a command's arguments leave, judged by what the compiler then builds."""

import pytest

import offloadarch
from helpers import BARE, kernel, run, tool, write
from offloadarch.core.compiler import flag_lists

COMMANDS = {
    "flags": ["clang-22", "-x", "hip", *BARE],
    "nvcc_flags": ["nvcc", "-fatbin"],
}


@pytest.mark.parametrize(
    ("name", "given", "arguments"),
    [
        ("flags", "gfx942;gfx1100", "--no-offload-arch=gfx1100 --offload-arch=gfx90a:xnack+,gfx908"),
        ("flags", "gfx942;gfx1100", "--offload-arch=gfx908 --no-offload-arch=all --offload-arch=gfx1030"),
        ("nvcc_flags", "sm_90", "-arch sm_80"),
        ("nvcc_flags", "sm_90", "-gencode arch=compute_80,code=[sm_86,compute_80]"),
    ],
)
def test_targets_after(work, name, given, arguments):
    (flag_list,) = (each for each in flag_lists() if each.name == name)
    targets = offloadarch.resolve(given).targets
    program, *flags = COMMANDS[name]
    write(work, {"k.cu": kernel(), "k.ptx": ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }"})
    source = ["k.ptx"] if name == "nvcc_flags" else ["-c", "k.cu"]
    run(tool(program), *flags, *flag_list.flags(targets), *arguments.split(), *source, "-o", "k.out", cwd=work)
    assert flag_list.targets_after(arguments.split(), targets) == set(offloadarch.inspect(work / "k.out").targets)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "sm_80 sm_90 compute_90"),
        ("--no-cuda-include-ptx=all", "sm_80 sm_90"),
        ("--cuda-include-ptx=all --no-offload-arch=sm_90", "sm_80 compute_80"),
    ],
)
def test_the_ptx_that_clang_keeps(arguments, expected):
    (flag_list,) = (each for each in flag_lists() if each.name == "cuda_flags")
    left = flag_list.targets_after(arguments.split(), offloadarch.resolve("8.0;9.0+PTX;gfx942").targets)
    assert " ".join(map(str, sorted(left))) == expected


@pytest.mark.parametrize(
    "flag_list", [each for each in flag_lists() if each.clearing_flags], ids=lambda each: each.name
)
def test_clearing_flags_take_back_the_list(flag_list):
    given = offloadarch.resolve("gfx942;gfx90a;8.0+PTX;9.0").targets
    instead = flag_list.flags(offloadarch.resolve("gfx90a;8.0").targets)
    assert flag_list.targets_after([*flag_list.clearing_flags, *instead], given) == flag_list.targets_after(instead)
