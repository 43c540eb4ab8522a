"""Kernels that the host registers and a target lacks, in what clang and nvcc really make."""

import pytest

from helpers import BARE, PRELUDE, compile_hip, run, system_file, tool, write
from offloadarch.judge.registered_kernels import missing_kernels

TWO_SIZES = ["--offload-arch=gfx906", "--offload-arch=gfx1030"]
HEAD = (
    PRELUDE
    + """
#define KERNEL __attribute__((global)) void
extern "C" int __hipPushCallConfiguration(dim3, dim3, decltype(sizeof 0) = 0, void * = 0);
const dim3 one = {1, 1, 1};
"""
)
BY_WAVE_SIZE = (
    HEAD
    + """
#ifdef __gfx1030__
#define WAVE 32
#else
#define WAVE 64
#endif
template <int N> KERNEL reduce(int *p) { *p = N; }
void launch(int *p) { reduce<WAVE><<<one, one>>>(p); }
"""
)
KINDS_OF_KERNEL = """
template <class T> KERNEL templated(T *p) { *p = 1; }
template <class F> KERNEL each(F f) { f(); }
template <class T> KERNEL never_launched(T *p) { *p = 1; }
template KERNEL never_launched(long *);
static KERNEL local(int *p) { *p = 2; }
static KERNEL unused(int *p) { *p = 2; }
namespace { KERNEL hidden(int *p) { *p = 3; } }
extern "C" KERNEL plain(int *p) { *p = 4; }
const char *words[] = {"add", "_Z6dlopenv"};
void launch_all(int *p) {
  templated<<<one, one>>>(p);
  local<<<one, one>>>(p);
  hidden<<<one, one>>>(p);
  plain<<<one, one>>>(p);
  [=] { *p = 0; }();
  each<<<one, one>>>([=] __attribute__((device)) { *p = 5; });
}
"""
SOUND = (
    HEAD
    + KINDS_OF_KERNEL
    + """
#ifndef __CLANG_RDC__
KERNEL elsewhere(int *p);
void launch_elsewhere(int *p) { elsewhere<<<one, one>>>(p); }
#endif
#ifdef __gfx906__
KERNEL for_one_chip(int *p) { *p = 6; }
extern "C" KERNEL add(int *p) { *p = 7; }
#endif
"""
)
REDUCE = ("void reduce<64>(int*)", "gfx1030", "void reduce<32>(int*)")
FORMS = [
    "-O0",
    "-O2 -s -fvisibility=hidden -ffunction-sections -fdata-sections -Wl,--gc-sections",
    "-O2 -fgpu-rdc",
    "-O2 --offload-compress",
    pytest.param("-O2 -g -flto -fuse-ld=lld", marks=pytest.mark.slow),
    pytest.param("-O2 -fgpu-rdc --offload-new-driver", marks=pytest.mark.slow),
    pytest.param("-O2 -mcode-object-version=4", marks=pytest.mark.slow),
]


def missing(path):
    return [(name, str(target), instead) for name, target, instead in missing_kernels(str(path))]


def library(work, text, flags):
    write(work, {"a.hip": text})
    linking = ["-fPIC", "-shared", "-no-hip-rt", "-o", work / "liba.so"]
    run(tool("clang++-22"), *BARE, *TWO_SIZES, *flags.split(), work / "a.hip", *linking)
    return work / "liba.so"


@pytest.mark.parametrize("flags", FORMS)
@pytest.mark.slow
def test_a_library_is_told_from_a_sound_one(work, flags):
    assert missing(library(work, SOUND, flags)) == []
    assert missing(library(work, BY_WAVE_SIZE, flags)) == [REDUCE]


