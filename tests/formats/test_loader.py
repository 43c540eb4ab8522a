"""The search for libraries. This machine's ld.so and ldconfig are the judges."""

import os
import re
import shutil
from pathlib import Path

import pytest
from doctor_files import SWEEP, elf, write_bytes

from helpers import run, tool
from offloadarch.formats.filesystem import Disk
from offloadarch.formats.hosts import ld_cache
from offloadarch.formats.hosts.loader import Loader
from offloadarch.formats.model import Linking


def test_ld_so_agrees_on_generated_trees(tmp_path):
    loaded = 0
    for seed in range(120):
        tree = SWEEP["make_tree"](tmp_path / str(seed), seed)
        theirs = SWEEP["by_ld_so"](tree)
        assert SWEEP["by_doctor"](tree) == theirs, seed
        loaded += len(theirs)
    assert loaded > 300


def test_ld_so_agrees_on_a_real_program(tmp_path):
    tree = SWEEP["Tree"](shutil.which(tool("clang-22")), {}, str(tmp_path))
    assert SWEEP["by_doctor"](tree) == SWEEP["by_ld_so"](tree) != []


def test_the_cache_is_read_as_ldconfig_prints_it():
    listed = re.findall(r"^\t(\S+) .* => (.*)$", run("/sbin/ldconfig", "-p").stdout, re.MULTILINE)
    cache = Path("/etc/ld.so.cache").read_bytes()
    ours = [(name, path) for name, paths in ld_cache.paths_by_name(cache).items() for path in paths]
    assert sorted(ours) == sorted(listed) != []
    assert ld_cache.paths_by_name(cache[:100]) == ld_cache.paths_by_name(b"") == {}


def test_a_set_user_id_program_ignores_the_environment(tmp_path, monkeypatch):
    write_bytes(tmp_path, {"program": elf(["liba.so"], rpath="$ORIGIN", is_program=True), "liba.so": elf()})
    (tmp_path / "program").chmod(0o4755)
    loader = SWEEP["loader_with"]({"LD_LIBRARY_PATH": str(tmp_path)})
    assert loader.dependencies(str(tmp_path / "program"))[0].path
    monkeypatch.setattr(os, "getuid", lambda: 12345)
    assert loader.dependencies(str(tmp_path / "program"))[0].path is None


@pytest.mark.parametrize(
    ("user", "folder", "is_found"),
    [
        ("app/a.exe", "app", True),
        ("app/a.exe", "windows/System32", True),
        ("app/a.exe", "on-path", True),
        ("app/a.exe", "library-path", False),
        ("site/p/m.pyd", "site/p.libs", True),
        ("site/p/m.pyd", "site/torch/lib", True),
        ("site/p/m.pyd", "site/_rocm_sdk_core/bin", True),
        ("site/p/m.pyd", "site/nvidia/cublas/bin", True),
        ("site/p/m.dll", "site/p.libs", False),
    ],
)
def test_where_windows_looks(tmp_path, user, folder, is_found):
    write_bytes(tmp_path, dict.fromkeys([user, f"{folder}/RocBLAS.dll", "site/p-1.dist-info/RECORD"], b""))
    folders = {"SystemRoot": "windows", "Path": "on-path", "LD_LIBRARY_PATH": "library-path"}
    environment = {name: str(tmp_path / each) for name, each in folders.items()}

    def linking_of(path):
        return Linking("windows", "x86_64", needed=("rocblas.DLL",) if path.endswith(user) else ())

    (dependency,) = Loader(Disk(), environment, linking_of).dependencies(str(tmp_path / user))
    assert dependency.path == (str(tmp_path / folder / "RocBLAS.dll") if is_found else None)
