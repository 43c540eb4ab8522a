"""The made-up vendor's device code is found wherever that of the others is."""

import gzip
import struct
import zipfile

import pytest

from helpers import run, tool
from made_up import Extended


def bundle(*names):
    return (
        b"ACME"
        + struct.pack("<I", len(names))
        + b"".join(name.encode().ljust(8, b"\0") + b"the code" for name in names)
    )


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    return Extended(tmp_path_factory.mktemp("extended"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme")
    code = bundle("zap10", "zap20") + bytes(8) + bundle("zap10")
    (folder / "bare").mkdir()
    (folder / "bare/kernels").write_bytes(code)
    (folder / "kernels.gz").write_bytes(gzip.compress(code))
    (folder / "cut").write_bytes(code[:-3])
    source = '.section .acme_code,"a"\n.incbin "bare/kernels"\n'
    run(tool("gcc"), "-shared", "-xassembler", "-", "-Wl,-z,noexecstack", "-o", "libk.so", input=source, cwd=folder)
    with zipfile.ZipFile(folder / "k.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(folder / "libk.so", "k/libk.so")
    return folder


@pytest.mark.parametrize("name", ["bare", "kernels.gz", "libk.so", "k.whl"])
def test_it_is_listed(extended, files, name):
    assert extended.cli("inspect", files / name).stdout.split() == ["zap10", "zap20"]


def test_it_is_judged(extended, files):
    extended.cli("doctor", files / "k.whl", "--runs-on=zap10", "--strict")
    assert "nothing in 1 of 2 units" in extended.cli("inspect", files / "libk.so", "--runs-on=zap20", status=1).stdout
    assert "truncated" in extended.cli("inspect", files / "cut", status=2).stderr
