"""A fix needs evidence: no value is guessed, and what compiled before still compiles."""

import os
import subprocess
from pathlib import Path

import pytest
from audit_helpers import any_of, findings, fixed, guard, in_folder_with

import offloadarch
from helpers import BARE, tool

PORT = {"targets": "gfx950", "like": "gfx942"}
OLD, NEW = any_of("942"), any_of("950")
CDNA = f"{any_of('90a', '942', '950')} /* mfma */"
DEVICE = "__attribute__((device)) inline "
FP8 = "__builtin_amdgcn_cvt_f32_fp8(x, 0)"
WITH_FP8 = f"{any_of('942', '950')} /* mfma */"
WIDEN = f"{DEVICE}float widen(int x) {{ return {FP8}; }}\n"
APPLY = f"template <class F> {DEVICE}void apply(F f, int x) {{ f(x); }}\n"
IGNORED = f"{OLD} // offloadarch: ignore"


def either(one, other, condition=OLD):
    return guard(condition, f"{one}\n#else\n{other}")


def kernel(body):
    return f"__attribute__((global)) void k(int x, float *out) {{\n{body}}}\n"


def compiles(text, target):
    flags = ["-x", "hip", *BARE, f"--offload-arch={target}", "--cuda-device-only", "-c", "-o", os.devnull, "-"]
    return subprocess.run([tool("clang-22"), *flags], input=text.encode(), capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "int size() {\n" + either("return 8;", "return 7;") + "}\n",
        either("constexpr int bias = 8;", "constexpr int bias = 7;"),
        either("constexpr int n = max(a, b);", "constexpr int n = 1;"),
        either("#define TILE 128", "#define TILE 16"),
        either("#define BIG 1", "#define BIG 0") + guard("BIG") + "int big = BIG;\n",
        either("using T = half;", "using T = float;"),
        either("struct C { static const int n = sizeof(T); };", "struct C { static const int n = 1; };"),
        either("launch<8>(p);", "launch<4>(p);"),
        either("return 8;", "return size_of(device);"),
        "Kernel<\n" + either("Wide", "Narrow") + "> k;\n",
        guard(OLD, "int size() { return 8; }"),
        guard(f"!{OLD}", "n = 7;"),
        guard(OLD, either("return 8;", "return 9;", "A")),
        guard(OLD, "#define MI300") + either("return 8;", "return 7;", "defined(MI300)"),
        guard(OLD, "start();\n" + either("n = 8;", "n = 7;")),
        either("#define TILE 128", "#define TILE 16") + guard(OLD, "fill(TILE);"),
        either("#define TILE (scaled(8))", "#define TILE 16"),
        either("const int n = 64;\nvoid f() { fast(); }", "const int n = 32;\nvoid f() { slow(); }"),
        either("launch(WIDE);", "launch(NARROW);"),
        either("float sum;", "double sum;"),
        either("struct C : Tile<Wide> {};", "struct C : Tile<Narrow> {};"),
        guard(OLD, "__launch_bounds__(256)") + "void k();\n",
        guard(OLD, "__attribute__((amdgpu_waves_per_eu(2)))") + "void k();\n",
        guard(OLD, f"{DEVICE}int size(int device) {{ return 64; }}"),
    ],
)
def test_under_like_a_value_is_reported_and_never_changed(text):
    after, withheld = fixed(text, **PORT)
    assert after == text and withheld and all("would get the value that" in why for why in withheld)


@pytest.mark.parametrize(
    "text",
    [
        either("return fast(a, 0);", "return 0;"),
        either("#define FAST 1", "#define FAST 0") + guard("FAST", "fast();"),
        either("#define SYNC() fence(1)", "#define SYNC() barrier(1)"),
        either('asm("s_sleep 1");', 'asm("s_sleep 2");'),
        guard(OLD, "int twice(int x) { return 2 * x; }"),
        guard(OLD, "run();\n" + either("n = 8;", "n = 7;", "__GFX9__")),
    ],
)
def test_code_is_no_value(text):
    assert fixed(text, **PORT) == (text.replace(OLD, f"{OLD} || {NEW}"), [])


@pytest.mark.parametrize("body", ["return 64;", "return reduce(x, 64);"])
def test_a_wave32_chip_does_not_get_64(body):
    text = f"int f() {{\n#ifdef __GFX9__\n{body}\n#else\nreturn 32;\n#endif\n}}\n"
    after, (why,) = fixed(text, targets="gfx1250", like="gfx950")
    assert after == text and "lacks 64 lanes a wave" in why


