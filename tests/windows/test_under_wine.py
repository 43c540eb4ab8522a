"""The installed package on a real Windows Python, with Windows' CMake, Ninja and Meson, under Wine."""

import os
import re
import shutil
import zipfile

import pytest

from helpers import BARE, kernel, run, system_file, tool, write

pytestmark = pytest.mark.slow

OFFLOADARCH = ["python", "-m", "offloadarch"]


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    def __init__(self, folder, wheel):
        self.python = system_file("/opt/offloadarch-ci/windows/python.exe")
        libraries = system_file("/opt/offloadarch-ci/windows/site")
        self.site = folder / "Program Files" / "site-packages"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.site)
        programs = [
            self.python.parent,
            self.python.parent / "Library/bin",
            libraries / "bin",
            libraries / "cmake/data/bin",
        ]
        self.environment = {
            "WINEPREFIX": folder / "wine",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or Wine offers to download .NET and a browser
            "WINEPATH": ";".join(map(on_drive, programs)),
            "PYTHONPATH": ";".join(map(on_drive, [self.site, libraries])),
            "PYTHONDONTWRITEBYTECODE": None,
            "OFFLOADARCH_SYSROOT": None,
            "LC_ALL": "C.UTF-8",
        }

    def run(self, *command, env=None, **options):
        return run(tool("wine"), *command, env={**self.environment, **(env or {})}, input="", **options)

    def cli(self, *arguments, **options):
        return self.run(*OFFLOADARCH, *arguments, **options)


@pytest.fixture(scope="module")
def windows(tmp_path_factory, wheel):
    windows = Windows(tmp_path_factory.mktemp("windows"), wheel)
    # Without a server that stays, each command would start Windows anew. Its services must not hold our pipes.
    os.mkdir(windows.environment["WINEPREFIX"])
    quietly = 'exec "$@" </dev/null >/dev/null 2>&1'
    run("sh", "-c", quietly, "sh", tool("wineserver"), "--persistent=120", env=windows.environment)
    run("sh", "-c", quietly, "sh", tool("wine"), "wineboot", "--init", env=windows.environment)
    yield windows
    run("wineserver", "--kill", env=windows.environment, status=None)
    shutil.rmtree(windows.environment["WINEPREFIX"], ignore_errors=True)


@pytest.fixture(scope="module")
def dlls(tmp_path_factory):
    """app/App.dll, for gfx1100 and gfx1201, imports KERNELS.dll, which is in sdk/ and has only gfx1100."""
    folder = tmp_path_factory.mktemp("dlls")
    sources = {
        "sdk/kernels": (["gfx1100"], kernel("k") + "__declspec(dllexport) void launch() {}", []),
        "app/App": (
            ["gfx1100", "gfx1201"],
            kernel("a") + "void launch(); void start() { launch(); }",
            ["sdk/kernels.lib"],
        ),
    }
    for name, (targets, text, imports) in sources.items():
        write(folder, {f"{name}.hip": text})
        flags = ["--target=x86_64-pc-windows-msvc", *BARE, f"--offload-arch={','.join(targets)}"]
        run(tool("clang-22"), *flags, "-c", f"{name}.hip", "-o", "k.obj", cwd=folder)
        run(
            tool("lld-link-22"),
            "/dll",
            "/noentry",
            "/force",
            "/opt:noref",
            "k.obj",
            *imports,
            f"/out:{name}.dll",
            cwd=folder,
        )
    (folder / "sdk/kernels.dll").rename(folder / "sdk/KERNELS.dll")
    return folder


def test_resolve(windows, work):
    (work / "gpus.txt").write_bytes("RX 9070\r\ngfx1100\r\n".encode("utf-8-sig"))
    assert windows.cli("resolve", f"@{on_drive(work / 'gpus.txt')}").stdout == "gfx1100\ngfx1201\n"


def test_env_speaks_to_cmd(windows, work):
    batch = ["python -m offloadarch env rdna4 > gpus.bat", "call gpus.bat", "set PYTORCH_ROCM", "set CMAKE_ARGS"]
    (work / "build.bat").write_text("\r\n".join(["@echo off", *batch, ""]))
    said = windows.run("cmd", "/c", "build.bat", cwd=work).stdout
    assert "PYTORCH_ROCM_ARCH=gfx1200;gfx1201\n" in said and "Program Files/site-packages/offloadarch/cmake" in said


def test_run_finds_a_batch_file_and_keeps_its_status(windows, work):
    (work / "hipcc.bat").write_text("@echo %GPUS% %1\r\n@exit 7\r\n")
    done = windows.cli("run", "rdna4", "--set", "gpus:space", "--", "hipcc", "-c", cwd=work, status=7)
    assert done.stdout == "gfx1200 gfx1201 -c\n"


def test_run_verifies_a_dll(windows, dlls):
    paths = ["--verify", r"app\App.dll", "--verify", r"sdk\KERNELS.dll"]
    said = windows.cli("run", "rx9070", *paths, "--", "cmd", "/c", "exit", "0", cwd=dlls, status=1).stderr
    assert r"sdk\KERNELS.dll holds gfx1100, and does not load on gfx1201" in said and "App.dll" not in said


def test_inspect(windows, dlls):
    assert windows.cli("inspect", on_drive(dlls / "app/App.dll")).stdout == "gfx1100\ngfx1201\n"


def test_doctor_finds_a_dll_on_the_path(windows, dlls):
    path = {"WINEPATH": f"{windows.environment['WINEPATH']};{on_drive(dlls / 'sdk')}"}
    done = windows.cli("doctor", r"app\App.dll", "--runs-on", "rx9070", cwd=dlls, env=path, status=1)
    assert re.search(r"fails +KERNELS\.dll", done.stdout)


def test_audit_fixes_a_file_and_keeps_its_line_ends(windows, work):
    guard = b"#if defined(__gfx1200__) || defined(__gfx1201__)%s\r\n#define RDNA4\r\n#endif\r\n"
    (work / "dot.h").write_bytes(guard % b"")
    windows.cli("audit", on_drive(work), "--fix")
    assert (work / "dot.h").read_bytes() == guard % b" || defined(__gfx12_generic__)"


def test_find_package_under_run(windows, work):
    lines = ["cmake_minimum_required(VERSION 3.21)", "project(demo NONE)", 'message("hook: ${GPU_TARGETS}")']
    lines += [
        "find_package(OffloadArch REQUIRED)",
        "offloadarch_resolve(own TARGETS cdna2)",
        'message("own: ${own_FLAGS}")',
    ]
    write(work, {"CMakeLists.txt": "\n".join(lines)})
    package = f"-DOffloadArch_DIR={on_drive(windows.site / 'offloadarch/cmake')}"
    said = windows.cli("run", "rdna4", "--", "cmake", "-GNinja", "-B", "build", package, cwd=work).output
    assert "hook: gfx1200;gfx1201\n" in said and "own: --offload-arch=gfx90a\n" in said


def test_the_meson_subproject(windows, work):
    lines = ["project('demo')", "gpu = subproject('offloadarch', default_options: ['targets=rdna4', 'compiler=none'])"]
    write(work, {"meson.build": "\n".join([*lines, "message('flags:', gpu.get_variable('flags'))"])})
    shutil.copytree(windows.site / "offloadarch", work / "subprojects/offloadarch")
    said = windows.run("python", "-m", "mesonbuild.mesonmain", "setup", "build", cwd=work).stdout
    assert "flags: ['--offload-arch=gfx1200', '--offload-arch=gfx1201']" in said
