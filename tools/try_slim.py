"""Check on a real NVIDIA GPU that slimmed code gives the same results, bit for bit.

    python tools/try_slim.py libraries FOLDER     small libraries, from each linker
    python tools/try_slim.py frameworks FOLDER    the PyTorch, JAX and CuPy of this virtual environment

FOLDER is for the copies. The libraries need nvcc and lld, unless an earlier run has left them there, which may have
been on a machine with no GPU. The exit status is 1 if a result differs.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import offloadarch

LINKERS = {
    "bfd": ["-fuse-ld=bfd"],
    "bfd-relr": ["-fuse-ld=bfd", "-Wl,-z,pack-relative-relocs"],
    "lld": ["-fuse-ld=lld"],
    "lld-relr": ["-fuse-ld=lld", "-Wl,-z,pack-relative-relocs"],
}
UNITS = 4
OTHER_CODE = ["sm_75", "sm_80", "sm_90", "sm_90a", "sm_100", "compute_80", "compute_90", "compute_120"]
# The kernel reports which of the unit's code the driver took.
SOURCE = """
__device__ int table[4000] = {1};
static __global__ void k(int *p) {
#ifdef __CUDA_ARCH__
  *p = __CUDA_ARCH__ + table[0];
#endif
}
extern "C" int NAME() {
  int *p, result = 0;
  cudaMalloc(&p, sizeof result);
  k<<<1, 1>>>(p);
  cudaMemcpy(&result, p, sizeof result, cudaMemcpyDeviceToHost);
  return cudaGetLastError() ? 0 : result;
}
"""
CALL = f"import ctypes, sys; print(*(ctypes.CDLL(sys.argv[1])[f'unit{{n}}']() for n in range({UNITS})))"
# XLA otherwise picks its kernels by timing them, so that two runs may differ.
JAX_SETTINGS = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def run(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=1800)
    if done.returncode:
        sys.exit(f"{done.stderr[-3000:]}error: {command[0]} failed.")
    return done.stdout


def build_libraries(folder: Path) -> None:
    dice = random.Random(0)
    objects = []
    for number in range(UNITS):
        source = folder / f"unit{number}.cu"
        source.write_text(SOURCE.replace("NAME", source.stem).replace("table", f"table{number}"))
        flags = offloadarch.resolve(["compute_75", *dice.sample(OTHER_CODE, 3)]).nvcc_flags
        compression = ["-Xfatbin=-compress-all"] if number % 2 else ["--no-compress"]
        objects.append(source.with_suffix(".o"))
        run("nvcc", *flags, *compression, "-Xcompiler=-fPIC", "-c", source, "-o", objects[-1])
    for name, flags in LINKERS.items():
        linking = [f"-Xcompiler={flag}".replace(",", "\\,") for flag in flags]
        run("nvcc", "-shared", *linking, *objects, "-o", folder / f"lib{name}.so")


def libraries(folder: Path, copies: Path) -> Iterator[tuple[str, bool]]:
    if not any(folder.glob("*.so")):
        build_libraries(folder)
    for path in sorted(folder.glob("*.so")):
        result = offloadarch.slim(path, runs_on="native", output=copies)
        before, after = (run(sys.executable, "-c", CALL, each).split() for each in (path, copies / path.name))
        is_good = before == after and "0" not in before and result.saved > 0
        yield f"{path.name}, {result.saved:,} bytes smaller: {' '.join(after)}", is_good


def frameworks(_: Path, copies: Path) -> Iterator[tuple[str, bool]]:
    environment = Path(sys.prefix).resolve()
    result = offloadarch.slim(environment, runs_on="native", output=copies)
    print(f"Saved {result.saved:,} of {result.before:,} bytes, in {len(result.files):,} files.")
    slimmed = {file.file for file in result.files}
    for framework in ("torch", "jax", "cupy"):
        workload = [str(Path(__file__).with_name("gpu_workload.py")), framework]
        before = json.loads(run(sys.executable, *workload, **JAX_SETTINGS))
        for loading in ("LAZY", "EAGER"):
            python = copies / environment.name / "bin/python3"
            after = json.loads(run(python, *workload, CUDA_MODULE_LOADING=loading, **JAX_SETTINGS))
            used, strays = (slimmed.intersection(each["mapped"]) for each in (before, after))
            yield (
                f"{framework}, {loading}: {len(used)} copies in use; originals: {sorted(strays)}",
                bool(used) and not strays,
            )
            for name, digest in before["digests"].items():
                yield f"{framework}, {loading}: {name}", digest == after["digests"][name]


def main() -> int:
    trials = {"libraries": libraries, "frameworks": frameworks}
    if len(sys.argv) != 3 or sys.argv[1] not in trials:
        sys.exit(__doc__)
    folder = Path(sys.argv[2]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    status = 0
    with tempfile.TemporaryDirectory(dir=folder) as copies:
        for what, is_good in trials[sys.argv[1]](folder, Path(copies)):
            print("same   " if is_good else "DIFFERS", what, flush=True)
            status |= not is_good
    return status


if __name__ == "__main__":
    sys.exit(main())