def test_two_guards_on_an_encoding_stay_in_agreement():
    text = either("constexpr bool fnuz = true;", "constexpr bool fnuz = false;")
    text += either("constexpr int exponent_bias = 8;", "constexpr int exponent_bias = 7;")
    after, withheld = fixed(text, **PORT)
    assert after == text and len(withheld) == 2


@pytest.mark.parametrize(
    ("helpers", "call"),
    [
        (f"{DEVICE}float widen(int x) {{ return {FP8}; }}", "x * widen(x)"),
        (
            f"{DEVICE}float inner(int x) {{ return {FP8}; }}\n{DEVICE}float outer(int x) {{ return inner(x); }}",
            "outer(x)",
        ),
        (f"template <class T> {DEVICE}auto widen(T x) -> decltype(1.0f) {{ return {FP8}; }}", "widen<int>(x)"),
        (f"struct Widen {{ {DEVICE}float operator()(int x) const {{ return {FP8}; }} }};", "Widen{}(x)"),
        (f"namespace n {{\n{DEVICE}float widen(int x) {{ return {FP8}; }}\n}}\n#define WIDEN n::widen(x)", "WIDEN"),
        (f'{DEVICE}float widen(int x) {{ asm volatile("v_cvt_f32_fp8 v0, v1"); return 0; }}', "widen(x)"),
        (f"{DEVICE}float widen(int x) {{\n{either(f'return {FP8};', f'return -{FP8};')}}}", "widen(x)"),
        (guard(f"{any_of('942', '950')} // fp8", f"{DEVICE}float widen(int x) {{ return {FP8}; }}"), "widen(x)"),
    ],
)
def test_a_target_is_not_led_to_a_helper_that_it_can_not_compile(helpers, call):
    assert_generic_is_kept_out(f"{helpers}\n" + kernel(guard(WITH_FP8, f"*out = {call};")))


@pytest.mark.parametrize(
    ("helpers", "before", "branch"),
    [
        (
            f"struct V {{ int x; }};\n{DEVICE}float operator-(V v) {{ return {FP8.replace('x', 'v.x')}; }}",
            "V v;",
            "-v;",
        ),
        (f"struct V {{ {DEVICE}float operator()(int x) {{ return {FP8}; }} }};", "V v;", "v(x);"),
        (f"struct V {{ {DEVICE}float operator()(int x) {{ return {FP8}; }} }};\nusing A = V;", "", "A{}(x);"),
        (f"struct V {{ int x; {DEVICE}~V() {{ {FP8}; }} }};", "", "V v;"),
        (f"struct V {{ int a; {DEVICE}V(int); }};\n{DEVICE}V::V(int x) : a{{1}} {{ {FP8}; }}", "", "V v(x);"),
        (f"{DEVICE}float widen(int x, int y = {{}}) {{ return {FP8}; }}", "", "widen(x);"),
        ("", f"auto widen = [](int x) {{ return {FP8}; }};", "widen(x);"),
        (WIDEN, "float (*f)(int);", "f = widen;"),
        (f"{WIDEN}#define CALL(end) wi##end(x)", "", "CALL(den);"),
        (f"{WIDEN}{APPLY}{DEVICE}void outer(int x) {{ apply(widen, x); }}", "", "outer(x);"),
    ],
    ids=[
        "operator",
        "functor",
        "alias",
        "destructor",
        "initializer",
        "default",
        "lambda",
        "address",
        "pasted",
        "passed",
    ],
)
def test_a_helper_is_found_that_is_not_simply_called_by_name(helpers, before, branch):
    assert_generic_is_kept_out(f"{helpers}\n" + kernel(f"{before}\n" + guard(WITH_FP8, branch)))


@pytest.mark.parametrize(
    ("one", "other", "use"),
    [
        ("constexpr bool fast = true;", "constexpr bool fast = false;", "if constexpr (fast) widen(x);"),
        ("#define FAST 1", "#define FAST 0", "if (FAST) widen(x);"),
        ("#define CONVERT widen", "#define CONVERT float", "*out = CONVERT(x);"),
    ],
)
def test_a_helper_is_found_that_a_branch_switches_on_elsewhere(one, other, use):
    assert_generic_is_kept_out(WIDEN + either(one, other, WITH_FP8) + kernel(use))


