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
from helpers import cli, run, write
from offloadarch.commands.slim import command
from offloadarch.commands.slim.options import SlimRequest
from offloadarch.vendors.amd.rewriting import PART as AMD
from slim_files import MAIN, RUNTIME, contents, held

INFO = "demo-1.0.dist-info"
CONDA_RECORD = "conda-meta/demo-1.0-0.json"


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
        "demo/libb.so.1": library.read_bytes(),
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
    assert held(work / "site/demo/libb.so") == held(work / "site/demo/libb.so.1") == "gfx1100"


def test_a_wheel_with_a_damaged_member_is_refused(package, work):
    wheel = work / "demo-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in package.items():
            archive.writestr(name, data)
    wheel.write_bytes(wheel.read_bytes().replace(b"Name: demo", b"Name: deMo"))
    assert "CRC" in cli("slim", wheel, "--runs-on=gfx1100", "--output", work / "out", status=2).stderr
    assert not (work / "out").exists()


def test_a_shared_cache_is_never_written_through(library, work):
    cache = write_bytes(work / "cache", {"hard.so": library.read_bytes(), "soft.so": library.read_bytes()})
    before = contents(cache)
    (work / "env").mkdir()
    (work / "env/hard.so").hardlink_to(cache / "hard.so")
    (work / "env/again.so").hardlink_to(cache / "hard.so")
    (work / "env/soft.so").symlink_to(cache / "soft.so")
    (work / "env/soft.so.1").symlink_to("soft.so")
    write_bytes(work / "env", {f"{INFO}/RECORD": record({"soft.so": library.read_bytes()})})
    result = offloadarch.slim(work / "env", runs_on="gfx1100", in_place=True)
    assert contents(cache) == before and held(work / "env") == "gfx1100"
    assert (work / "env/hard.so").samefile(work / "env/again.so") and os.readlink(work / "env/soft.so.1") == "soft.so"
    assert [note.code for note in result.details] == ["shared"]


@pytest.mark.parametrize("way", [{"in_place": True}, {"output": "copy"}])
def test_a_program_behind_a_link_still_finds_its_libraries(units, work, monkeypatch, way):
    monkeypatch.chdir(work)
    write(work, {"main.c": MAIN, "opt/lib/runtime.c": RUNTIME, "opt/bin/.keep": "", "usr/bin/.keep": ""})
    run("gcc", "-shared", "-fPIC", "opt/lib/runtime.c", "-o", "opt/lib/libhip.so")
    run("gcc", "main.c", *units, "-Lopt/lib", "-lhip", "-Wl,-rpath,$ORIGIN/../lib", "-o", "opt/bin/app")
    os.symlink("../../opt/bin/app", "usr/bin/app")
    result = offloadarch.slim("usr/bin", runs_on="gfx1100", **way)
    run(work / way.get("output", "usr") / "bin/app", status=85)
    assert [left.reason for left in result.left] == [f"it is a link; name {work}/opt/bin/app itself"]
    assert offloadarch.slim(["usr", "opt"], runs_on="gfx1100", **way).saved > 0
    run(work / way.get("output", ".") / "usr/bin/app", status=85)
    assert held(work / way.get("output", ".") / "usr/bin/app") == "gfx1100"


def test_a_link_that_leads_out_and_back_stays_a_link(site, work):
    (work / "alternative").symlink_to(site / "demo/liba.so")
    (site / "liba.so").symlink_to(work / "alternative")
    offloadarch.slim(site, runs_on="gfx1100", output=work / "copy")
    assert not offloadarch.slim(site, runs_on="gfx1100", in_place=True).left
    for folder in (site, work / "copy/site"):
        assert (folder / "liba.so").resolve() == folder / "demo/liba.so"


@pytest.mark.parametrize("there", ["out/site/own.txt", "out/site/demo/liba.so", "out/site", "elsewhere/own.txt"])
def test_output_never_replaces_what_is_there(site, work, there):
    write_bytes(work, {there: b"mine", "out/other.txt": b"mine"})
    if not (work / "out/site").exists():
        (work / "out/site").symlink_to("../elsewhere")
    before = contents(work), sorted(work.rglob("*"))
    done = cli("slim", site, "--runs-on=gfx1100", "--output", work / "out", status=2)
    assert "is already there" in done.stderr and (contents(work), sorted(work.rglob("*"))) == before


