"""Each vendor's rules for lists, from tables."""

import pytest

from offloadarch import OffloadArchError, TargetId
from offloadarch.core import catalog
from offloadarch.core.catalog.releases import Release
from offloadarch.core.loading import rule
from offloadarch.core.model import models
from offloadarch.core.rules import clash, rules
from offloadarch.selection.resolution import Resolution
from offloadarch.vendors.nvidia import rules as nvidia
from offloadarch.vendors.nvidia.toolkit import CudaToolkit

T = TargetId.parse


def targets(text):
    return [T(word) for word in text.split()]


def shown(things):
    return " ".join(map(str, things))


@pytest.mark.parametrize(
    ("pair", "text"),
    [
        ("gfx90a:xnack+ gfx90a:xnack-", None),
        ("gfx90a gfx942:xnack+", None),
        ("sm_100 sm_100a", None),
        ("sm_100 compute_100f", None),
        ("compute_100 sm_100f", None),
        (
            "gfx90a gfx90a:xnack+",
            "gfx90a and gfx90a:xnack+ conflict: for one processor, a feature (xnack) is in every ID or in none. "
            "Write gfx90a for code that runs in any mode, or gfx90a:xnack+;gfx90a:xnack- for each mode.",
        ),
        (
            "gfx90a:xnack- gfx90a",
            "gfx90a:xnack- and gfx90a conflict: for one processor, a feature (xnack) is in every ID or in none. "
            "Write gfx90a for code that runs in any mode, or gfx90a:xnack+;gfx90a:xnack- for each mode.",
        ),
        (
            "sm_100 sm_100f",
            "sm_100 and sm_100f conflict: they give the same code, and nvcc refuses the pair. Keep one of them.",
        ),
    ],
)
def test_conflicts(pair, text):
    note = clash(*targets(pair))
    assert (note and (note.code, note.subject, str(note))) == (text and ("conflict", pair.replace(" ", ", "), text))


@pytest.mark.parametrize(
    ("wanted", "supported", "built"),
    [
        ("gfx90a", "gfx90a:xnack- gfx90a:xnack+", "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a:sramecc+", "gfx90a:xnack-", "gfx90a:sramecc+:xnack-"),
        ("gfx90a:xnack+", "gfx90a:xnack-", ""),
        ("sm_90", "sm_90a compute_90", "compute_90 sm_90a"),
        ("compute_90", "sm_90a", ""),
    ],
)
def test_narrowing(wanted, supported, built):
    assert shown(rules(T(wanted)).narrow(T(wanted), targets(supported))) == built


@pytest.mark.parametrize(
    ("ids", "clang", "cmake"),
    [
        ("gfx90a:xnack- gfx942", "--offload-arch=gfx90a:xnack- --offload-arch=gfx942", "gfx90a:xnack- gfx942"),
        ("sm_90a", "--offload-arch=sm_90a --no-cuda-include-ptx=all", "90a-real"),
        ("sm_90a compute_90a", "--offload-arch=sm_90a --no-cuda-include-ptx=all --cuda-include-ptx=sm_90a", "90a"),
        ("compute_80", "--offload-arch=sm_80 --no-cuda-include-ptx=all --cuda-include-ptx=sm_80", "80-virtual"),
        ("sm_80 compute_80", "--offload-arch=sm_80 --no-cuda-include-ptx=all --cuda-include-ptx=sm_80", "80"),
    ],
)
def test_flags(ids, clang, cmake):
    resolution = Resolution(tuple(targets(ids)))
    assert shown([*resolution.flags, *resolution.cuda_flags]) == clang
    assert shown(models()["hip" if "gfx" in ids else "cuda"].cmake_architectures(targets(ids))) == cmake


