"""What `--fix` does to the files."""

import os
import shutil
import signal
import sys

import pytest
from audit_helpers import any_of, guard

import offloadarch
from helpers import run, write
from offloadarch.commands.audit.fixes import writing

RDNA4, GENERIC = any_of("1200", "1201"), any_of("12-generic")
OLD, NEW = guard(RDNA4), guard(f"{RDNA4} || {GENERIC}")


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_patch_and_a_fix_keep_every_other_byte(work, end):
    block = b"#if defined(__gfx1200__) || \\\n    defined(__gfx1201__) // caf\xe9\n#endif\n"
    old = (b"\xef\xbb\xbf" + block * 2 + b"x\n" * 5 + block + b"y\n" * 9 + block[:-1]).replace(b"\n", end)
    path = work / "tree" / 'my "ä".h'
    path.parent.mkdir()
    path.write_bytes(old)
    copy = shutil.copytree(path.parent, work / "copy")
    (work / "patch").write_bytes(offloadarch.audit(path.parent).diff)
    run("git", "apply", work / "patch", cwd=copy)
    assert offloadarch.audit(path.parent, fix=True).notes == (f"fixed 4 conditions in {path}.",)
    assert path.read_bytes() == (copy / path.name).read_bytes() == old.replace(b") //", f") || {GENERIC} //".encode())
    assert offloadarch.audit(path.parent, fix=True) == ((), (), b"")


def test_a_patch_names_a_file_from_here_or_else_from_the_audited_path(work, monkeypatch):
    write(work, {"here/src/a.h": OLD, "there/src/b.h": OLD, "c.h": OLD})
    monkeypatch.chdir(work / "here")
    lines = offloadarch.audit(["src", "../there", "../c.h"]).diff.decode().splitlines()
    assert sorted(line for line in lines if line.startswith("---")) == ["--- a/c.h", "--- a/src/a.h", "--- a/src/b.h"]


def test_owner_mode_and_attributes_stay(work):
    path = write(work, {"a.h": OLD}) / "a.h"
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o751)
    os.setxattr(path, "user.origin", b"vendor")
    offloadarch.audit(work, fix=True)
    status = path.stat()
    assert (path.read_text(), status.st_uid, status.st_gid, status.st_mode & 0o777) == (NEW, *owner, 0o751)
    assert os.getxattr(path, "user.origin") == b"vendor"


def test_files_that_are_left_to_the_user(work, monkeypatch):
    monkeypatch.chdir(write(work, dict.fromkeys(["outside.h", "twin.h", "tree/locked.h", "tree/a.h"], OLD)))
    os.symlink("../outside.h", "tree/link.h")
    os.link("twin.h", "tree/twin.h")
    os.chmod("tree/locked.h", 0o444)
    assert offloadarch.audit("tree").diff.count(b"+++") == 3
    assert [finding.withheld.partition(", but ")[2] for finding in offloadarch.audit("tree", fix=True).findings] == [
        f"that file is a link out of the audited paths, to {work / 'outside.h'}",
        "that file is read-only",
        "that file has other hard links, which would keep the old text",
    ]
    assert [path.name for path in work.rglob("*.h") if path.read_text() == NEW] == ["a.h"]


def test_a_named_link_is_followed_only_within_its_folder(work):
    write(work, {"outside.h": OLD, "tree/inside.h": OLD})
    for name in ("../outside.h", "inside.h"):
        link = work / "tree" / f"to-{os.path.basename(name)}"
        link.symlink_to(name)
        offloadarch.audit(link, fix=True)
        assert link.is_symlink()
    assert [(work / name).read_text() for name in ("outside.h", "tree/inside.h")] == [OLD, NEW]


@pytest.mark.parametrize("change", [lambda path: path.write_text("\n" + OLD), os.remove])
def test_nothing_is_written_if_a_file_changes_meanwhile(work, monkeypatch, change):
    write(work, {"a.h": OLD, "b.h": OLD})
    really_write = writing.write

    def change_and_write(texts):
        change(work / "b.h")
        really_write(texts)

    monkeypatch.setattr(writing, "write", change_and_write)
    with pytest.raises(offloadarch.OffloadArchError) as caught:
        offloadarch.audit(work, fix=True)
    reason = f"{work / 'b.h'} has changed since it was read, so no file was written."
    assert caught.value.details == (("bad-file", str(work / "b.h"), reason, "Run the audit again.", ""),)
    assert (work / "a.h").read_text() == OLD


@pytest.mark.parametrize(
    ("mishap", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left on device"), offloadarch.OffloadArchError)],
)
def test_a_fix_that_is_stopped_halfway_leaves_every_file_as_it_was(work, monkeypatch, mishap, raised):
    write(work, {"a.h": OLD, "b.h": OLD})
    really_replace = os.replace

    def fail_at_the_second_file(draft, path):
        if path.endswith("b.h"):
            raise mishap
        really_replace(draft, path)

    monkeypatch.setattr(os, "replace", fail_at_the_second_file)
    with pytest.raises(raised):
        offloadarch.audit(work, fix=True)
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.h": OLD, "b.h": OLD}


KILLED_AT_B = """
import os, signal, offloadarch
replace = os.replace
os.replace = lambda draft, path: os.kill(os.getpid(), signal.SIGKILL) if path.endswith("b.h") else replace(draft, path)
offloadarch.audit(".", fix=True)
"""
# b.h is no finding by itself, so no audit would come back to it once a.h is mended.
BEFORE = {"a.h": '#include "b.h"\n' + guard(RDNA4, "f();"), "b.h": guard(f"{RDNA4} || MY_GFX12", "void f() {}")}
AFTER = {name: text.replace(RDNA4, f"{RDNA4} || {GENERIC}") for name, text in BEFORE.items()}


@pytest.fixture
def killed(work):
    run(sys.executable, "-c", KILLED_AT_B, cwd=write(work, BEFORE), status=-signal.SIGKILL)
    assert [(work / name).read_text() for name in BEFORE] == [AFTER["a.h"], BEFORE["b.h"]]
    return work


def test_the_next_fix_finishes_one_that_was_killed(killed):
    assert offloadarch.audit(killed, fix=True).notes == ("finished an earlier --fix that was killed, in 1 file.",)
    assert {path.name: path.read_text() for path in killed.iterdir()} == AFTER


def test_a_killed_fix_that_the_user_has_undone_is_forgotten(killed):
    offloadarch.audit(write(killed, BEFORE), targets="gfx942", fix=True)
    assert [(killed / name).read_text() for name in BEFORE] == list(BEFORE.values())
    assert not (killed / writing.JOURNAL).exists()


def test_a_journal_changes_nothing_outside_the_audited_paths(killed):
    with pytest.raises(offloadarch.OffloadArchError, match="Audit the same paths again"):
        offloadarch.audit(killed / "a.h", fix=True)
    assert (killed / "b.h").read_text() == BEFORE["b.h"]


@pytest.mark.parametrize("text", ["{", "[1]", '[["a.h", "", 2]]', '[["a.h", "", "\\u20ac"]]'])
def test_a_damaged_journal_is_refused(work, text):
    with pytest.raises(offloadarch.OffloadArchError, match="is not the journal"):
        offloadarch.audit(write(work, {"a.h": OLD, writing.JOURNAL: text}), fix=True)
    assert (work / "a.h").read_text() == OLD
