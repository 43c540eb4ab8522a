"""What offloadarch adds to a CMake configure: cold, warm, and with many groups of sources. Needs `.ci/install`."""

import json
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import OFFLOADARCH, Command, medians, report, run

TARGETS = "gfx900;gfx906;gfx908;gfx90a;gfx942;gfx950;gfx1030;gfx1100;gfx1101;gfx1102;gfx1200;gfx1201"
FLAGS = ["-nogpulib", "-D__AMDGCN_WAVEFRONT_SIZE=64"]
# Past the script that a wheel of CMake puts on the PATH, whose own Python would be most of a warm configure.
CMAKE = next(Path(sys.prefix).glob("lib/*/site-packages/cmake/data/bin/cmake"), "cmake")
NARROWINGS = [
    *(f"BUILT_AS {forms}" for forms in ("8.0+PTX", "7.5 8.0+PTX", "9.0a", "8.9 12.0", "10.0f", "12.0f", "9.0a 10.0a")),
    *(f"REQUIRE {capability}" for capability in ("wgmma", "tma", "fp8", "tcgen05", "cp_async")),
    "SUPPORTED sm_89+",
]
CALLS = {
    "offloadarch_select": f"""
        find_package(OffloadArch CONFIG REQUIRED)
        offloadarch_select(DEFAULT {TARGETS} LANGUAGE CXX)
        set(good ${{OffloadArch_TARGETS}})""",
    "rocm_check_target_ids": f"""
        find_package(ROCM CONFIG REQUIRED)
        include(ROCMCheckTargetIds)
        rocm_check_target_ids(good TARGETS {TARGETS})""",
}
# CMake's own clock leaves out project(), whose noise is as large as what is measured.
PROJECT = """
cmake_minimum_required(VERSION 3.23)
project(bench CXX)
string(TIMESTAMP start "%s%f")
{call}
string(TIMESTAMP end "%s%f")
file(WRITE ${{CMAKE_BINARY_DIR}}/result.json "[${{start}}, ${{end}}, \\"${{good}}\\"]")
"""


def added(folder: Path, call: str, package: str) -> float:
    (folder / "CMakeLists.txt").write_text(PROJECT.format(call=call))
    shutil.rmtree(folder / "build", ignore_errors=True)
    options = [
        "-DCMAKE_CXX_COMPILER=clang++-22",
        f"-DCMAKE_CXX_FLAGS={' '.join(FLAGS)}",
        f"-DOffloadArch_DIR={package}",
    ]
    run(["cmake", "-S", folder, "-B", folder / "build", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5", *options])
    start, end, good = json.loads((folder / "build/result.json").read_text())
    if good != TARGETS:
        sys.exit(f"the answer was {good}")
    return float(end - start) / 1e6


def project(folder: Path, body: str, language: str, package: str) -> list[str | Path]:
    """Write a project, and return the command that configures it."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.23)\nproject(bench {language})\n{body}")
    for number in range(41):
        (folder / f"k{number}.cu").touch()
    compiler = ["-DCMAKE_CXX_COMPILER=clang++-22", f"-DCMAKE_CXX_FLAGS={' '.join(FLAGS)}"]
    return [CMAKE, "-S", folder, "-B", folder / "build", "-GNinja", f"-DOffloadArch_DIR={package}", *compiler]


def cold(command: list[str | Path]) -> None:
    shutil.rmtree(command[4], ignore_errors=True)
    run(command)


def with_groups(count: int) -> str:
    body = "find_package(OffloadArch CONFIG REQUIRED)\noffloadarch_select(DEFAULT 7.5 8.6 8.9 9.0 10.0 12.0)\n"
    body += "enable_language(CUDA)\nadd_library(ops k0.cu)\noffloadarch_verify(ops)\n"
    calls = (f"ops NAME g{n} SOURCES k{n}.cu {NARROWINGS[n % len(NARROWINGS)]}" for n in range(1, count + 1))
    return body + "".join(f"offloadarch_sources({call})\n" for call in calls)


def main() -> None:
    package = run([OFFLOADARCH, "path", "cmake"]).strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rounds = [{label: added(folder, call, package) for label, call in CALLS.items()} for _ in range(3)]
        print("Added to a cold configure (the peer compiles HIP's headers for each target):")
        report({label: statistics.median(times[label] for times in rounds) for label in CALLS}, "offloadarch_select")

        commands: dict[str, Command] = {
            "python -c pass": [sys.executable, "-c", "pass"],
            "without": project(folder / "without", "", "CXX", package),
            "with": project(
                folder / "with", CALLS["offloadarch_select"] + "\nset(x ${OffloadArch_FLAGS})", "CXX", package
            ),
        }
        times = medians({label: partial(run, command) for label, command in commands.items()}, 40)
        print("Added to a warm configure, by Python and by CMake together:")
        report(
            {"python -c pass": times["python -c pass"], "offloadarch": times["with"] - times["without"]},
            "python -c pass",
        )

        groups = {
            f"{count} of them": project(folder / str(count), with_groups(count), "NONE", package) for count in (1, 40)
        }
        print("A whole configure with groups of sources, cold and then warm:")
        report(medians({label: partial(cold, command) for label, command in groups.items()}, 3), "1 of them")
        report(medians({label: partial(run, command) for label, command in groups.items()}, 15), "1 of them")


if __name__ == "__main__":
    main()
