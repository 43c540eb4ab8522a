import json
import os
import sys

import jsonschema
import pytest

import offloadarch
from helpers import ROOT, cli, run, system_file, write

GUARD = "#if defined(__gfx1200__) || defined(__gfx1201__)\n#endif\n"


def test_bad_files_never_stop_the_rest(work):
    write(work, {"a.h": "#endif\n" + GUARD + "#if 1\n", "notes.txt": GUARD, ".git/x.h": GUARD})
    (work / "b.hip").write_bytes(GUARD.encode("utf-16"))
    (work / "c.CU").write_bytes(b"// caf\xe9\r\n" + GUARD.replace("\n", "\r\n").encode())
    (work / "d.cl").write_bytes(GUARD.encode("utf-8-sig"))
    (work / "e.h").symlink_to("absent")
    done = cli("audit", ".", cwd=work, status=1)
    first, repeats = done.stdout.splitlines()
    assert first.startswith("a.h:2: generic-missed: ") and repeats == "    The same at c.CU:2, d.cl:1."
    assert all(
        words in done.stderr
        for words in ("a.h:1: this #endif has no #if", "a.h:4: this #if has no #endif", "b.hip: it is UTF-16")
    )


def test_json_and_targets(work):
    write(work, {"named.txt": GUARD})
    (finding,) = json.loads(cli("audit", "named.txt", "--format", "json", cwd=work, status=1).stdout)["findings"]
    assert [finding[key] for key in ("file", "line", "rule", "targets")] == [
        "named.txt",
        1,
        "generic-missed",
        ["gfx12-generic"],
    ]
    assert cli("audit", "named.txt", "--targets", "rdna4", cwd=work).output == ""
    found = offloadarch.audit(work / "named.txt")
    assert not found and found.findings[0].message == finding["message"]
    assert offloadarch.audit([work / "named.txt"], targets="rdna4")


def test_nothing_to_audit_is_an_error(work):
    assert "no C, C++" in cli("audit", work, status=2).stderr
    assert "does not exist" in cli("audit", work / "absent", status=2).stderr
    assert "limit" in cli("audit", "/dev/zero", status=2).stderr


def test_our_own_headers_and_examples_are_clean(work):
    cli("emit", "headers", "-o", work)
    examples = [folder for folder in (ROOT / "examples").iterdir() if folder.name not in ("audit", "compare")]
    assert cli("audit", work, *examples).output == ""


def test_sarif_and_annotations(work):
    text = "/* é */ #if defined(__gfx1200__) || defined(__gfx1201__)\n#define R\n#endif\n#ifdef R\n#endif\n"
    write(work, {"a, b.h": text, "CMakeLists.txt": "set(GPU_TARGETS gfx940)"})
    log = json.loads(cli("audit", ".", "--format", "sarif", cwd=work, status=1).stdout)
    jsonschema.validate(log, json.loads(system_file("/opt/offloadarch-ci/sarif-schema.json").read_text()))
    listed, missed = log["runs"][0]["results"]
    assert (listed["level"], missed["ruleId"], len(missed["fixes"])) == ("warning", "generic-missed", 1)
    assert missed["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2C%20b.h"},
        "region": {"startLine": 1, "startColumn": 13},
    }
    lines = cli("audit", ".", "--format", "github", cwd=work, status=1).stdout.splitlines()
    assert lines[1].startswith("::error file=a%2C b.h,line=1,col=13,title=generic-missed::gfx12-generic takes")
    cli("audit", "CMakeLists.txt", cwd=work)
    cli("audit", "CMakeLists.txt", "--strict", cwd=work, status=1)


@pytest.mark.parametrize(
    ("closed", "mode", "unreadable"),
    [
        ("tree/sub", 0o000, "tree/sub"),
        ("tree/sub", 0o444, "tree/sub/b.h"),
        ("elsewhere", 0o000, "tree/link.h"),
        ("tree/a.h", 0o000, "tree/a.h"),
    ],
)
def test_what_can_not_be_read_is_an_error(work, closed, mode, unreadable):
    write(work, {"tree/a.h": "", "tree/sub/b.h": GUARD, "elsewhere/c.h": GUARD})
    (work / "tree/link.h").symlink_to("../elsewhere/c.h")
    (work / closed).chmod(mode)
    # Without these capabilities, root is bound by a file's mode like anyone else.
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    done = run(*as_a_user, sys.executable, "-m", "offloadarch", "audit", "tree", cwd=work, status=2)
    assert f"can't read {unreadable}: Permission denied." in done.stderr


def test_control_characters_in_a_name_are_escaped(work):
    write(work, {"a\n\x1b[2Jb.h": GUARD})
    assert cli("audit", ".", cwd=work, status=1).stdout.startswith("a\\n\\x1b[2Jb.h:1: generic-missed: ")
    annotation = cli("audit", ".", "--format", "github", cwd=work, status=1).stdout
    assert annotation.startswith("::error file=a%0A\\x1b[2Jb.h,line=1,")