def test_nvidia_spellings():
    assert Resolution((T("sm_90a"),)).nvcc_flags == ["-gencode=arch=compute_90a,code=sm_90a"]
    assert models()["cuda"].read_cmake_architectures("75;80-real;90a;all") == "75+ptx;80-real;90a+ptx;all"
    assert [nvidia.read(word) for word in ("90a-virtual", "gfx942", "x")] == [T("compute_90a"), None, None]
    toolkit = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_120", "sm_121"]
    assert (
        shown(CudaToolkit().meaning("all-major", Release((13, 0), toolkit))) == "sm_75 sm_80 sm_90 sm_120 compute_120"
    )
    assert shown(CudaToolkit().meaning("all", Release((13, 0), toolkit))) == f"{shown(toolkit)} compute_120"


@pytest.mark.parametrize(
    ("target", "retirement", "obsolescence"),
    [
        ("sm_90", None, None),
        ("sm_50", "sm_50 is retired from CUDA 13.0 on.", None),
        ("sm_101", "sm_101 is retired from CUDA 13.0 on, which calls it sm_110.", None),
        (
            "sm_35",
            "sm_35 is retired from CUDA 12.0 on.",
            "is retired: CUDA 12.0 removed it, and the oldest in use is sm_50",
        ),
    ],
)
def test_old_nvidia_targets(target, retirement, obsolescence):
    assert (nvidia.PART.retirement(T(target)), nvidia.PART.obsolescence(T(target))) == (retirement, obsolescence)


@pytest.mark.parametrize(
    ("target", "gpus"),
    [("gfx90a:xnack+", "gfx90a:xnack+"), ("gfx12-generic", "gfx1200 gfx1201"), ("compute_90a", "sm_90")],
)
def test_an_id_as_gpus_to_run_on(target, gpus):
    assert shown(rule(T(target)).gpus(T(target))) == gpus


def test_spirv_is_no_gpu():
    with pytest.raises(OffloadArchError) as caught:
        rule(T("amdgcnspirv")).gpus(T("amdgcnspirv"))
    assert caught.value.details[0][:2] == ("bad-selection", "amdgcnspirv")
    assert str(caught.value) == "amdgcnspirv is code, not a GPU to run on. Name processors, products or native."


AMD, KIND, FAMILY = "every AMD processor from gfx900 on", "a kind of AMD GPU", "a number family"


@pytest.mark.parametrize(
    ("name", "forms", "groups"),
    [
        (
            "gfx900",
            "gfx900",
            [("amd", AMD, True), ("all", AMD, True), ("dgpu", KIND, True)]
            + [(family, FAMILY, True) for family in ("gfx9", "gfx9xx", "gfx90x")],
        ),
        (
            "gfx803",
            "gfx803",
            [("amd", AMD, False), ("dgpu", KIND, False)]
            + [(family, FAMILY, True) for family in ("gfx8", "gfx8xx", "gfx80x")],
        ),
        ("gfx11-generic", "gfx11-generic", [("amd", AMD, False)]),
        ("sm_90", "sm_90 compute_90 sm_90a compute_90a", [("nvidia", "every NVIDIA processor from sm_50 on", True)]),
        ("sm_50", "sm_50 compute_50", [("nvidia", "every NVIDIA processor from sm_50 on", True)]),
        ("sm_35", "sm_35 compute_35", [("nvidia", "every NVIDIA processor from sm_50 on", False)]),
    ],
)
def test_forms_and_groups(name, forms, groups):
    vendor, processor = rules(T(name)), catalog.processor(name)
    assert (shown(vendor.forms(processor)), list(vendor.groups(processor))) == (forms, groups)


@pytest.mark.parametrize(
    ("target", "lines"),
    [
        (
            "gfx1250",
            "triples: amdgcn-amd-amdhsa, amdgpu12.50-amd-amdhsa; sramecc: selectable from LLVM 23; xnack: always on; "
            "generic: gfx12-5-generic",
        ),
        ("amdgcnspirv", "triples: spirv64-amd-amdhsa; sramecc: unsupported; xnack: unsupported; generic: None"),
        ("sm_120f", "CUDA: >=12.9; triples: nvptx64-nvidia-cuda; suffixes: a, f; runs on: sm_120, sm_121"),
    ],
)
def test_descriptions(target, lines):
    assert "; ".join(f"{key}: {value}" for key, value in rules(T(target)).describe(T(target)).items()) == lines
