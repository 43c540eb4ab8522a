"""`compare` from end to end, on what clang, hipcc and nvcc really make."""

import json
import os
import re

import pytest

import offloadarch
from helpers import BARE, PRELUDE, cli, compile_hip, cuobjdump, run, script, system_file, tool, write
from offloadarch.core.catalog import occupancy

KERNELS = """
#define KERNEL __attribute__((global)) void
#ifdef __gfx1201__
#define BLOCK 64
#define SCALE 3
#define DOT(a, b) __builtin_amdgcn_udot4(a, b, 0, false)
#else
#define BLOCK 256
#define SCALE 77
#define DOT(a, b) (a * b)
#endif
KERNEL blind(int *p) { *p += 1; }
KERNEL scaled(int *p) { *p += SCALE; }
KERNEL dot(unsigned *p) { *p = DOT(p[0], p[1]); }
namespace ns {
template <class T> __attribute__((amdgpu_flat_work_group_size(1, BLOCK))) KERNEL tuned(T *p) { *p = 1; }
template KERNEL tuned(int *);
}
"""
CUDA = """
namespace { __global__ void hidden(int *p) { *p += 1; } }
__global__ void tiled(int *p) {
#if __CUDA_ARCH__ >= 860
  __shared__ volatile int tile[64];
#else
  __shared__ volatile int tile[128];
#endif
  tile[*p] = 1;
  *p = tile[p[1]];
}
__global__ void dot(int *p) {
#if __CUDA_ARCH__ >= 860
  *p = __dp4a(p[0], p[1], 0);
#else
  *p = p[0] * p[1];
#endif
}
void launch() { hidden<<<1, 1>>>(0); }
"""
BLIND = PRELUDE + "__attribute__((global)) void blind(int *p) { *p += 1; }\n"


def verdicts(pair):
    return {kernel.name.partition("(")[0] or "hidden": kernel.verdict for kernel in pair.kernels}


def build_folder(folder, files, flags="--offload-arch=gfx12-generic", compiler=None):
    """The sources are in `folder`, and their commands in `folder`/build."""
    compiler = compiler or [tool("clang++-22"), *BARE]
    commands = [
        {"directory": str(folder / "build"), "file": f"../{name}"}
        | {"arguments": [*map(str, compiler), "-O2", *flags.split(), "-c", f"../{name}", "-o", f"{name}.o"]}
        for name in files
        if not name.endswith(".h")
    ]
    return write(folder, {**files, "build/compile_commands.json": json.dumps(commands)}) / "build"


@pytest.fixture(scope="module")
def fat(tmp_path_factory):
    path = tmp_path_factory.mktemp("fat") / "fat.o"
    compile_hip(path, "-O2", "--offload-arch=gfx1200,gfx1201,gfx12-generic", text=PRELUDE + KERNELS)
    return path


def test_a_built_file(fat):
    result = offloadarch.compare(fat)
    assert not result
    assert [(str(pair.target), pair.verdict) for pair in result.pairs] == [("gfx1200", "same"), ("gfx1201", "unsafe")]
    expected = {"blind": "same", "scaled": "close", "dot": "differs", "void ns::tuned<int>": "unsafe"}
    assert verdicts(result.pairs[1]) == expected


def test_the_text_and_the_json(fat):
    done = cli("compare", fat, status=1)
    assert re.sub(r"[\d,]+ bytes", "N", done.stdout).splitlines() == [
        "gfx1200 -> gfx12-generic: same (kernels: 4 same); leaving it out saves N",
        "gfx1201 -> gfx12-generic: unsafe (kernels: 1 unsafe, 1 differs, 1 close, 1 same); leaving it out saves N",
        "  unsafe: ns::tuned<int>(int*)",
        "    block size limit 64 -> 256",
        "  differs: dot(unsigned int*)",
        "    dot instructions 1 -> 0",
        "The shortest safe list:",
        "gfx1200;gfx1201",
    ]
    done = cli("compare", fat, "--ignore", "ns::tuned", "--ignore", "dot*", "--format", "json")
    document = json.loads(done.stdout)
    assert (document["schema"], document["shortest"]) == (1, ["gfx12-generic"])
    assert {"target": "gfx1201", "instead": "gfx12-generic", "verdict": "close"}.items() <= document["pairs"][1].items()
    assert list(document["pairs"][1]["kernels"][0]) == ["name", "verdict", "reason", "bytes"]
    assert "evidence and not proof" in done.stderr
    for as_shown in ("ns::tuned<int>(int*)", "ns::tuned<i*"):
        assert "ignored 1 kernel " in cli("compare", fat, "--ignore", as_shown).stderr


