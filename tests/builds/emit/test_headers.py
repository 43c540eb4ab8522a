import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import BARE, PRELUDE, run, tool
from offloadarch import TargetId
from offloadarch.builds.emit import device_headers, headers
from offloadarch.core import catalog

STRICT = ["-Wall", "-Wextra", "-Wundef", "-Werror"]
AMDGCN = ["--target=amdgcn-amd-amdhsa", "-nogpulib"]
KNOWN_TO_22 = [
    p.name for p in catalog.processors().values() if p.name.startswith("gfx") and p.releases.llvm.holds((22,))
]

QUICK = ("gfx942", "gfx950", "gfx1201")

# Each builtin's arguments; V(type, n) is a vector that the compiler can't see through.
CALLS = {
    "mfma": "V(float,1).x, V(float,1).x, V(float,4), 0, 0, 0",
    "mfma_f64": "V(double,1).x, V(double,1).x, V(double,1).x, 0, 0, 0",
    "xf32": "V(float,2), V(float,2), V(float,4), 0, 0, 0",
    "mfma_scale": "V(int,8), V(int,8), V(float,4), 0, 0, 0, V(int,1).x, 0, V(int,1).x",
    "wmma_gfx11": "V(_Float16,16), V(_Float16,16), V(float,8)",
    "wmma_gfx12": "V(_Float16,8), V(_Float16,8), V(float,8)",
    "wmma_gfx1250": "0, V(_Float16,16), 0, V(_Float16,16), 0, V(float,8), 0, 0",
    "fp8": "V(int,1).x, 0",
    "udot4": "V(unsigned,1).x, V(unsigned,1).x, V(unsigned,1).x, 0",
    "sdot4": "V(int,1).x, V(int,1).x, V(int,1).x, 0",
    "sudot4": "1, V(int,1).x, 0, V(int,1).x, V(int,1).x, 0",
    "fdot2": "V(_Float16,2), V(_Float16,2), V(float,1).x, 0",
    "atomic_add_f64": "(__attribute__((address_space(1))) double *)p, V(double,1).x",
}


@pytest.fixture(scope="module")
def include(tmp_path_factory):
    folder = tmp_path_factory.mktemp("include")
    headers.write(str(folder))
    return folder


def macros(include, compiler, *flags):
    text = run(compiler, *flags, "-E", "-dM", "-o", "-", include / "offloadarch/hwid.h").stdout
    values = dict(re.findall(r"#define (\w+) (.*)", text))
    ours = {
        name[12:]: values.get(value, value)
        for name, value in values.items()
        if re.match("OFFLOADARCH_(?!DETAIL|\\w+_H$)", name)
    }
    return {name: int(value) for name, value in ours.items()}


def device_macros(include, version, target, *flags):
    return macros(
        include, tool(f"clang-{version}"), "-x", "hip", *BARE, f"--offload-arch={target}", "--cuda-device-only", *flags
    )


# A target has one of these capabilities if any of its calls compiles.
SHARED_CALLS = {
    "matrix_bf16": [
        "__builtin_amdgcn_mfma_f32_4x4x2bf16(V(short,2), V(short,2), V(float,4), 0, 0, 0)",
        "__builtin_amdgcn_mfma_f32_4x4x4bf16_1k(V(short,4), V(short,4), V(float,4), 0, 0, 0)",
        "__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(V(short,16), V(short,16), V(float,8))",
        "__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(V(short,8), V(short,8), V(float,8))",
        "__builtin_amdgcn_wmma_f32_16x16x32_bf16(0, V(__bf16,16), 0, V(__bf16,16), 0, V(float,8), 0, 0)",
    ],
    "fp4": [
        "__builtin_amdgcn_cvt_scalef32_pk_fp4_f32(V(unsigned,1).x, V(float,1).x, V(float,1).x, V(float,1).x, 0)",
        "__builtin_amdgcn_cvt_scalef32_pk8_fp4_f32(V(float,8), V(float,1).x)",
    ],
}


def call_compiles(capability, target, *flags):
    return compiles_for(f"{catalog.capabilities()[capability].builtin}({CALLS[capability]})", target, *flags)


