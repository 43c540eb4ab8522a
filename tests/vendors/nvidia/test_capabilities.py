"""NVIDIA's capabilities, against what ptxas assembles and what the compilers' device passes define."""

import re

import pytest

from helpers import run, tool
from offloadarch import TargetId
from offloadarch.builds.emit import headers
from offloadarch.core import catalog
from offloadarch.core.rules import rules
from offloadarch.core.target_id import capabilities, releases

SUM, A, B = "{f0,f1,f2,f3}", "{r0,r1,r2,r3}", "{r4,r5}"
MMA = "mma.sync.aligned"
INSTRUCTIONS = {
    "matrix": f"{MMA}.m16n8k8.row.col.f32.f16.f16.f32 {SUM}, {B}, {{r0}}, {SUM}",
    "matrix_bf16": f"{MMA}.m16n8k16.row.col.f32.bf16.bf16.f32 {SUM}, {A}, {B}, {SUM}",
    "matrix_f64": f"{MMA}.m8n8k4.row.col.f64.f64.f64.f64 {{d0,d1}}, {{d2}}, {{d3}}, {{d0,d1}}",
    "fp8": "cvt.rn.satfinite.e5m2x2.f32 h0, f0, f1",
    "fp8_ocp": "cvt.rn.satfinite.e4m3x2.f32 h0, f0, f1",
    "fp4": "cvt.rn.satfinite.e2m1x2.f32 b0, f0, f1",
    "fp64": "fma.rn.f64 d0, d1, d2, d3",
    "atomic_add_f64": "atom.global.add.f64 d0, [q0], d1",
    "mma": f"{MMA}.m8n8k4.row.col.f16.f16.f16.f16 {A}, {B}, {B}, {A}",
    "mma_fp8": f"{MMA}.m16n8k32.row.col.f32.e4m3.e4m3.f32 {SUM}, {A}, {B}, {SUM}",
    "mma_scale": f"{MMA}.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 {SUM}, {A}, {B}, {SUM}, "
    "r6, {0,0}, r7, {0,0}",
    "wgmma": f"wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {SUM}, q0, q1, 1, 1, 1, 0, 0",
    "tcgen05": "tcgen05.mma.cta_group::1.kind::f16 [r0], q0, q1, r1, p0",
    "tma": "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [r0], [q0, {r1}], [r2]",
    "cp_async": "cp.async.ca.shared.global [r0], [q0], 16",
    "clusters": "barrier.cluster.arrive",
}
REGISTERS = ".reg .b32 r<8>; .reg .f32 f<4>; .reg .f64 d<4>; .reg .b64 q<2>; .reg .b16 h0; .reg .b8 b0; .reg .pred p0;"
QUICK = ("sm_75", "sm_90", "sm_90a", "sm_100a", "sm_120f")
CUBINS = [
    form
    for processor in catalog.processors().values()
    for form in rules(processor).forms(processor)
    if form.vendor == "nvidia" and not form.ptx
]


def cases(targets):
    return [pytest.param(each, id=str(each), marks=() if str(each) in QUICK else pytest.mark.slow) for each in targets]


IN_CUDA_13 = cases(each for each in CUBINS if releases(each).toolkit.holds((13, 0)))


def test_every_capability_has_an_instruction():
    assert INSTRUCTIONS.keys() == catalog.own_capabilities()["nvidia"].keys()


@pytest.mark.parametrize("target", IN_CUDA_13)
def test_a_target_has_exactly_what_ptxas_assembles(tmp_path, target):
    def assemble(names):
        """Return the names that ptxas refuses. Each instruction is on a line of its own, from the second on."""
        body = "".join(f"{INSTRUCTIONS[name]};\n" for name in names)
        head = f".version 9.0 .target {target} .address_size 64 .entry k() {{ {REGISTERS}\n"
        (tmp_path / "k.ptx").write_text(f"{head}{body}ret; }}\n")
        done = run(tool("ptxas"), f"-arch={target}", "k.ptx", "-o", "k.cubin", cwd=tmp_path, status=None)
        refused = {names[int(line) - 2] for line in re.findall(r"line ([0-9]+); error", done.output)}
        assert bool(refused) == bool(done.returncode), done.output
        return refused

    held = capabilities(target) - {"wave32"}
    assert assemble(list(INSTRUCTIONS)) == INSTRUCTIONS.keys() - held
    assert not assemble(sorted(held))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("include")
    headers.write(str(folder))
    lines = (f"#if OFFLOADARCH_HAS_{name.upper()}\nint has_{name};\n#endif\n" for name in catalog.capabilities())
    (folder / "k.cu").write_text('#include "offloadarch/arch.h"\n' + "".join(lines))
    return folder / "k.cu"


@pytest.mark.parametrize("target", IN_CUDA_13)
def test_the_macros_in_nvccs_device_pass(source, target):
    said = run(tool("nvcc"), "-E", f"-gencode=arch={str(target).replace('sm', 'compute')},code={target}", source)
    assert set(re.findall(r"int has_(\w+);", said.stdout)) == capabilities(target)


@pytest.mark.parametrize("target", cases(each for each in CUBINS if releases(each).llvm.holds((22,))))
def test_the_macros_in_clangs_device_pass(source, target):
    flags = ["-E", "-Wundef", "-Werror=undef", "-nocudainc", "-nocudalib", "--cuda-device-only"]
    said = run(tool("clang-22"), *flags, f"--offload-arch={target}", source, "-o", "-")
    assert set(re.findall(r"int has_(\w+);", said.stdout)) == capabilities(target)


def test_ptx_has_what_its_cubin_has():
    assert capabilities(TargetId.parse("compute_90a")) == capabilities(TargetId.parse("sm_90a"))
