"""Nothing is lost by accident: links, owners, records, interruptions and bad input."""

import base64
import hashlib
import json
import os
import resource
import shutil
import signal
import sys
import zipfile

import pytest
from doctor_files import tar, tensile_files, write_bytes

import offloadarch
from helpers import cli, run
from offloadarch.vendors.amd.rewriting import bundles
from slim_files import contents, held

INFO = "demo-1.0.dist-info"


def record(files):
    digests = {name: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode() for name, data in files.items()}
    lines = [f"{name},sha256={digests[name].rstrip('=')},{len(files[name])}\n" for name in sorted(files)]
    return "".join([*lines, f"{INFO}/RECORD,,\n"]).encode()


def assert_record_is_true(files):
    assert files.pop(f"{INFO}/RECORD") == record(files)


@pytest.fixture
def package(library):
    files = {
        "demo/__init__.py": b"",
        "demo/liba.so": library.read_bytes(),
        "demo/libb.so": library.read_bytes(),
        **tensile_files("demo/library", "gfx1100"),
        **tensile_files("demo/library", "gfx90a"),
        f"{INFO}/METADATA": b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
        f"{INFO}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    return files | {f"{INFO}/RECORD": record(files)}


@pytest.fixture
def site(package, work):
    return write_bytes(work / "site", package)


def test_the_three_ways_agree_and_a_second_run_changes_nothing(site, package, work):
    planned = offloadarch.slim(site, runs_on="gfx1100", dry_run=True)
    assert offloadarch.slim(site, runs_on="gfx1100", output=work / "copy") == planned
    assert contents(site) == package
    assert offloadarch.slim(site, runs_on="gfx1100", in_place=True) == planned
    after = contents(site)
    assert after == contents(work / "copy/site") and planned.packages == (("demo 1.0", planned.saved),)
    assert offloadarch.slim(site, runs_on="gfx1100", in_place=True).saved == 0 and contents(site) == after
    assert_record_is_true(after)


def test_doctor_then_tells_the_truth(site):
    assert offloadarch.doctor(site, runs_on="gfx90a")
    offloadarch.slim(site, runs_on="gfx1100", in_place=True)
    assert [gpu.verdict for gpu in offloadarch.doctor(site, runs_on="gfx90a;gfx1100").gpus] == ["fails", "runs"]


def test_a_record_beside_the_named_folder_is_corrected_too(site):
    offloadarch.slim(site / "demo", runs_on="gfx1100", in_place=True)
    assert_record_is_true(contents(site))


def test_a_wheel_stays_installable(package, work):
    wheel = work / "demo-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in package.items():
            archive.writestr(name, data)
    for folder in ("one", "two"):
        offloadarch.slim(wheel, runs_on="gfx1100", output=work / folder)
    assert contents(work / "one") == contents(work / "two")
    with zipfile.ZipFile(work / "one" / wheel.name) as archive:
        assert_record_is_true({name: archive.read(name) for name in archive.namelist()})
    run(
        sys.executable, "-m", "uv", "pip", "install", "--no-index", "--target", work / "site", work / "one" / wheel.name
    )
    assert held(work / "site/demo/liba.so") == "gfx1100"


def test_a_shared_cache_is_never_written_through(library, work):
    cache = write_bytes(work / "cache", {"hard.so": library.read_bytes(), "soft.so": library.read_bytes()})
    before = contents(cache)
    (work / "env").mkdir()
    (work / "env/hard.so").hardlink_to(cache / "hard.so")
    (work / "env/again.so").hardlink_to(cache / "hard.so")
    (work / "env/soft.so").symlink_to(cache / "soft.so")
    (work / "env/soft.so.1").symlink_to("soft.so")
    result = offloadarch.slim(work / "env", runs_on="gfx1100", in_place=True)
    assert contents(cache) == before and held(work / "env") == "gfx1100"
    assert (work / "env/hard.so").samefile(work / "env/again.so") and os.readlink(work / "env/soft.so.1") == "soft.so"
    assert [note.code for note in result.details] == ["shared"]


def test_mode_and_owner_stay(site):
    path = site / "demo/liba.so"
    if os.geteuid() == 0:
        os.chown(path, 1234, 2345)
    path.chmod(0o2751)
    before = path.stat()
    offloadarch.slim(site, runs_on="gfx1100", in_place=True)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_size < before.st_size


KILLED = """
import os, signal, sys, offloadarch
steps = int(sys.argv[2])
def count(event, _):
    global steps
    if event in ("os.rename", "os.remove"):
        steps -= 1
        if steps < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
offloadarch.slim(sys.argv[1], runs_on="gfx1100", in_place=True)
"""


@pytest.mark.parametrize("steps", range(0, 11, 2))
def test_after_a_kill_every_file_is_whole_and_a_second_run_finishes(site, package, work, steps):
    offloadarch.slim(site, runs_on="gfx1100", output=work / "whole")
    new = contents(work / "whole/site")
    run(sys.executable, "-c", KILLED, site, steps, status=-signal.SIGKILL)
    assert all(data in (package[name], new.get(name)) for name, data in contents(site).items() if name in package)
    offloadarch.slim(site, runs_on="gfx1100", in_place=True)
    assert contents(site) == new


def test_a_full_disk_changes_nothing(site, package):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = cli("slim", site, "--runs-on=gfx1100", "--in-place", status=2, preexec_fn=limit)
    assert "File too large" in done.stderr and contents(site) == package


def test_a_copy_that_breaks_the_promise_is_thrown_away(site, package, monkeypatch):
    with_only = bundles.with_only
    monkeypatch.setattr(bundles, "with_only", lambda bundle, _, scratch: with_only(bundle, [0, 2], scratch))
    with pytest.raises(offloadarch.OffloadArchError, match="would load other code"):
        offloadarch.slim(site, runs_on="gfx1100", in_place=True)
    assert contents(site) == package


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--runs-on=gfx1100;gfx942", "--in-place"], "runs on gfx942, so nothing was written"),
        (["--runs-on=native", "--in-place"], "no GPU"),
        (["--in-place"], "which GPUs"),
        (["--runs-on=gfx1100"], "exactly one way"),
        (["--runs-on=gfx1100", "--in-place", "--dry-run"], "exactly one way"),
        (["--runs-on=gfx1100", "--output=."], "is an input"),
        (["--runs-on=gfx1100", "--output=site/demo/out"], "is an input"),
        (["--runs-on=gfx1100", "--output=site/demo/liba.so"], "not a folder"),
        (["missing", "--runs-on=gfx1100", "--in-place"], "missing"),
    ],
)
def test_a_bad_request_writes_nothing(site, package, arguments, cause):
    assert cause in cli("slim", "site", *arguments, status=2, cwd=site.parent).stderr
    assert contents(site.parent) == {f"site/{name}": data for name, data in package.items()}