def compiles_for(call, target, *flags):
    source = (
        "#define V(type, n) (*(volatile type __attribute__((ext_vector_type(n))) *)p)\n"
        f"void f(void *p) {{ __auto_type r = {call};"
        " *(volatile __typeof__(r) *)p = r; }"
    )
    command = [
        *AMDGCN,
        f"-mcpu={target}",
        *flags,
        "-O1",
        "-fno-crash-diagnostics",
        "-c",
        "-x",
        "c",
        "-",
        "-o",
        os.devnull,
    ]
    return run(tool("clang-22"), *command, input=source, status=None).returncode == 0


def test_every_capability_has_a_call():
    assert {c.builtin for c in catalog.capabilities().values()} - {None} == {
        catalog.capabilities()[name].builtin for name in CALLS
    }


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        *(pytest.param(t, [], marks=() if t in QUICK else pytest.mark.slow) for t in KNOWN_TO_22),
        *((t, ["-mwavefrontsize64"]) for t in ("gfx1100", "gfx12-generic")),
    ],
)
def test_has_is_1_exactly_when_the_builtin_compiles(include, target, flags):
    values = device_macros(include, 22, target, *flags)
    with ThreadPoolExecutor(2) as pool:
        compiles = dict(zip(CALLS, pool.map(lambda name: call_compiles(name, target, *flags), CALLS), strict=True))
    assert {name: bool(values[f"HAS_{name.upper()}"]) for name in CALLS} == compiles
    assert values["HAS_WMMA"] == any(compiles[name] for name in CALLS if name.startswith("wmma"))
    assert values["HAS_MATRIX"] == (compiles["mfma"] or values["HAS_WMMA"])
    square = "double f(double x) { return x * x; }"
    assembly = run(tool("clang-22"), *AMDGCN, f"-mcpu={target}", "-O1", "-S", "-xc", "-", "-o", "-", input=square)
    assert values["HAS_FP64"] == ("v_mul_f64" in assembly.stdout)
    assert values["HAS_MATRIX_F64"] == compiles["mfma_f64"]
    for name, calls in SHARED_CALLS.items():
        assert values[f"HAS_{name.upper()}"] == any(compiles_for(call, target, *flags) for call in calls), name
    assert (values["HAS_FP8_FNUZ"], values["HAS_FP8_OCP"]) == (
        target == "gfx942",
        compiles["fp8"] and target != "gfx942",
    )
    if not flags:
        assert {name for name in catalog.capabilities() if values[f"HAS_{name.upper()}"]} == catalog.processor(
            target
        ).capabilities


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize(("target", "flags"), [("gfx90a", []), ("gfx1030", []), ("gfx1030", ["-mwavefrontsize64"])])
def test_the_wave_size_is_the_real_one(include, version, target, flags, tmp_path):
    (tmp_path / "k.hip").write_text("__attribute__((global)) void k() {}")
    command = [
        "-x",
        "hip",
        *BARE,
        f"--offload-arch={target}",
        "--cuda-device-only",
        *flags,
        "-S",
        "-o",
        "-",
        tmp_path / "k.hip",
    ]
    real = int(re.search(r"\.wavefront_size: +(\d+)", run(tool(f"clang-{version}"), *command).stdout)[1])
    values = device_macros(include, version, target, *flags)
    assert (values["WAVE_SIZE"], values[f"HAS_WAVE{real}"], values[f"HAS_WAVE{96 - real}"]) == (real, 1, 0)
    assert values["GFX_MAJOR"] == (9 if target == "gfx90a" else 10)


@pytest.mark.parametrize(
    ("target", "generic", "major", "cdna", "rdna"),
    [
        ("gfx906", 0, 9, 0, 0),
        ("gfx950", 0, 9, 4, 0),
        ("gfx9-4-generic", 1, 9, 3, 0),
        ("gfx1151", 0, 11, 0, 3),
        ("gfx10-3-generic", 1, 10, 0, 2),
        ("gfx1250", 0, 12, 5, 0),
    ],
)
def test_identity(include, target, generic, major, cdna, rdna):
    values = device_macros(include, 22, target, "-D__AMDGCN_WAVEFRONT_SIZE=64")
    keys = ("DEVICE", "KNOWN", "GENERIC", "GFX_MAJOR", "CDNA_VERSION", "RDNA_VERSION", "WAVE_SIZE")
    assert [values[key] for key in keys] == [1, 1, generic, major, cdna, rdna, 64 if major == 9 else 32]