@pytest.mark.parametrize("version", [22, *(pytest.param(each, marks=pytest.mark.slow) for each in (15, 16, 19))])
def test_an_object_and_an_archive(work, version):
    compile_hip(work / "sound.o", "-O2", *TWO_SIZES, text=SOUND, version=version)
    compile_hip(work / "bad.o", "-O2", *TWO_SIZES, text=BY_WAVE_SIZE, version=version)
    run("ar", "rc", "liba.a", "sound.o", "bad.o", cwd=work)
    assert missing(work / "sound.o") == []
    assert missing(work / "bad.o") == missing(work / "liba.a") == [REDUCE]


def test_a_kernel_that_no_target_has(work):
    only_on_the_host = '#ifndef __HIP_DEVICE_COMPILE__\nextern "C" KERNEL plain() {}\n#endif\n'
    compile_hip(work / "a.o", "-O2", "--offload-arch=gfx1030", text=BY_WAVE_SIZE + only_on_the_host)
    assert missing(work / "a.o") == [("plain", "gfx1030", ""), REDUCE]


def test_a_form_that_is_left_out_on_purpose_has_none_in_its_place(work):
    text = BY_WAVE_SIZE + "void launch_narrow(int *p) { reduce<32><<<one, one>>>(p); }"
    compile_hip(work / "a.o", "-O2", *TWO_SIZES, text=text)
    assert missing(work / "a.o") == [("void reduce<64>(int*)", "gfx1030", "")]


def test_an_overload_that_a_target_switches_off_has_none_in_its_place(work):
    overloads = """
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <int N> struct has { static const bool wide = WAVE == 64; };
template <int N> __attribute__((global)) typename enable_if<has<N>::wide>::type norm(int *p) { *p = 1; }
template <int N> __attribute__((global)) typename enable_if<!has<N>::wide>::type norm(int *p) { *p = 2; }
void launch_norm(int *p) { norm<8><<<one, one>>>(p); }
"""
    compile_hip(work / "a.o", "-O2", *TWO_SIZES, text=BY_WAVE_SIZE + overloads)
    assert missing(work / "a.o") == [("enable_if<has<8>::wide, void>::type norm<8>(int*)", "gfx1030", ""), REDUCE]


def test_sources_may_have_lists_of_their_own(work):
    compile_hip(work / "a.o", "--offload-arch=gfx906")
    compile_hip(work / "b.o", "--offload-arch=gfx1030")
    compile_hip(work / "c.o", "--offload-arch=gfx1030", "-fgpu-rdc")
    run("ld", "-r", "a.o", "b.o", "-o", "ab.o", cwd=work)
    run("ld", "-r", "a.o", "c.o", "-o", "ac.o", cwd=work)
    assert missing(work / "ab.o") == missing(work / "ac.o") == []


def test_what_cannot_be_told_is_not_reported(work):
    compile_hip(work / "rdc.o", *TWO_SIZES, "-fgpu-rdc", text=BY_WAVE_SIZE)
    compile_hip(work / "lto.o", *TWO_SIZES, "-flto", text=BY_WAVE_SIZE)
    compile_hip(work / "cut.o", *TWO_SIZES, text=BY_WAVE_SIZE)
    (work / "cut.o").write_bytes((work / "cut.o").read_bytes()[:6000])
    for name in ("rdc.o", "lto.o", "cut.o", "absent.o"):
        assert missing(work / name) == []


@pytest.mark.parametrize("flags", ["-O2", pytest.param("-Xfatbin=-compress-all", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_nvcc(work, flags):
    text = "#define KERNEL __global__ void\nconst dim3 one;\n" + KINDS_OF_KERNEL
    text += """
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void hopper() {}
void launch_hopper() { hopper<<<1, 1>>>(); }
#endif
"""
    write(work, {"a.cu": text})
    targets = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"]
    run(tool("nvcc"), *targets, *flags.split(), "--extended-lambda", "-c", "a.cu", cwd=work)
    assert missing(work / "a.o") == [("hopper()", "sm_80", "")]


def test_a_real_library_is_sound():
    assert missing(system_file("/usr/lib/x86_64-linux-gnu/librocrand.so.1")) == []
