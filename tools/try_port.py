"""Port copies of real projects with `audit`, and let the compiler judge the result.

    python tools/try_port.py HIPCC CLANG rocprim=INCLUDE_FOLDER ck=CHECKOUT rccl=CHECKOUT

HIPCC must know gfx950 and the generics, and CLANG should be the newest. The trials were written for rocPRIM 6.4.3,
whose folder is the one named rocprim, for composable_kernel at 8e22e1ae3 and for RCCL at 0cbce2a7. Any of them may be
left out. The exit status is 1 if a check fails.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import offloadarch
from offloadarch.commands.audit.findings import Audit

SORT = """#include <rocprim/rocprim.hpp>
hipError_t sort(size_t &bytes, int *in, int *out) { return rocprim::radix_sort_keys(nullptr, bytes, in, out, 1000); }
"""
BUFFER = """#include <ck/ck.hpp>
#include <ck/utility/common_header.hpp>
__global__ void k(int *p) { *p = ck::make_wave_buffer_resource(p, 4)[3]; }
"""
HARDWARE_ID = """struct { unsigned data_0; } typedef Trace;
__attribute__((global)) void k(Trace *collTrace) { __trace_hwreg() }
"""

# What was checked, and whether it holds.
Check = tuple[str, bool]


class Trial(NamedTuple):
    hipcc: str
    clang: str
    source: Path
    scratch: Path

    def compiles(self, text: str, target: str, *command: str) -> bool:
        (self.scratch / "k.hip").write_text(text)
        flags = [
            "-std=c++17",
            "-O1",
            "-I.",
            f"--offload-arch={target}",
            "--cuda-device-only",
            "-c",
            "k.hip",
            "-o",
            "k.o",
        ]
        environment = os.environ | {"HIP_PLATFORM": "amd"}
        done = subprocess.run(
            [*(command or [self.hipcc]), *flags], cwd=self.scratch, env=environment, capture_output=True, timeout=900
        )
        return done.returncode == 0

    def port(self, folder: Path) -> Audit:
        return offloadarch.audit(folder, targets="gfx950", like="gfx942", compiler=self.clang, fix=True)


def _leaves_only_strings(result: Audit) -> bool:
    return all("matches the name" in finding.message for finding in result.findings if finding.level == "error")


def rocprim(trial: Trial) -> Iterator[Check]:
    headers = Path(shutil.copytree(trial.source, trial.scratch / "rocprim"))
    yield "a sort does not compile for gfx950", not trial.compiles(SORT, "gfx950")
    yield "audit says so", not offloadarch.audit(headers, targets="gfx950")
    yield "--fix --like leaves only strings to you", _leaves_only_strings(trial.port(headers))
    yield "the sort then compiles", trial.compiles(SORT, "gfx950")


def ck(trial: Trial) -> Iterator[Check]:
    headers = Path(shutil.copytree(trial.source / "include/ck", trial.scratch / "ck"))
    (headers / "config.h").touch()
    generics = ["gfx10-3-generic", "gfx11-generic", "gfx12-generic"]
    for target in ["gfx950", *generics]:
        yield f"a header does not compile for {target}", not trial.compiles(BUFFER, target)
    offloadarch.audit(headers, fix=True)
    for target in generics:
        yield f"after --fix, it compiles for {target}", trial.compiles(BUFFER, target)

    left = [finding for finding in trial.port(headers).findings if finding.withheld]
    for finding in left:
        _add_gfx950(Path(finding.file), finding.line)
    places = ", ".join(f"{Path(finding.file).name}:{finding.line}" for finding in left)
    yield (
        f"it compiles for gfx950 once that is added where --like leaves it to you: {places}",
        trial.compiles(BUFFER, "gfx950"),
    )
    yield "audit then reports only strings", _leaves_only_strings(trial.port(headers))


def _add_gfx950(path: Path, line: int) -> None:
    lines = path.read_text().splitlines(keepends=True)
    rest = "".join(lines[line - 1 :]).replace("defined(__gfx942__)", "defined(__gfx942__) || defined(__gfx950__)", 1)
    path.write_text("".join(lines[: line - 1]) + rest)


def rccl(trial: Trial) -> Iterator[Check]:
    header = trial.source / "src/device/common.h"
    (guard,) = re.findall(r"#if [^\n]*\n#define __trace_hwreg.*?#endif\n", header.read_text(), re.DOTALL)
    targets = [
        str(target) for target in offloadarch.resolve("all", compiler=trial.clang, compiler_flags=["-nogpulib"]).targets
    ]
    bare = [trial.clang, "-nogpulib", "-nogpuinc"]
    failing = {target for target in targets if not trial.compiles(guard + HARDWARE_ID, target, *bare)}
    for compiler in (None, trial.clang):
        findings = offloadarch.audit(trial.source / "src", targets=targets, compiler=compiler).findings
        reads = [finding for finding in findings if finding.rule == "bad-asm" and "HW_REG_HW_ID" in finding.message]
        reported = {target for finding in reads for target in finding.targets}
        what = f"the hardware ID is reported for the {len(failing)} of {len(targets)} targets that fail"
        what += f", with {compiler or 'no compiler'}"
        yield what, bool(failing) and reported == failing


TRIALS: Mapping[str, Callable[[Trial], Iterator[Check]]] = {"rocprim": rocprim, "ck": ck, "rccl": rccl}


def main() -> int:
    places = dict(argument.partition("=")[::2] for argument in sys.argv[3:])
    if not places or not places.keys() <= TRIALS.keys():
        sys.exit(__doc__)
    status = 0
    for name, place in places.items():
        with tempfile.TemporaryDirectory() as scratch:
            for what, holds in TRIALS[name](Trial(sys.argv[1], sys.argv[2], Path(place), Path(scratch))):
                print("ok   " if holds else "WRONG", f"{name}: {what}", flush=True)
                status |= not holds
    return status


if __name__ == "__main__":
    sys.exit(main())
