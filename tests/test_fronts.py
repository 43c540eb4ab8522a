"""The same requests through the command line, Python, CMake and Meson."""

import inspect
import json
import pydoc
import re
import sys
from typing import get_args

import pytest

import offloadarch
from helpers import ROOT, CMakeProject, cli, compile_hip, gpu, meson_setup, run, system_file, tool, topology, write
from offloadarch.cli import commands
from offloadarch.selection.request import Request, build_options, from_build
from offloadarch.support.notes import Code
from offloadarch.support.options import as_flag, options_of

CLANG = {"compiler": "clang-19", "compiler_flags": "-nogpulib"}
REQUESTS = [
    ("cdna;rdna3;no-igpu", {}),
    ("mi300x;9.0+ptx", {}),
    ("native;mi50", {"supported": "cdna", "skip_unsupported": True}),
    ("rdna4;cdna3", {"generics": "fold", "require": "wmma"}),
    ("rdna3.5", {**CLANG, "strict": True}),
    pytest.param("rdna3.5;gfx12-generic", CLANG, marks=pytest.mark.slow),
    pytest.param("gfx950", CLANG, marks=pytest.mark.slow),
    pytest.param("h100", {"compiler": "hipcc"}, marks=pytest.mark.slow),
    pytest.param("mi300x", {"compiler": "nvcc"}, marks=pytest.mark.slow),
    ("AMD Radeon RX 7900 XTX;rocm7.2;gfx12-generic", {"rocm": ">=6.3"}),
    ("volta;hopper", {"cuda": "13"}),
    ("native;no-amd", {}),
    ("native;no-amd", {"fallback": "h100"}),
    *((bad, {}) for bad in ["gxf1032", "gfx1100:xnack-", "gfx900;gfx900:xnack-", "cdna;no-cdna", 'a"b${c}[%3B', "@no"]),
]
LISTS = ("targets", "processors", "flags", "nvcc_flags", "definitions")
FUNCTIONS = [name for name in offloadarch.__all__ if name.islower()]


def as_flags(options):
    return [as_flag(name) + ("" if value is True else f"={value}") for name, value in options.items()]


def through_cli(selection, options, **run_options):
    return cli("resolve", selection, *as_flags(options), "--format=json", **run_options)


def through_cmake(work, selection, options, **run_options):
    keywords = " ".join(f"{n.upper()} {'' if v is True else v}" for n, v in {"compiler": "none", **options}.items())
    keywords = keywords.replace("CUDA ", "CUDA_TOOLKIT ")
    shown = "".join(f'\nmessage("<${{OffloadArch_{name.upper()}}}>")' for name in LISTS)
    project = CMakeProject(work, f"find_package(OffloadArch CONFIG)\noffloadarch_select({keywords}){shown}")
    return project.configure(f"-DOFFLOAD_ARCH={selection}", **run_options)


def through_meson(work, selection, options, **run_options):
    shown = "".join(f"\nmessage('<' + ';'.join(gpu.get_variable('{name}', [])) + '>')" for name in LISTS)
    write(work / "source", {"meson.build": f"project('demo')\ngpu = subproject('offloadarch'){shown}"})
    values = {"targets": selection, "compiler": "none", **options}
    arguments = [f"-Doffloadarch:{name}={'true' if value is True else value}" for name, value in values.items()]
    return meson_setup(work / "source", *arguments, **run_options)


@pytest.mark.parametrize("through", [through_cmake, through_meson])
def test_a_build_matches_a_compressed_binary(work, through):
    compile_hip(work / "a.o", "--offload-arch=gfx90a,gfx1100", "--offload-compress")
    assert "<gfx90a;gfx1100>" in through(work, f"@{work}/a.o", {})


@pytest.mark.parametrize(("selection", "options"), REQUESTS, ids=str)
@pytest.mark.slow
def test_the_fronts_agree(work, selection, options, monkeypatch):
    if "compiler" in options:
        tool(options["compiler"])
    monkeypatch.chdir(write(work / "source", {"empty": ""}))
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(topology(work / "root", gpu(90010), gpu(0))))
    try:
        expected = offloadarch.resolve(selection, **options)
    except offloadarch.OffloadArchError as error:
        assert error.reason in through_cli(selection, options, status=error.exit_code).stderr
        assert error.reason in through_cmake(work, selection, options, status="fails")
        assert error.reason in through_meson(work, selection, options, status="fails")
        return
    lists = [list(map(str, getattr(expected, name))) for name in LISTS[:-1]]
    document = json.loads(through_cli(selection, options).stdout)
    assert [document[name] for name in LISTS] == [*lists, expected.definitions]
    assert [note["reason"] for note in document["details"]] == [note.reason for note in expected.details]
    for through, prefix in ((through_cmake, ""), (through_meson, "-D")):
        output = through(work, selection, options)
        definitions = [f"{prefix}{name}={value}" for name, value in expected.definitions.items()]
        assert re.findall(r"<(.*)>", output) == [";".join(items) for items in (*lists, definitions)]
        assert re.findall(r"note: (?!the list has no target for)(.*)", output) == list(expected.notes)


