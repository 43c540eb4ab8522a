"""The made-up vendor has only the parts that a vendor must have, and detection."""

import json

import pytest

from helpers import gpu, run, tool, topology, write
from made_up import Extended, acme_machine


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    return Extended(tmp_path_factory.mktemp("extended"))


def test_its_names_products_and_groups_resolve(extended):
    assert extended.cli("resolve", "h100;Acme Roadrunner 200;anvil;gfx942").stdout.split() == [
        *("zap10", "zap11", "zap20"),
        *("gfx942", "sm_90"),
    ]
    answer = json.loads(extended.cli("resolve", "acme;no-zap11;no-amd;no-nvidia", "--format", "json").stdout)
    assert answer["targets"] == ["zap10", "zap20"]
    assert answer["flags"] == answer["cuda_flags"] == answer["nvcc_flags"] == []
    assert "zap" not in extended.cli("resolve", "all;nvidia").stdout
    assert '"zap30" is not a target' in extended.cli("resolve", "zap30", status=2).stderr.replace("'", '"')


def test_its_load_rule_says_what_covers_a_gpu(extended):
    extended.cli("resolve", "zap10", "--runs-on", "anvil")
    said = extended.cli("resolve", "zap11;all;compute_75", "--runs-on", "acme", status=1).stderr
    assert "zap10 is not covered" in said and "zap20 is not covered" in said and "zap11 is not" not in said
    assert "sm_90 is not covered" in extended.cli("resolve", "acme", "--runs-on", "h100", status=1).stderr


def test_show(extended):
    said = extended.cli("show", "roadrunner110").stdout
    assert "zap11: anvil, dgpu" in said and "LLVM" not in said and "triples" not in said
    assert "every Acme processor" in extended.cli("show", "acme").stdout
    assert "Roadrunner 200" in extended.cli("show").stdout


def test_it_is_detected_beside_another_vendor_and_comes_back_from_a_saved_file(extended, tmp_path):
    root = acme_machine(topology(tmp_path / "root", gpu(90402)), "zap11")
    assert extended.cli("detect", "--sysroot", root).stdout.split() == ["zap11", "gfx942"]
    assert extended.cli("resolve", "native;no-amd", env={"OFFLOADARCH_SYSROOT": root}).stdout == "zap11\n"

    saved = extended.cli("detect", "--sysroot", root, "--format", "json").stdout
    assert [json.loads(saved)[key] for key in ("schema", "coyote", "hip", "cuda_driver")] == [1, "2.1", None, None]
    write(tmp_path, {"node.json": saved})
    assert extended.cli("resolve", f"@{tmp_path}/node.json").stdout.split() == ["zap11", "gfx942"]
    code = "from offloadarch.core.machines import saved\nimport sys\n"
    code += "print(saved.parse(sys.stdin.read(), '').machines[0].runtime('acme').release)"
    assert extended.python("-c", code, input=saved).stdout == "(2, 1)\n"


def test_an_overlay_adds_one_of_its_processors(extended, tmp_path):
    write(tmp_path, {"new.json": '{"name": "zap21", "kind": "dgpu", "llvm": [30], "architectures": ["rocket"]}'})
    said = extended.cli("resolve", "rocket", env={"OFFLOADARCH_CATALOG": tmp_path / "new.json"})
    assert said.stdout.split() == ["zap20", "zap21"]


PROGRAM = r"""
#include <offloadarch/hwid.h>
#include <offloadarch/host.h>
#include <stdio.h>
int main(void) {
  offloadarch_code code = offloadarch_code_for("zap11");
  printf("%d %d %d %d ", OFFLOADARCH_DEVICE, OFFLOADARCH_KNOWN, OFFLOADARCH_WAVE_SIZE, OFFLOADARCH_GFX_MAJOR);
  printf("%s %d %d", code.target, code.wave_size, !offloadarch_code_for("zap20").target);
}
"""


@pytest.mark.parametrize(("flags", "macros"), [([], "0 0 16 0"), (["-D__zap20__"], "1 1 32 0")])
def test_the_headers_know_it(extended, tmp_path, flags, macros):
    extended.cli("emit", "headers", "zap10", "-o", tmp_path)
    run(tool("gcc"), "-Wall", "-Werror", "-xc", "-", "-I", tmp_path, *flags, "-o", tmp_path / "ask", input=PROGRAM)
    assert run(tmp_path / "ask").stdout == f"{macros} zap10 16 1"
