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


@pytest.mark.parametrize("compiler", ["clang-22", "hipcc"])
def test_a_part_takes_the_place_of_the_list(work, compiler):
    (flag_list,) = (each for each in flag_lists() if each.name == "flags")
    whole, part = (offloadarch.resolve(each).targets for each in ("gfx900;gfx908;gfx90a", "gfx908;gfx90a:xnack+"))
    instead = flag_list.flags_instead(part, whole)
    write(work, {"k.hip": kernel()})
    flags = [*BARE, *flag_list.flags(whole), *instead, "--cuda-device-only"]
    run(tool(compiler), *flags, "-c", "k.hip", "-o", "k.co", cwd=work, env={"HIP_PLATFORM": "amd"})
    assert set(offloadarch.inspect(work / "k.co").targets) == flag_list.targets_after(instead, whole) == set(part)


def test_a_part_of_clangs_cuda_list_loses_the_lists_ptx():
    (flag_list,) = (each for each in flag_lists() if each.name == "cuda_flags")
    whole, part = (offloadarch.resolve(each).targets for each in ("8.0+PTX;9.0", "8.0"))
    assert flag_list.targets_after(flag_list.flags_instead(part, whole), whole) == set(part)
