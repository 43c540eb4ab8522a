"""What the readers say about kernels, judged by llvm-readobj and cuobjdump."""

import random
import re

import pytest

from helpers import BARE, PRELUDE, cuobjdump, run, tool
from offloadarch.formats.io.limits import Unreadable
from offloadarch.vendors.amd.kernels import code_object as amd_kernels
from offloadarch.vendors.nvidia.kernels import cubin as nvidia_kernels

HIP = """
#define KERNEL __attribute__((global))
struct Big { char bytes[40]; };
KERNEL __attribute__((amdgpu_flat_work_group_size(1, 128))) void tiled(int *p, char c, Big big) {
  __attribute__((shared)) volatile int tile[100];
  tile[*p] = c;
  *p = tile[big.bytes[3]];
}
KERNEL void stack(int *p) { volatile int local[300]; local[*p] = 1; *p = local[p[1]]; }
"""
CUDA = """
struct Big { char bytes[40]; };
__global__ __launch_bounds__(128) void tiled(int *p, char c, Big big) {
  __shared__ volatile int tile[100];
  tile[*p] = c;
  *p = tile[big.bytes[3]];
}
__global__ void stack(int *p) { volatile int local[300]; local[*p] = 1; *p = local[p[1]]; }
"""


def code_object(folder, target, *flags):
    (folder / "k.hip").write_text(PRELUDE + HIP)
    device = [f"--offload-arch={target}", "--cuda-device-only", "--no-gpu-bundle-output"]
    run(tool("clang-22"), "-O2", *BARE, *device, *flags, "-c", "k.hip", "-o", "k.co", cwd=folder)
    return folder / "k.co"


def cubin(folder, target):
    (folder / "k.cu").write_text(CUDA)
    run(tool("nvcc"), f"-arch={target}", "-cubin", "k.cu", "-o", "k.cubin", cwd=folder)
    return folder / "k.cubin"


@pytest.mark.parametrize(("target", "version"), [("gfx90a", 4), ("gfx1100", 5), ("gfx12-generic", 6)])
def test_amd_kernels_are_as_llvm_readobj_sees_them(tmp_path, target, version):
    path = code_object(tmp_path, target, f"-mcode-object-version={version}")
    said = run(tool("llvm-readobj-22"), "--elf-output-style=GNU", "--notes", "--symbols", path).stdout
    entries = re.split(r"^  - ", said, flags=re.MULTILINE)[1:3]
    *kernels, _ = amd_kernels.read(path.read_bytes())
    assert len(kernels) == 2
    for kernel, entry in zip(kernels, entries, strict=True):
        field = dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.MULTILINE))
        arguments = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +(?!hidden)\w", entry)
        assert kernel.name == field["name"]
        assert re.search(rf" {kernel.size} FUNC .* {kernel.name}$", said, re.MULTILINE)
        assert kernel.launch.arguments == tuple((int(offset), int(size)) for offset, size in arguments)
        figures = {
            "max_flat_workgroup_size": kernel.launch.block_limit,
            "group_segment_fixed_size": kernel.launch.shared_bytes,
            "wavefront_size": kernel.launch.wave_size,
            "vgpr_count": kernel.registers,
            "sgpr_count": kernel.scalar_registers,
            "private_segment_fixed_size": kernel.stack_bytes,
        }
        assert figures == {name: int(field[name]) for name in figures}
    assert (kernels[0].launch.block_limit, kernels[0].launch.shared_bytes) == (128, 400)


@pytest.mark.parametrize("target", ["sm_80", "sm_120"])
def test_nvidia_kernels_are_as_cuobjdump_sees_them(tmp_path, target):
    path = cubin(tmp_path, target)
    usage = run(cuobjdump(), "--dump-resource-usage", path).stdout
    expected = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", usage)
    *kernels, _ = nvidia_kernels.read(path.read_bytes())
    found = [(k.name, str(k.registers), str(k.stack_bytes), str(k.launch.shared_bytes)) for k in kernels]
    assert sorted(found) == sorted(expected) and len(found) == 2

    elf = run(cuobjdump(), "--dump-elf", path).stdout
    arguments = re.findall(r"Offset\s*: 0x(\w+)\s+Size\s*: 0x(\w+)", elf)
    ours = {argument for kernel in kernels for argument in kernel.launch.arguments}
    assert ours == {(int(offset, 16), int(size, 16)) for offset, size in arguments} == {(0, 8), (8, 1), (9, 40)}
    assert sorted(kernel.launch.block_limit for kernel in kernels) == [0, 128]


@pytest.mark.parametrize(
    ("build", "target", "read"), [(code_object, "gfx1100", amd_kernels.read), (cubin, "sm_80", nvidia_kernels.read)]
)
def test_damage_is_refused_or_read_and_never_a_crash(tmp_path, build, target, read):
    whole = build(tmp_path, target).read_bytes()
    dice = random.Random(1)
    for _ in range(300):
        data = bytearray(whole)
        for _ in range(dice.choice([1, 4, 30])):
            data[dice.randrange(len(data))] = dice.choice([0, 255, dice.randrange(256)])
        try:
            assert read(bytes(data))
        except Unreadable:
            continue
    for share in (0.2, 0.5, 0.8):
        kept = int(len(whole) * share)
        for data in (whole[:kept], whole[:kept].ljust(len(whole), b"\0")):
            with pytest.raises(Unreadable):
                read(data)