def test_output_may_go_beside_other_files_and_into_an_empty_folder(site, work):
    write_bytes(work, {"out/other.txt": b"mine"})
    (work / "out/site").mkdir()
    offloadarch.slim(site, runs_on="gfx1100", output=work / "out")
    assert (
        sorted(os.listdir(work / "out")) == ["other.txt", "site"] and held(work / "out/site/demo/liba.so") == "gfx1100"
    )


def conda_record(prefix):
    """As micromamba writes it, where a link has the hash and the size of the file that it leads to."""
    files = {name: data for name, data in sorted(contents(prefix).items()) if not name.startswith("conda-meta")}
    paths = [
        {
            "_path": name,
            "path_type": "softlink" if (prefix / name).is_symlink() else "hardlink",
            "sha256_in_prefix": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        for name, data in files.items()
    ]
    return {"name": "demo", "files": list(files), "paths_data": {"paths": paths, "paths_version": 1}}


@pytest.fixture
def prefix(site, work):
    """A conda environment, whose package also has a RECORD for pip."""
    (work / "liba.so.1").symlink_to("site/demo/liba.so")
    return write_bytes(work, {CONDA_RECORD: json.dumps(conda_record(work)).encode()})


@pytest.mark.parametrize("named", [".", "site/demo"])
def test_condas_record_stays_true(prefix, named):
    assert offloadarch.slim(prefix / named, runs_on="gfx1100", in_place=True).saved > 0
    assert json.loads((prefix / CONDA_RECORD).read_text()) == conda_record(prefix)


def test_condas_record_is_true_in_a_copy(prefix, tmp_path):
    offloadarch.slim(prefix, runs_on="gfx1100", output=tmp_path / "out")
    copy = tmp_path / "out" / prefix.name
    assert json.loads((copy / CONDA_RECORD).read_text()) == conda_record(copy) != conda_record(prefix)


def test_a_damaged_record_stops_everything(prefix):
    (prefix / CONDA_RECORD).write_text("[]")
    before = contents(prefix)
    assert CONDA_RECORD in cli("slim", prefix, "--runs-on=gfx1100", "--in-place", status=2).stderr
    assert contents(prefix) == before


def test_dpkgs_packages_are_named(library, work):
    lists = {"libk1:amd64": "/usr/lib/libk.so", "merged": "/lib/libm.so", "untouched": "/usr/lib/readme"}
    write(work, {f"var/lib/dpkg/info/{name}.list": f"/.\n{file}\n" for name, file in lists.items()})
    write_bytes(work, dict.fromkeys(["usr/lib/libk.so", "usr/lib/libm.so"], library.read_bytes()))
    (note,) = offloadarch.slim(work / "usr", runs_on="gfx1100", in_place=True).details
    assert (note.code, note.subject) == ("altered", "libk1, merged")


def while_at_work(site, action, **way):
    """Run slim, and do something else after it has made its plan."""

    def writing(paths):
        action()
        return iter(paths)

    return command.slim(SlimRequest((str(site),), "gfx1100", **way), writing=writing)


@pytest.mark.parametrize("second", [".", "demo/liba.so", ".."])
def test_a_second_run_at_the_same_time_is_refused(site, work, second):
    def action():
        done = cli("slim", site / second, "--runs-on=gfx90a", "--in-place", status=2)
        assert "such as a second slim, is at work in" in done.stderr

    while_at_work(site, action, in_place=True)
    assert held(site / "demo/liba.so") == held(site / "demo/libb.so") == "gfx1100"


def test_runs_on_other_files_may_go_on_at_the_same_time(site, library, work):
    other = shutil.copy(library, work)
    while_at_work(site, lambda: offloadarch.slim(other, runs_on="gfx90a", in_place=True), in_place=True)
    assert held(other) == "gfx90a:xnack+ gfx90a:xnack-"


@pytest.mark.parametrize("way", [{"in_place": True}, {"output": "out"}])
def test_a_file_that_changes_meanwhile_is_not_called_damaged(site, work, monkeypatch, way):
    monkeypatch.chdir(work)
    with pytest.raises(offloadarch.OffloadArchError, match=r"changed \S+ ħere/site/demo/liba.so while it was read"):
        while_at_work(site, lambda: os.truncate(site / "demo/liba.so", 50_000), **way)
    assert not list(work.rglob(".offloadarch*")) and not list(work.glob("out/*"))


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
offloadarch.slim(sys.argv[1], runs_on="gfx1100", **{"output": sys.argv[3]} if sys.argv[3:] else {"in_place": True})
"""


@pytest.mark.parametrize("steps", range(0, 13, 2))
@pytest.mark.slow
def test_after_a_kill_every_file_is_whole_and_a_second_run_finishes(prefix, tmp_path, steps):
    offloadarch.slim(prefix, runs_on="gfx1100", output=tmp_path / "whole")
    old, new = contents(prefix), contents(tmp_path / "whole" / prefix.name)
    run(sys.executable, "-c", KILLED, prefix, steps, status=-signal.SIGKILL)
    assert all(data in (old[name], new.get(name)) for name, data in contents(prefix).items() if name in old)
    offloadarch.slim(prefix, runs_on="gfx1100", in_place=True)
    assert contents(prefix) == new


def test_a_draft_goes_even_if_it_is_empty_or_its_folder_needs_no_change(site):
    drafts = {"demo/.offloadarch-abcd1234.draft": b"", "other/.offloadarch-abcd1234.draft": b"half"}
    offloadarch.slim(write_bytes(site, drafts), runs_on="gfx1100", in_place=True)
    assert not list(site.rglob(".offloadarch*"))


def test_a_killed_copy_is_not_taken_for_a_whole_one(site, work):
    run(sys.executable, "-c", KILLED, site, 4, work / "out", status=-signal.SIGKILL)
    assert not (work / "out/site").exists()
    offloadarch.slim(site, runs_on="gfx1100", output=work / "out")
    assert os.listdir(work / "out") == ["site"]


def test_a_full_disk_changes_nothing(site, package):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = cli("slim", site, "--runs-on=gfx1100", "--in-place", status=2, preexec_fn=limit)
    assert "File too large" in done.stderr and contents(site) == package


def test_a_copy_that_breaks_the_promise_is_thrown_away(site, package, monkeypatch):
    with_only = AMD.bundle_with_only
    monkeypatch.setattr(AMD, "bundle_with_only", lambda bundle, _, scratch: with_only(bundle, [0, 2], scratch))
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


@pytest.mark.parametrize("ignored", ["a-hard.so", "liba.so", "z-hard.so", "soft.so"])
def test_a_file_is_ignored_under_all_its_names(site, ignored):
    folder = site / "demo"
    os.link(folder / "liba.so", folder / "a-hard.so")
    os.link(folder / "liba.so", folder / "z-hard.so")
    (folder / "soft.so").symlink_to("liba.so")
    before = (folder / "liba.so").read_bytes()
    assert offloadarch.slim(site, runs_on="gfx1100", in_place=True, ignore=[ignored]).saved > 0
    assert {(folder / name).read_bytes() for name in ("a-hard.so", "liba.so", "z-hard.so")} == {before}


def test_a_damaged_archive_that_would_stay_anyway_does_not_stop_it(site):
    """conda's own package brings such files, for its tests."""
    write_bytes(site, {"bad.conda": b"", "bad.tar.bz2": b"text", "holds.tar": tar({"empty.so": b""})})
    result = offloadarch.slim(site, runs_on="gfx1100", in_place=True)
    assert result.saved > 0 and [note.code for note in result.details] == ["unread"] * 3
    assert "can't read" in cli("slim", site / "bad.conda", "--runs-on=gfx1100", "--dry-run", status=2).stderr


def test_paths_may_overlap(site):
    alone = offloadarch.slim(site, runs_on="gfx1100", dry_run=True)
    assert offloadarch.slim([site / "demo/liba.so", site / "demo", site], runs_on="gfx1100", in_place=True) == alone


def test_the_text_and_the_json_say_what_is_saved_and_what_is_left(library, work):
    shutil.copy(library, work)
    (work / "more.tar").write_bytes(tar({"libk.so": library.read_bytes()}))
    arguments = ["slim", ".", "--runs-on=rx7900xtx", "--dry-run"]
    text = cli(*arguments, cwd=work).stdout
    assert "libk.so" in text and "more.tar: it is an archive" in text and "Would save" in text
    answer = json.loads(cli(*arguments, "--format=json", cwd=work).stdout)
    assert answer["gpus"] == ["gfx1100"] and answer["before"] - answer["after"] == answer["files"][0]["saved"]
    assert answer["left"][0]["bytes"] == pytest.approx(answer["saved"], rel=0.2)
