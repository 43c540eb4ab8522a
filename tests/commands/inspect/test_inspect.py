import json
import zipfile

import pytest

import offloadarch
from helpers import cli, compile_hip, gpu, run, tool, topology


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    compile_hip(folder / "a.o", "--offload-arch=gfx942:xnack-,gfx1100,gfx11-generic")
    compile_hip(folder / "b.o", "--offload-arch=gfx942:xnack-,gfx11-generic,gfx908", "--offload-compress")
    run(tool("clang-22"), "-shared", "a.o", "b.o", "-o", "lib.so", cwd=folder)
    run(tool("clang-22"), "-c", "-x", "c", "-", "-o", "host.o", cwd=folder, input="")
    (folder / "a.dll").write_bytes(b"MZ" + bytes(100))
    return folder


def test_the_union_and_the_table(folder):
    done = cli("inspect", "lib.so", cwd=folder)
    assert done.stdout.split() == ["gfx908", "gfx942:xnack-", "gfx1100", "gfx11-generic"]
    assert "not all of them hold gfx908, gfx1100" in done.stderr
    rows = [line.split() for line in cli("inspect", "a.o", "b.o", "--format", "table", cwd=folder).stdout.splitlines()]
    assert [(row[0], row[2]) for row in rows[1:3]] == [("gfx908", "1"), ("gfx942:xnack-", "2")]


def test_expect(folder):
    cli("inspect", "a.o", "--expect", "mi300x:xnack-;rx7900xtx;gfx11-generic", cwd=folder)
    assert "missing: sm_90" in cli("inspect", "a.o", "--expect", "h100", cwd=folder, status=1).stderr
    assert "no NVIDIA code" in cli("inspect", "a.o", "--runs-on", "780m;h100", cwd=folder, status=1).stderr
    message = cli("inspect", "a.o", "--expect", "mi300x;gfx1100", cwd=folder, status=1).stderr
    assert "missing: gfx942; extra: gfx942:xnack-, gfx11-generic" in message


def test_runs_on(folder, tmp_path):
    assert cli("inspect", "lib.so", "--runs-on", "gfx1100;780m", cwd=folder).stdout.splitlines() == [
        "gfx1100 loads gfx1100 in 1 of 2 units, gfx11-generic in 2 of 2 units",
        "gfx1103 loads gfx11-generic in 2 of 2 units",
    ]
    assert (
        "gfx908 has nothing to load in 1 of 2 units"
        in cli("inspect", "lib.so", "--runs-on", "mi100", cwd=folder, status=1).stderr
    )
    assert "xnack+" in cli("inspect", "lib.so", "--runs-on", "mi300x", cwd=folder, status=1).stderr
    cli(
        "inspect",
        "lib.so",
        "--runs-on",
        "native",
        cwd=folder,
        env={"OFFLOADARCH_SYSROOT": topology(tmp_path, gpu(90402)), "HSA_XNACK": 0},
    )


def test_json(folder):
    document = json.loads(
        cli("inspect", "lib.so", "--runs-on", "mi100", "--format", "json", cwd=folder, status=1).stdout
    )
    assert (document["schema"], document["targets"][0], document["files"][0]["units"]) == (1, "gfx908", 2)
    assert (
        document["runs_on"][0]["loads"] == [{"target": "gfx908", "units": 1}]
        and document["runs_on"][0]["units_without"] == 1
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["host.o"], 1, "host.o holds no device code"),
        (["a.hip"], 1, "no device code"),
        (["a.dll"], 2, "corrupt"),
        (["absent"], 2, "No such file"),
        (["/dev/zero"], 2, "not a regular file"),
        (["a.o", "--expect", "gxf942"], 2, "Did you mean"),
    ],
)
def test_no_answer(folder, arguments, status, words):
    done = cli("inspect", *arguments, cwd=folder, status=status)
    assert done.stdout == "" and words in done.stderr


def test_python_gives_the_same_answer(folder):
    found = offloadarch.inspect(folder / "lib.so", runs_on="mi100")
    assert not found and found.details[0][:2] == ("not-covered", "gfx908")
    assert [unit.place for unit in found.units] == [f"{folder}/lib.so#{number}" for number in (1, 2)]
    document = json.loads(cli("inspect", folder / "lib.so", "--runs-on=mi100", "--format=json", status=1).stdout)
    assert (document["problems"], document["notes"]) == (list(found.problems), list(found.notes))
    assert offloadarch.inspect([folder / "a.o"], runs_on=["780m"])


