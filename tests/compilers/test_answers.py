import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import cli, ids, script, system_file, tool


@pytest.fixture
def counted(work):
    """A wrapper, like hipcc or ccache, that logs each run."""

    class Counted:
        path = script(work / "clang", f'echo >> "{work}/log"\nexec "{work}/real" "$@"')
        cache = work / "cache"

        def ask(self, selection, flags=("-nogpulib",)):
            time.sleep(0.03)  # nothing is cached about a file that changed in the current tick of the clock
            (work / "log").write_text("")
            return ids(selection, compiler=self.path, compiler_flags=flags, cache_dir=self.cache), len(
                (work / "log").read_text()
            )

    (work / "real").symlink_to(tool("clang-22"))
    return Counted()


def test_runs_do_not_grow_with_the_list(counted):
    counted.cache = None
    assert counted.ask("gfx942")[1] == counted.ask("cdna;rdna1;rdna2;rdna3;gcn5")[1] == 2


def test_a_warm_cache_runs_nothing(counted):
    everything, runs = counted.ask("all")
    assert 0 < runs < 8
    assert counted.ask("all") == (everything, 0)
    assert counted.ask("rdna4", ["-O3", "-nogpulib"]) == ("gfx1200 gfx1201", 0)
    assert counted.ask("rdna4", ["-nogpulib", "-mcumode"])[1] > 0


def test_an_upgraded_compiler_is_noticed(counted):
    assert counted.ask("cdna4;cdna3")[0] == "gfx942 gfx950"
    script(counted.path, f'exec {tool("clang-19")} "$@"')
    assert counted.ask("cdna4;cdna3")[0] == "gfx942"


def test_an_upgrade_behind_a_wrapper_is_noticed(counted, work):
    (work / "real").unlink()
    (work / "bin").mkdir()
    (work / "real").symlink_to(work / "bin/clang")
    for version, expected in ((19, "gfx942"), (22, "gfx942 gfx950")):
        shutil.copy(tool(f"clang-{version}"), work / "bin/clang")
        assert counted.ask("cdna4;cdna3")[0] == expected


def test_a_new_device_library_is_noticed(counted, work):
    libraries = shutil.copytree(system_file("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"), work / "bitcode")
    (work / "real").unlink()
    (work / "real").symlink_to(tool("clang-16"))
    flags = [f"--rocm-device-lib-path={libraries}"]
    (libraries / "oclc_isa_version_908.bc").rename(work / "spare")
    assert counted.ask("cdna1;cdna2", flags)[0] == "gfx90a"
    (work / "spare").rename(libraries / "oclc_isa_version_908.bc")
    assert counted.ask("cdna1;cdna2", flags)[0] == "gfx908 gfx90a"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: b"\xff\0", lambda data: data.replace(b"null", b'["no"]')],
)
def test_a_damaged_cache_is_ignored(counted, damage):
    counted.ask("gfx942")
    (file,) = counted.cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert counted.ask("gfx942") == ("gfx942", 2)
    assert counted.ask("gfx942") == ("gfx942", 0)


def test_parallel_callers_and_a_home_that_cannot_be_written(tmp_path):
    def ask(selection, home):
        arguments = ("resolve", selection, "--compiler", tool("clang-22"), "--compiler-flag", "-nogpulib")
        return cli(*arguments, env={"XDG_CACHE_HOME": home}).output

    selections = ["gfx908", "gfx90a", "gfx942", "gfx950"] * 2
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, selections, [tmp_path] * 8)) == [f"{name}\n" for name in selections]
    assert len(list((tmp_path / "offloadarch").iterdir())) == 1
    assert ask("gfx942", "/dev/null/cache") == "gfx942\n"