@pytest.mark.parametrize("target", ["gfx1100", "amdgcnspirv"])
def test_the_host_pass_has_only_zeros(include, target):
    values = macros(include, tool("clang-22"), "-x", "hip", *BARE, f"--offload-arch={target}", "--cuda-host-only")
    assert values.keys() == device_macros(include, 22, "gfx942").keys()
    assert {name: value for name, value in values.items() if value} == {"WAVE_SIZE": 64}


def test_spirv_and_unknown_targets_claim_nothing(include):
    values = device_macros(include, 22, "amdgcnspirv")
    assert "WAVE_SIZE" not in values and {name for name, value in values.items() if value} == {
        "DEVICE",
        "KNOWN",
        "HAS_FP64",
    }
    values = device_macros(include, 22, "gfx1201", "-U__gfx1201__")
    assert {name for name, value in values.items() if value} == {"DEVICE", "GFX_MAJOR", "WAVE_SIZE", "HAS_WAVE32"}


USE = "#include <offloadarch/hwid.h>\nunsigned f(void) { return offloadarch_unit_id() + OFFLOADARCH_WAVE_SIZE; }\n"
ON_DEVICE = USE.replace("unsigned f", "__attribute__((device)) unsigned f")
# As clang 20 and 21 mark it.
DEPRECATED = "#pragma clang deprecated(__AMDGCN_WAVEFRONT_SIZE)\n" + ON_DEVICE
OPENMP = """#include <offloadarch/hwid.h>
void f(unsigned *p) {
#pragma omp target map(p[0:1])
  *p = offloadarch_unit_id();
}
"""


@pytest.mark.parametrize(
    ("compiler", "flags", "text"),
    [
        ("gcc", ["-x", "c", "-std=c89", "-pedantic"], USE),
        ("g++", ["-x", "c++", "-pedantic"], USE),
        ("clang-14", ["-x", "hip", *BARE, "--offload-arch=gfx1030", "--cuda-device-only", "-S"], ON_DEVICE),
        ("clang-19", ["-x", "hip", *BARE, "--offload-arch=gfx90a,gfx1201"], DEPRECATED),
        ("clang-22", ["-x", "hip", *BARE, "--offload-arch=gfx942,gfx11-generic"], ON_DEVICE),
        ("clang-22", ["-x", "c", "-fopenmp", *BARE, "--offload-arch=gfx942,gfx1100"], OPENMP),
        ("clang-22", ["-x", "cl", "-cl-std=CL1.2", *AMDGCN, "-mcpu=gfx1201"], USE),
        (
            "clang-22",
            ["-x", "cuda", "-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version", "--offload-arch=sm_90"],
            ON_DEVICE,
        ),
    ],
    ids=lambda value: "" if "\n" in value else None,
)
def test_no_warnings(include, tmp_path, compiler, flags, text):
    (tmp_path / "source").write_text(text)
    only_compile = [] if "-S" in flags else ["-c"]
    assert (
        run(
            tool(compiler), *flags, *STRICT, f"-I{include}", *only_compile, tmp_path / "source", "-o", tmp_path / "o"
        ).output
        == ""
    )


@pytest.mark.parametrize(
    "compiler",
    [
        ["nvcc", "-Werror=all-warnings", "-arch=sm_90", "-ptx"],
        ["clang-22", "-nocudainc", "-nocudalib", "--offload-arch=sm_90", "--cuda-device-only", "-S"],
    ],
)
def test_nvidia(include, tmp_path, compiler):
    (tmp_path / "k.cu").write_text(
        "#include <offloadarch/hwid.h>\n#if OFFLOADARCH_DEVICE\n"
        'static_assert(OFFLOADARCH_WAVE_SIZE == 32 && OFFLOADARCH_KNOWN && OFFLOADARCH_HAS_HW_ID, "");\n'
        "#endif\n__attribute__((global)) void k(unsigned *p) { *p = offloadarch_unit_id(); }\n"
    )
    run(tool(compiler[0]), *compiler[1:], f"-I{include}", tmp_path / "k.cu", "-o", tmp_path / "k.ptx")
    assert "%smid" in (tmp_path / "k.ptx").read_text()


REDUCE = """#include <offloadarch/arch.h>
template <int lanes> __attribute__((global)) void reduce() {}
void *kernel = (void *)reduce<OFFLOADARCH_WAVE_SIZE>;
"""