def test_compressed_code_gets_the_same_verdicts(fat, work):
    compile_hip(
        work / "z.o", "-O2", "--offload-arch=gfx1201,gfx12-generic", "--offload-compress", text=PRELUDE + KERNELS
    )
    assert offloadarch.compare(work / "z.o").pairs[0].kernels == offloadarch.compare(fat).pairs[1].kernels


def test_without_a_disassembler_it_says_what_goes_unnoticed(fat):
    done = cli("compare", fat, env={"PATH": "/none"}, status=1)
    assert "go unnoticed, as there is no llvm-objdump" in done.stderr and "2 close" in done.stdout


def test_a_function_outside_the_kernels_counts(work):
    text = PRELUDE + KERNELS.partition("KERNEL blind")[0]
    text += "__attribute__((device, noinline)) int f(int x) { return x + SCALE; } KERNEL k(int *p) { *p = f(*p); }"
    compile_hip(work / "f.o", "-O2", "--offload-arch=gfx1201,gfx12-generic", text=text)
    assert offloadarch.compare(work / "f.o").pairs[0].verdict == "close"
    assert offloadarch.compare(build_dir=build_folder(work, {"f.hip": text})).pairs[1].verdict == "differs"


def test_bad_files_are_never_the_same(fat, work):
    compile_hip(work / "lone.o", "--offload-arch=gfx1200,gfx90a")
    compile_hip(work / "rdc.o", "--offload-arch=gfx1200,gfx12-generic", "-fgpu-rdc")
    whole = fat.read_bytes()
    (work / "cut.o").write_bytes(whole[: len(whole) // 2])
    (work / "notes.o").write_bytes(whole.replace(b"amdhsa.kernels", b"\xc1" * 14))
    causes = {
        "lone.o": "no pair to compare",
        "rdc.o": "not linked",
        "cut.o": "can't read",
        "notes.o": "metadata can't be decoded",
        "absent": "absent",
    }
    for name, cause in causes.items():
        with pytest.raises(offloadarch.OffloadArchError, match=cause) as caught:
            offloadarch.compare(work / name)
        assert caught.value.exit_code == 2


def test_nvidias_code_as_a_file_and_as_a_source(work, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(cuobjdump()), prepend=os.pathsep)
    flags = "-gencode=arch=compute_80,code=sm_80 -gencode arch=compute_86,code=[sm_86,compute_86]"
    build = build_folder(work, {"k.cu": CUDA}, flags, [tool("nvcc")])
    run("nvcc", *flags.split(), "-Xfatbin=-compress-all", "-fatbin", "k.cu", "-o", "k.fatbin", cwd=work)
    for result in (offloadarch.compare(work / "k.fatbin"), offloadarch.compare(build_dir=build)):
        (pair,) = result.pairs
        reasons = {kernel.name: kernel.reason for kernel in pair.kernels if kernel.verdict in ("unsafe", "differs")}
        assert reasons.keys() == {"tiled(int*)", "dot(int*)"} and len(pair.kernels) == 3
        assert reasons["tiled(int*)"] == "bytes of shared memory 256 -> 512"
        assert reasons["dot(int*)"].startswith("dot instructions 1 -> 0")
        assert list(map(str, result.shortest)) == ["sm_80", "sm_86", "compute_86"]


def test_a_build_folder_shows_what_the_source_tells_apart_and_is_left_alone(work):
    build = build_folder(work, {"a.hip": PRELUDE + KERNELS})
    result = offloadarch.compare(build_dir=build)
    expected = {"blind": "same", "scaled": "differs", "dot": "differs", "void ns::tuned<int>": "unsafe"}
    assert verdicts(result.pairs[1]) == expected
    assert list(map(str, result.shortest)) == ["gfx1200", "gfx1201"]
    assert os.listdir(build) == ["compile_commands.json"]


@pytest.mark.parametrize("flags", ["", "-fgpu-rdc -g -Werror -MD -MF a.d"])
def test_code_that_ignores_the_chip_is_folded(work, flags):
    build = build_folder(work, {"a.hip": BLIND}, f"--offload-arch=gfx1100,gfx1151,gfx90a {flags}")
    result = offloadarch.compare(build_dir=build)
    assert {pair.verdict for pair in result.pairs} <= {"same", "close"}
    assert list(map(str, result.shortest)) == ["gfx90a", "gfx11-generic"]


def test_the_cache_lasts_until_a_header_changes(work):
    compiler = script(work / "clang++", f'echo >> "$0.log"; exec {tool("clang++-22")} "$@"')
    files = {"a.hip": '#include "my tuning.h"\n' + BLIND.replace("+= 1", "+= STEP"), "my tuning.h": "#define STEP 1"}
    build = build_folder(work, files, "--offload-arch=gfx1201", [compiler, *BARE])
    first = offloadarch.compare(build_dir=build)
    (work / "clang++.log").unlink()
    assert offloadarch.compare(build_dir=build) == first and first.pairs[0].verdict == "same"
    assert len((work / "clang++.log").read_text() if (work / "clang++.log").exists() else "") == 0
    write(work, {"my tuning.h": "#ifdef __gfx1201__\n#define STEP 1\n#else\n#define STEP 2\n#endif"})
    assert offloadarch.compare(build_dir=build).pairs[0].verdict == "differs"


def test_a_source_that_does_not_compile(work):
    text = BLIND + "#if !defined(__gfx1200__) && !defined(__gfx1201__)\n#error unknown chip\n#endif\n"
    build = build_folder(work, {"a.hip": text, "b.hip": "nonsense"}, "--offload-arch=gfx1201")
    done = cli("compare", "-p", build, work / "a.hip", status=1)
    assert re.search("does not compile for gfx12-generic: .*error: unknown chip", done.stdout)
    assert "compiles for neither" in cli("compare", "-p", build, status=2).stderr


@pytest.mark.parametrize(
    ("files", "flags", "options", "cause"),
    [
        ({"a.cpp": ""}, "", {}, "no command that compiles HIP or CUDA"),
        ({"a.hip": ""}, "", {}, "names no target"),
        ({"a.hip": ""}, "--offload-arch=gfx1201", {}, "no kernel to compare"),
        ({"a.hip": BLIND}, "--offload-arch=gfx90a", {}, "no pair to compare"),
        ({"a.hip": BLIND}, "--offload-arch=gfx1201", {"paths": "b.hip"}, "not a GPU source"),
        ({"a.hip": BLIND}, "--offload-arch=gfx1201", {"jobs": 0}, "1 or more"),
    ],
)
def test_a_build_folder_with_nothing_to_compare(work, files, flags, options, cause):
    with pytest.raises(offloadarch.OffloadArchError, match=cause):
        offloadarch.compare(build_dir=build_folder(work, files, flags), **options)


def test_rocprim_is_unsafe_under_a_generic(work):
    text = """#include <rocprim/device/device_scan.hpp>
hipError_t sums(size_t &bytes, int *in, int *out) { return rocprim::inclusive_scan(nullptr, bytes, in, out, 1000); }"""
    hipcc = system_file("/opt/offloadarch-ci/rocm/hipcc")
    result = offloadarch.compare(build_dir=build_folder(work, {"a.hip": text}, "--offload-arch=gfx1030", [hipcc]))
    worst = result.pairs[0].kernels[0]
    assert worst.verdict == "unsafe" and "rocprim::" in worst.name and worst.reason.startswith("block size limit")


@pytest.mark.parametrize("processor", ["gfx906", "gfx942", "gfx1010", "gfx1030", "gfx1102", "gfx1100", "gfx1201"])
def test_the_waves_that_fit_are_as_llvm_counts_them(work, processor):
    counts = range(8, 256, 13)
    kernels = [
        f'define amdgpu_kernel void @k{n}() {{\n call void asm sideeffect "", "~{{v{n}}}"()\n ret void\n}}\n'
        for n in counts
    ]
    kernels = [text.replace("() {", '() "amdgpu-flat-work-group-size"="1,64" {') for text in kernels]
    said = run(tool("llc-22"), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", input="".join(kernels)).stdout
    limits = occupancy.limits()[processor]
    expected = [int(waves) for waves in re.findall(r"Occupancy: (\d+)", said)]
    assert [limits.waves_that_fit(n + 1, 0, limits.lanes) for n in counts] == expected
