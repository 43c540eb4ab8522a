"""Follows the tutorial as its reader does, with a current HIP toolchain."""

import re

import pytest

from helpers import ROOT, run, system_file

TEXT = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
STEP = r"as `(?P<file>[\w.]+)`:\n\n```\w+\n(?P<content>.*?)```|^\$ (?P<command>[^\n]*)\n(?P<shown>.*?)(?=^\$ |^```)"


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    enter = system_file("/opt/offloadarch-ci/rocm/enter")
    steps = list(re.finditer(STEP, TEXT, re.DOTALL | re.MULTILINE))
    assert sum(bool(step["command"]) for step in steps) == TEXT.count("\n$ ")
    for step in steps:
        if step["file"]:
            (tmp_path / step["file"]).write_text(step["content"], encoding="utf-8")
            continue
        status = 1 if step["command"].startswith("offloadarch doctor") else 0
        said = run(enter, "sh", "-c", f"exec 2>&1; {step['command']}", cwd=tmp_path, status=status).stdout
        pattern = ".*".join(map(re.escape, step["shown"].split("...")))
        assert re.fullmatch(pattern, said, re.DOTALL), f"$ {step['command']}\n{said}"