def test_detections_notes_come_along(folder, tmp_path):
    root = topology(tmp_path, gpu(100301), gpu(0))
    environment = {"OFFLOADARCH_SYSROOT": root, "HSA_OVERRIDE_GFX_VERSION_1": "11.0.0"}
    (tmp_path / "saved").write_text(cli("detect", "--format=json", env=environment).stdout)
    for command in (["inspect", "a.o"], ["resolve", "rdna3"]):
        for gpus in ("native", f"@{tmp_path}/saved"):
            said = cli(*command, "--runs-on", gpus, cwd=folder, env=environment).stderr
            assert "take gfx1031 for gfx1100" in said and "unidentified" in said
    assert "take gfx1031" in cli("resolve", "cdna", "--runs-on=native", env=environment, status=1).stderr


def test_no_holds_in_runs_on(folder):
    cli("inspect", "a.o", "--runs-on", "rdna3;mi100;no-gfx908", cwd=folder)
    cli("resolve", "gfx1200", "--runs-on", "gfx12-generic;no-gfx1201")


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    for target in ("gfx942", "gfx1100"):
        flags = [f"--offload-arch={target}", "--cuda-device-only"]
        compile_hip(folder / f"{target}.elf", *flags, "--no-gpu-bundle-output")
        compile_hip(folder / f"{target}.bundle", *flags)
        compile_hip(folder / f"{target}.o", flags[0])
    return folder


@pytest.mark.parametrize(
    ("members", "runs"),
    [
        ({"k_gfx942.hsaco": "gfx942.elf", "k_gfx1100.hsaco": "gfx1100.elf"}, True),
        ({"gfx942/k.co": "gfx942.bundle", "gfx1100/k.co": "gfx1100.bundle"}, True),
        ({"mi300.hsaco": "gfx942.elf", "navi31.hsaco": "gfx1100.elf"}, True),
        ({"libk_gfx942.so": "gfx942.o", "libk_gfx1100.so": "gfx1100.o"}, True),
        ({"liba.so": "gfx942.o", "libb.so": "gfx1100.o"}, False),
        ({"a_gfx942.co": "gfx942.elf", "a_gfx1100.co": "gfx1100.elf", "b_gfx1100.co": "gfx1100.elf"}, False),
        ({"a.co": "gfx942.elf", "b.co": "gfx1100.elf", "c.co": "gfx1100.elf"}, False),
        ({"a/k.co": "gfx942.elf", "b/k.co": "gfx1100.elf"}, False),
    ],
)
def test_alternatives(kernels, tmp_path, members, runs):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        for name, source in members.items():
            wheel.write(kernels / source, f"demo/{name}")
    assert bool(offloadarch.inspect(tmp_path / "a.whl", runs_on="mi300x")) is runs
    assert not offloadarch.inspect(tmp_path / "a.whl", runs_on="mi100")


def test_alternatives_get_one_note(kernels, tmp_path):
    for name in ("a", "b"):
        for target in ("gfx942", "gfx1100"):
            (tmp_path / f"{name}_{target}.co").write_bytes((kernels / f"{target}.elf").read_bytes())
    (note,) = (note for note in offloadarch.inspect(tmp_path, runs_on="mi300x").details if note.code == "alternatives")
    assert note.reason.startswith("4 files")


@pytest.mark.parametrize("version", [pytest.param(19, marks=pytest.mark.slow), 22])
@pytest.mark.parametrize("driver", ["--offload-new-driver", "--no-offload-new-driver"])
def test_a_relocatable_link_keeps_its_units(tmp_path, version, driver):
    for name, targets in (("a", "gfx942,gfx908"), ("b", "gfx1100"), ("c", "gfx908,gfx1100")):
        compile_hip(tmp_path / f"{name}.o", f"--offload-arch={targets}", "-fgpu-rdc", driver, version=version)
    run(tool("ld"), "-r", "a.o", "b.o", "c.o", "-o", "all.o", cwd=tmp_path)
    found = offloadarch.inspect(tmp_path / "all.o", runs_on="mi300x;gfx1100")
    held = sorted(" ".join(map(str, sorted(unit.targets))) for unit in found.units)
    assert held == ["gfx1100", "gfx908 gfx1100", "gfx908 gfx942"]
    assert [fit.units_without for fit in found.runs_on] == [2, 1]


def test_one_source_linked_twice_is_never_a_wrong_yes(tmp_path):
    for target in ("gfx942", "gfx1100"):
        flags = [f"--offload-arch={target}", f"-Dk={target}", "-fgpu-rdc", "--offload-new-driver"]
        compile_hip(tmp_path / "k.o", *flags, version=19)
        (tmp_path / "k.o").rename(tmp_path / f"{target}.o")
    run(tool("ld"), "-r", "gfx942.o", "gfx1100.o", "-o", "all.o", cwd=tmp_path)
    assert "which of its code" in cli("inspect", tmp_path / "all.o", "--runs-on=mi300x", status=2).stderr
