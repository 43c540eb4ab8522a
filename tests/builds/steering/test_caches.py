"""Real compiler caches, in front of the two compilers that read the list from the environment."""

import json
import os
import socket

import pytest

import offloadarch
from helpers import BARE, kernel, run, system_file, tool, write
from offloadarch.builds.steering.chosen import ChosenList
from offloadarch.builds.steering.environment import SteeredBuild, environment
from offloadarch.commands.resolve.command import resolve
from offloadarch.core.catalog.tools import tools
from offloadarch.selection.request import Request

TAGS = ("CCACHE_NAMESPACE", "SCCACHE_C_CUSTOM_CACHE_BUSTER")
# For each compiler: its arguments and two lists.
COMPILERS = {
    "nvcc": (["-c", "k.cu"], "sm_80", "sm_90"),
    "hipcc": (["-x", "hip", "-c", "k.hip", *BARE], "gfx90a", "gfx1030"),
}


def variables(selection, inherited=None, **options):
    build = SteeredBuild({"PATH": os.environ["PATH"], **(inherited or {})}, ["make"], **options)
    return environment(ChosenList(Request(selection), resolve), build).variables


class Cache:
    """A cache of the test's own. sccache's server listens on a free port of the loopback interface."""

    def __init__(self, program, folder):
        # Debian's sccache is too old to cache HIP.
        self.program = tool(program) if program == "ccache" else system_file("/opt/offloadarch-ci/sccache/bin/sccache")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.settings = {"CCACHE_DIR": f"{folder}/c", "SCCACHE_DIR": f"{folder}/s", "SCCACHE_SERVER_PORT": str(port)}
        self.is_sccache = program == "sccache"

    def hits(self):
        if self.is_sccache:
            stats = json.loads(run(self.program, "--show-stats", "--stats-format=json", env=self.settings).stdout)
            return sum(stats["stats"]["cache_hits"]["counts"].values())
        counters = dict(map(str.split, run(self.program, "--print-stats", env=self.settings).stdout.splitlines()))
        return int(counters["direct_cache_hit"]) + int(counters["preprocessed_cache_hit"])


@pytest.fixture(params=["ccache", pytest.param("sccache", marks=pytest.mark.slow)])
def cache(request, tmp_path):
    cache = Cache(request.param, tmp_path)
    yield cache
    if cache.is_sccache:
        run(cache.program, "--stop-server", env=cache.settings, status=None)


@pytest.mark.parametrize("compiler", ["hipcc", pytest.param("nvcc", marks=pytest.mark.slow)])
def test_a_cache_keeps_the_lists_apart(cache, compiler, tmp_path):
    arguments, first, second = COMPILERS[compiler]
    write(tmp_path, {"k.cu": "__global__ void k() {}", "k.hip": kernel()})

    def build(steering):
        everything = {**cache.settings, "HIP_PLATFORM": "amd", **steering}
        run(cache.program, tool(compiler), *arguments, "-o", "k.o", cwd=tmp_path, env=everything)
        return [str(target) for target in offloadarch.inspect([tmp_path / "k.o"]).targets]

    assert build(variables(first, cache.settings)) == [first]
    assert build(variables(second, cache.settings)) == [second]
    assert {first, second}.isdisjoint(build({}))
    hits = cache.hits()
    assert build(variables(first, cache.settings)) == [first]
    assert cache.hits() > hits


def test_the_users_settings_stay(tmp_path):
    tool("ccache")
    tag = variables("a100")["CCACHE_NAMESPACE"]
    in_file = {"CCACHE_DIR": str(write(tmp_path, {"ccache.conf": "namespace = team\n"}))}
    assert variables("a100", in_file)["CCACHE_NAMESPACE"] == f"team+{tag}"
    assert variables("a100", in_file, portable=True)["CCACHE_NAMESPACE"] == tag
    outer = variables("h100", dict.fromkeys(TAGS, "mine"))
    assert [variables("a100", outer)[name] for name in TAGS] == [f"mine+{tag}", f"mine+{tag}"]


def test_the_tag_follows_what_the_compilers_read():
    def tag(*arguments, **options):
        return variables(*arguments, **options).get("CCACHE_NAMESPACE")

    assert tag("a100", tool=tools()["torch"]) is None
    assert tag("a100", {"NVCC_APPEND_FLAGS": "-I/one/build"}) == tag("a100") == tag("a100", {"PATH": "/none"})
    different = [tag("a100"), tag("a100", {"HCC_AMDGPU_TARGET": "gfx90a"}), tag("a100", own_variables={"A": "sm_80"})]
    assert len(set(different)) == 3