def assert_generic_is_kept_out(text):
    target = "gfx9-4-generic"
    by_force = text.replace(WITH_FP8, f"{WITH_FP8} || {any_of('9-4-generic')}")
    assert compiles(text, "gfx942") and compiles(text, target) and not compiles(by_force, target)
    after, withheld = fixed(text, targets=target)
    assert after == text and withheld


def test_a_helper_that_suits_the_target_is_no_obstacle():
    helper = f"{DEVICE}float one(int x) {{\n{either(f'return {FP8};', 'return x;')}}}\n"
    unused = f"{DEVICE}float other(int x) {{ return {FP8}; }}\n"
    after, withheld = fixed(helper + unused + kernel(guard(CDNA, "*out = one(x);")), targets="gfx9-4-generic")
    assert "__gfx9_4_generic__" in after and not withheld and compiles(after, "gfx9-4-generic")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(kernel(guard(OLD, "int n = 8;") + guard(OLD, "use(n);")), id="a variable"),
        pytest.param(kernel(guard(OLD, "int a = 1, b = 2;") + guard(OLD, "use(b);")), id="a second variable"),
        pytest.param(kernel("int p[2];\n" + guard(OLD, "auto [a, b] = p;") + guard(OLD, "use(b);")), id="a binding"),
        *(
            pytest.param(f"namespace n {{ int a; }}\n{guard(IGNORED, using)}" + kernel(guard(OLD, "use(a);")), id=using)
            for using in ("using n::a;", "using namespace n;")
        ),
        pytest.param(kernel(guard(OLD, "if (use(x)) {") + guard(IGNORED, "}")), id="a brace"),
        pytest.param(guard(OLD, "enum { N };") + kernel(guard(OLD, "use(N);")), id="an enumerator"),
        pytest.param(
            either("constexpr int n = 8;", "constexpr int n = 7;") + guard(OLD, "static_assert(n == 8);"),
            id="an assertion",
        ),
        pytest.param(
            guard(OLD, f"{DEVICE}int f(int) {{ return use(1); }}") + guard(NEW, f"{DEVICE}int f(int) {{ return 2; }}"),
            id="a second definition",
        ),
        pytest.param(
            guard(f"!{OLD}", f"{DEVICE}int slow(int x) {{ return use(x); }}")
            + kernel(either("use(x);", "slow(x);", IGNORED)),
            id="a fallback that stays in use",
        ),
    ],
)
def test_a_guard_is_not_changed_without_those_that_it_depends_on(text):
    text = f"{DEVICE}int use(int x) {{ return x; }}\n{text}"
    assert compiles(text, "gfx950")
    after, withheld = fixed(text, **PORT)
    assert after == text and withheld


def test_variables_of_other_functions_tie_nothing():
    text = "void f() {\n" + guard(OLD, "int n = 8;") + "}\nvoid g(int n) {\n" + guard(OLD, "use(n);") + "}\n"
    after, withheld = fixed(text, **PORT)
    assert after.count(NEW) == len(withheld) == 1


def test_a_builtin_of_another_architecture_needs_a_compiler():
    text = guard(any_of("950"), "__builtin_amdgcn_global_load_lds(from, to, 4, 0, 0);")
    for compiler, why in ((None, "which only a compiler can judge"), (tool("clang-22"), "gfx1250 lacks __builtin")):
        after, (withheld,) = fixed(text, targets="gfx1250", like="gfx950", compiler=compiler)
        assert after == text and why in withheld


def test_a_call_may_go_into_a_header_that_is_missing_or_that_only_the_model_includes():
    files = {"src/k.hip": '#include "widen.h"\n' + guard(CDNA, "widen(x);"), "include/widen.h": "void widen(int);\n"}
    with in_folder_with(files):
        (finding,) = offloadarch.audit("src", targets="gfx9-4-generic").findings
        assert "perhaps from the missing widen.h" in finding.withheld
        assert offloadarch.audit("src", targets="gfx9-4-generic", include_dirs="include", fix=True)
        assert "generic" in Path("src/k.hip").read_text()
    text = guard(OLD, "#include <fast.h>") + guard(OLD, "fast();")
    assert [bool(finding.edits) for finding in findings(text, **PORT)] == [False, False]