def listed_in(folder, ids, flags=()):
    """Return the flags that give the headers a list, as a build does."""
    return [f"-I{folder}", "-D" + headers.write_list(str(folder), list(map(TargetId.parse, ids.split())), "", flags)]


@pytest.mark.parametrize(
    ("ids", "flags", "told_by", "lanes"),
    [
        ("gfx1100", [], "", 32),
        ("gfx1030 gfx12-generic", [], "", 32),
        ("gfx1100 sm_90", [], "", 32),
        ("gfx942 sm_90", [], "", 64),
        ("gfx1100 sm_90", ["-mwavefrontsize64"], "the list", 64),
        ("gfx942 gfx1100", ["-mwavefrontsize64"], "the definition", 64),
        ("gfx1100", ["-mwavefrontsize64"], "the definition", 64),
        ("gfx1100", ["-mwavefrontsize64", "-mno-wavefrontsize64"], "the list", 32),
    ],
)
def test_the_host_names_the_kernel_that_the_devices_have(include, tmp_path, ids, flags, told_by, lanes):
    (tmp_path / "k.hip").write_text(PRELUDE + REDUCE)
    command = [tool("clang-22"), *BARE, *flags, f"-I{include}", "-S", "-emit-llvm", "-o", "-", tmp_path / "k.hip"]
    command += listed_in(tmp_path, ids, flags if told_by == "the list" else ())
    command += ["-DOFFLOADARCH_WAVE64"] if told_by == "the definition" else []
    devices = [["--cuda-device-only", f"--offload-arch={each}"] for each in ids.split() if "gfx" in each]
    for one_pass in (["--cuda-host-only", devices[0][1]], *devices):
        assert set(re.findall(r"reduceILi([0-9]+)E", run(*command, *one_pass).stdout)) == {str(lanes)}


@pytest.mark.parametrize(("flags", "lanes"), [([], 32), (["-DOFFLOADARCH_WAVE64"], 64)])
def test_a_source_with_a_part_of_the_list_is_told_its_wave_size(include, tmp_path, flags, lanes):
    part = [TargetId.parse("gfx1100")]
    assert device_headers.wave_size(part, wave64=bool(flags)) == lanes
    assert device_headers.wave_size([*part, TargetId.parse("gfx942")]) is None
    flags = [*flags, *listed_in(tmp_path, "gfx942 gfx1100"), "-DOFFLOADARCH_DETAIL_HOST_WAVE=32", f"-I{include}"]
    source = f'#include <offloadarch/arch.h>\nstatic_assert(OFFLOADARCH_WAVE_SIZE == {lanes}, "");'
    run(tool("clang-22"), "-xhip", *BARE, *flags, "--cuda-host-only", "-fsyntax-only", "-", input=source)


def test_nvcc_looks_at_its_own_part_of_the_list(include, tmp_path):
    (tmp_path / "k.cu").write_text('#include <offloadarch/arch.h>\nstatic_assert(OFFLOADARCH_WAVE_SIZE == 32, "");')
    flags = listed_in(tmp_path, "gfx942 sm_90", ["-mwavefrontsize64"])
    run(tool("nvcc"), "-arch=sm_90", f"-I{include}", *flags, "-c", tmp_path / "k.cu", "-o", tmp_path / "k.o")


@pytest.mark.parametrize(
    ("ids", "lanes"),
    [("gfx1100 sm_90", 32), ("gfx942 sm_90", 64), ("gfx942 gfx1100", 64), ("gfx1100 amdgcnspirv", 64), ("", 64)],
)
@pytest.mark.parametrize("first", ["arch.h", "host.h"])
def test_another_compiler_looks_at_the_whole_list(tmp_path, ids, lanes, first):
    headers.write(str(tmp_path), list(map(TargetId.parse, ids.split())))
    source = "".join(f"#include <offloadarch/{name}>\n" for name in (first, "arch.h", "host.h"))
    source += f'static_assert(OFFLOADARCH_WAVE_SIZE == {lanes} && !OFFLOADARCH_HAS_WAVE{lanes}, "");'
    run(tool("g++"), *STRICT, f"-I{tmp_path}", "-fsyntax-only", "-xc++", "-", input=source)


