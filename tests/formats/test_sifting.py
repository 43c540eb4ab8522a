"""A folder with many files may be sifted by a second process, which must change no answer."""

import multiprocessing

import pytest

from offloadarch.formats import walk
from offloadarch.formats.file_reader import WalkOptions


@pytest.mark.parametrize("start_method", [None, "fork", "spawn"])
def test_code_under_any_name_is_found_among_many_files(tmp_path, monkeypatch, start_method):
    for number in range(walk._FILES_WORTH_A_PROCESS + 100):
        (tmp_path / f"{number:04}.py").write_text("// .version\n" if number % 700 else ".version 7.0\n.target sm_80\n")
    (tmp_path / "2050.py").write_bytes(b"\0ELF\2\1\1" + bytes(99))
    started = []
    process = multiprocessing.get_context(start_method).Process
    monkeypatch.setattr(multiprocessing, "Process", lambda **arguments: started.append(1) or process(**arguments))
    files = walk.read_path(str(tmp_path), WalkOptions(may_start_a_process=bool(start_method)))
    found = {file.location.name: bool(file.damage) for file in files}
    assert found == {"0000.py": False, "0700.py": False, "1400.py": False, "2050.py": True}
    assert bool(started) == bool(start_method)
