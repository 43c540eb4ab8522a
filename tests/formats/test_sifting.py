"""A folder with many files is sifted by a second process, which must change no answer."""

import os

import pytest

from offloadarch.formats import sifting, walk


def refuse():
    raise BlockingIOError


@pytest.mark.parametrize("mishap", ["none", "no fork", "the child dies"])
def test_code_under_any_name_is_found_among_many_files(tmp_path, monkeypatch, mishap):
    for number in range(sifting._FILES_WORTH_A_PROCESS + 100):
        (tmp_path / f"{number:04}.py").write_text("// .version\n" if number % 700 else ".version 7.0\n.target sm_80\n")
    (tmp_path / "2050.py").write_bytes(b"\0ELF\2\1\1" + bytes(99))
    forks = []
    real_fork = os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or (refuse() if mishap == "no fork" else real_fork()))
    monkeypatch.setattr("threading.active_count", lambda: 1)
    if mishap == "the child dies":
        monkeypatch.setattr(sifting, "is_plain", lambda path: path.endswith("0001.py") and os._exit(1))
    found = {file.location.name: bool(file.damage) for file in walk.read_path(str(tmp_path))}
    assert found == {"0000.py": False, "0700.py": False, "1400.py": False, "2050.py": True} and forks
