import json

import pytest

from helpers import SRAM_ECC, cli, error, gpu, ids, topology

LIST = "# the cluster\nmi300x, rdna3  # and desks\n\nno-igpu\n"
# Schema 1, as the first release wrote it. It must stay readable.
SAVED = """{
  "schema": 1,
  "devices": [
    {"processor": "gfx90a", "target_id": "gfx90a:sramecc+:xnack-", "product": "Instinct MI210 #2",
     "architecture": "cdna2", "kind": "dcgpu",
     "compute_units": 104, "pci_address": "0000:63:00.0", "uuid": "GPU-19017ea0ef5c6ca6"},
    {"processor": "sm_90", "target_id": "sm_90", "product": "NVIDIA H100", "architecture": "hopper",
     "kind": "nvidia", "compute_units": 132, "pci_address": "0000:00:06.0", "uuid": null}
  ],
  "notes": []
}
"""


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        "\ufeff{}".format,
        "\n\n# saved\n{}\n\n".format,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t * 2,
    ],
)
@pytest.mark.parametrize(
    ("text", "expected"), [(LIST, "gfx942 gfx1100 gfx1101 gfx1102"), (SAVED, "gfx90a sm_90")], ids=["list", "saved"]
)
def test_files_as_people_save_them(work, change, text, expected):
    path = work / "My Nodes.txt"
    path.write_bytes(change(text).encode())
    assert ids(f'@"{path}"') == ids([f"@{path}"]) == expected


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (LIST.encode("utf-16"), "UTF-16"),
        (SAVED.encode("utf-16-le"), "UTF-16"),
        (b"", "empty"),
        (b"\n", "empty"),
        (b"@other", "another file"),
        (b"gxf942", "Did you mean gfx942"),
        (SAVED[:100].encode(), "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"Welcome to the cluster\n" + SAVED.encode(), "not valid JSON: Expecting value: line 1"),
        (b"[]", "no schema"),
        (b'{"schema": 2, "devices": []}', "Upgrade"),
        (b'{"schema": true, "devices": []}', "no schema"),
        (b'{"schema": 1, "targets": ["gfx942"]}', "no list of devices"),
        (b'{"schema": 1, "devices": [7]}', "target_id"),
        (b'{"schema": 1, "devices": [{"target_id": "gfx942\\"); evil("}]}', "target_id"),
        (b'{"schema": 1, "devices": [{"processor": "gfx90a", "target_id": "gfx942"}]}', "processor"),
        (b'{"schema": 1, "devices": []}', "no device"),
        (b"gfx942 " * 1_000_000, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, content, word):
    path = tmp_path / "nodes"
    path.write_bytes(content)
    message = str(error(f"gfx906;@{path}"))
    assert word in message and str(path) in message


def test_missing_and_endless_files(tmp_path):
    assert "No such file" in str(error(f"@{tmp_path}/absent"))
    assert "limit" in str(error("@/dev/zero"))


def test_detections_merge_as_offers_and_keep_their_modes(tmp_path):
    one, two = tmp_path / "one.json", tmp_path / "two.json"
    for path, node in ((one, gpu(90010, capability=SRAM_ECC)), (two, gpu(140000))):
        path.write_text(cli("detect", "--format", "json", "--sysroot", topology(tmp_path / path.stem, node)).stdout)
    assert json.loads(one.read_text())["devices"][0].keys() == json.loads(SAVED)["devices"][0].keys()
    assert ids(f"@{one};@{two}") == "gfx90a gfx1400"
    assert ids(f"@{one};@{two}", supported="cdna") == "gfx90a"
    assert ids(f"cdna1;cdna2;no-@{one}") == "gfx908"
    assert ids("gfx90a:sramecc+", runs_on=f"@{one}") == "gfx90a:sramecc+"
    assert error("gfx90a:sramecc-", runs_on=f"@{one}").exit_code == 1
