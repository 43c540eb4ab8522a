"""A vendor with no advice, no kernel data and no runtime library still gets verdicts."""

from helpers import run, tool
from made_up import Extended, acme_machine


def test_doctor_and_inspect(tmp_path):
    project = Extended(tmp_path / "project")
    (tmp_path / "code").write_bytes(b"ACME\5zap10")
    run(tool("gcc"), "-shared", "-x", "c", "-", "-o", "plain", input="", cwd=tmp_path)
    run(tool("objcopy"), "--add-section=.acme_code=code", "plain", "libk.so", cwd=tmp_path)
    path, here = tmp_path / "libk.so", {"OFFLOADARCH_SYSROOT": acme_machine(tmp_path / "root", "zap11")}
    assert "runs     libk.so: it loads zap10" in project.cli("doctor", path, env=here).stdout
    text = project.cli("doctor", path, "--runs-on=zap20;h100", status=1).stdout
    assert "OFFLOAD_ARCH=zap20" in text and "it is built for Acme's GPUs, and this one is NVIDIA's" in text
    project.cli("inspect", path, "--runs-on=zap11")
    project.cli("inspect", path, "--runs-on=zap20", status=1)