def test_each_front_words_the_fix_its_own_way(work):
    options = {"supported": "cdna"}
    with pytest.raises(offloadarch.OffloadArchError, match=r"set skip_unsupported=\.$") as caught:
        offloadarch.resolve("mi50", **options)
    assert caught.value.details[0][:2] == ("cannot-build", "gfx906")
    assert "set --skip-unsupported." in through_cli("mi50", options, status=2).stderr
    assert "set OFFLOAD_ARCH_SKIP_UNSUPPORTED." in through_cmake(work, "mi50", options, status="fails")
    assert "set -Doffloadarch:skip_unsupported." in through_meson(work, "mi50", options, status="fails")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_options_of_its_command(name):
    table = Request if name == "resolve" else commands.table(name)
    parameters = inspect.signature(getattr(offloadarch, name)).parameters
    only_about_printing = {"format", "all", "diff"}
    assert set(options_of(table)) - only_about_printing <= set(parameters) <= set(table._fields)
    defaults = {key: each.default for key, each in parameters.items() if each.default is not each.empty}
    assert defaults.items() <= table._field_defaults.items()


def test_the_package_loads_its_names_when_they_are_used():
    loaded = run(sys.executable, "-c", "import offloadarch, sys; print(*sys.modules)").stdout
    assert "offloadarch" in loaded and "offloadarch." not in loaded
    page = pydoc.render_doc(offloadarch, renderer=pydoc.plaintext)
    assert "class TargetId" in page and "class OffloadArchError" in page and "skip_unsupported: bool = False" in page
    assert not hasattr(offloadarch, "TargetID")


def test_a_function_takes_paths_numbers_and_lists(tmp_path):
    gfx942 = offloadarch.TargetId.parse("gfx942")
    listed = write(tmp_path, {"my gpus": "gfx90a"}) / "my gpus"
    found = offloadarch.resolve(
        iter([gfx942, f"@{listed}", "gfx906"]), llvm=19, require={"mfma"}, skip_unsupported=True
    )
    assert list(map(str, found.targets)) == ["gfx90a", "gfx942"]
    assert offloadarch.resolve(gfx942, supported=gfx942, cache_dir=tmp_path).targets == (gfx942,)


def test_a_build_gives_its_options_as_texts():
    values = {"selection": "cdna;rdna3", "require": "mfma;fp8", "generics": "", "strict": True, "llvm": "19"}
    assert from_build(values) == Request("cdna;rdna3", require=("mfma", "fp8"), strict=True)
    assert {"rocm": str, "supported": list, "compress": bool}.items() <= build_options().items()


def keys_lacking(result, document, place=""):
    """Yield each key of a JSON document that the Python result does not have."""
    if isinstance(document, list):
        for item, value in zip(result, document, strict=True):
            yield from keys_lacking(item, value, place)
    elif isinstance(document, dict):
        for key, value in document.items():
            if isinstance(result, dict):
                yield from keys_lacking(result[key], value, f"{place}.{key}")
            elif hasattr(result, key):
                yield from keys_lacking(getattr(result, key), value, f"{place}.{key}")
            else:
                yield f"{place}.{key}"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_result_has_every_key_of_the_json(name, tmp_path, monkeypatch):
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(topology(tmp_path / "root", gpu(90010))))
    library = system_file("/usr/lib/x86_64-linux-gnu/librocrand.so.1")
    if name == "compare":
        compile_hip(tmp_path / "a.o", "--offload-arch=gfx1200,gfx12-generic")
    arguments, options = {
        "resolve": (["cdna;no-gfx908"], {}),
        "detect": ([], {}),
        "inspect": ([library], {"runs_on": "native"}),
        "doctor": ([library], {"runs_on": "native;gfx1031"}),
        "compare": ([tmp_path / "a.o"], {}),
        "slim": ([library], {"runs_on": "native", "dry_run": True}),
        "audit": ([ROOT / "examples/audit"], {}),
    }[name]
    document = json.loads(cli(name, *arguments, *as_flags(options), "--format=json", status=None).stdout)
    result = getattr(offloadarch, name)(*arguments, **options)
    assert set(keys_lacking(result, document)) <= {".schema"}


def test_the_manual_has_every_code():
    page = (ROOT / "docs/diagnostics.md").read_text(encoding="utf-8").partition("## Codes")[2]
    rows = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    assert sorted(re.findall(r"`([a-z-]+)`", " ".join(rows))) == sorted(get_args(Code))