def test_a_damaged_file_stops_it_unless_that_is_ignored(site, library):
    (site / "cut.so").write_bytes(library.read_bytes()[:50_000])
    before = contents(site)
    assert "cut.so" in cli("slim", site, "--runs-on=gfx1100", "--in-place", status=2).stderr
    assert contents(site) == before
    cli("slim", site, "--runs-on=gfx1100", "--in-place", "--ignore=cut.so", "--ignore=libb.*")
    assert {name for name, data in contents(site).items() if data != before[name]} == {"demo/liba.so", f"{INFO}/RECORD"}


def test_the_text_and_the_json_say_what_is_saved_and_what_is_left(library, work):
    shutil.copy(library, work)
    (work / "more.tar").write_bytes(tar({"libk.so": library.read_bytes()}))
    arguments = ["slim", ".", "--runs-on=rx7900xtx", "--dry-run"]
    text = cli(*arguments, cwd=work).stdout
    assert "libk.so" in text and "more.tar: it is an archive" in text and "Would save" in text
    answer = json.loads(cli(*arguments, "--format=json", cwd=work).stdout)
    assert answer["gpus"] == ["gfx1100"] and answer["before"] - answer["after"] == answer["files"][0]["saved"]
    assert answer["left"][0]["bytes"] == pytest.approx(answer["saved"], rel=0.2)