# The fields as (register, offset, width), from the kernel's register headers, written out apart from the catalog.
def expected_reads(target):
    gcn = {("HW_ID", 8, 4), ("HW_ID", 12, 1)}
    rdna = {("HW_ID1", 10, 4), ("HW_ID1", 16, 1)}
    for pattern, reads in {
        "gfx6": gcn | {("HW_ID", 13, 1)},
        "gfx90[8a]": gcn | {("HW_ID", 13, 3)},
        "gfx9(42|50|-4)": gcn | {("HW_ID", 13, 3), ("XCC_ID", 0, 4)},
        "gfx[789]": gcn | {("HW_ID", 13, 2)},
        "gfx10": rdna | {("HW_ID1", 18, 2)},
        "gfx11": rdna | {("HW_ID1", 18, 3)},
        "gfx12": rdna,
    }.items():
        if re.match(pattern, target):
            return reads
    raise AssertionError(target)


@pytest.mark.parametrize("target", KNOWN_TO_22)
def test_hardware_ids_read_the_right_fields(include, target, tmp_path):
    source = tmp_path / "k.hip"
    source.write_text(
        PRELUDE + "#include <offloadarch/hwid.h>\n"
        "__attribute__((global)) void k(unsigned *p) { p[0] = offloadarch_hw_id(); p[1] = offloadarch_unit_id(); }"
    )
    flags = [*BARE, f"--offload-arch={target}", "--cuda-device-only", "-O2", f"-I{include}", "-S", "-o", "-"]
    assembly = run(tool("clang-22"), *flags, source).stdout
    reads = re.findall(r"s_getreg_b32 \w+, hwreg\(HW_REG_(?:WAVE_)?(\w+)(?:, (\d+), (\d+))?\)", assembly)
    raw = ("HW_ID1" if target.startswith("gfx1") else "HW_ID", 0, 32)
    assert {(name, int(offset or 0), int(width or 32)) for name, offset, width in reads} == expected_reads(target) | {
        raw
    }
    assert bool(re.search(r"s_sendmsg_rtn_b32 \w+, sendmsg\(MSG_RTN_GET_SE_AID_ID\)", assembly)) == target.startswith(
        "gfx12"
    )


@pytest.mark.parametrize(
    ("macro", "bits"),
    [
        ("gfx906", {4: 0x7F00}),
        ("gfx90a", {4: 0xFF00}),
        ("gfx9_4_generic", {4: 0xFF00, 20: 0xF}),
        ("gfx1030", {23: 0xD3C00}),
        ("gfx1100", {23: 0x1D3C00}),
        ("gfx1201", {23: 0x13C00, 135: 0xF}),
        ("gfx1250", {23: 0x13C00, 135: 0xF000F}),
    ],
)
def test_each_bit_of_the_place_has_a_bit_of_its_own(include, tmp_path, macro, bits):
    """Runs the function on this CPU, with registers that hold one bit at a time."""
    program = """
        #include <stdio.h>
        static unsigned source[256];
        #define __builtin_amdgcn_s_getreg(x) (source[(x) & 63] >> ((x) >> 6 & 31) & ((2u << ((x) >> 11)) - 1))
        #define __builtin_amdgcn_s_sendmsg_rtn(x) source[x]
        #include <offloadarch/hwid.h>
        int main(void) {
          for (int n = 0; n < 256; source[n++] = 0) for (int bit = 0; bit < 32; bit++) {
            source[n] = 1u << bit;
            if (offloadarch_unit_id()) printf("%d %u %u\\n", n, source[n], offloadarch_unit_id());
          }
        }"""
    run(
        tool("gcc"),
        "-D__amdgcn_processor__",
        f"-D__{macro}__",
        f"-I{include}",
        "-x",
        "c",
        "-",
        "-o",
        tmp_path / "a",
        input=program,
    )
    rows = [tuple(map(int, line.split())) for line in run(tmp_path / "a").stdout.splitlines()]
    assert {number: sum(bit for n, bit, _ in rows if n == number) for number, _, _ in rows} == bits
    assert sorted(value for _, _, value in rows) == [1 << index for index in range(len(rows))]


def test_no_layout_is_guessed(include):
    values = macros(include, tool("gcc"), "-D__amdgcn_processor__", "-D__gfx1310__", "-x", "c")
    assert (values["KNOWN"], values["HAS_HW_ID"]) == (1, 0)
