"""Compare the load rule and <offloadarch/host.h> with NVIDIA's driver. Needs nvcc, and an NVIDIA GPU as device 0."""

import ctypes
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path

import offloadarch
from offloadarch import TargetId
from offloadarch.builds.emit import headers
from offloadarch.core import loading
from offloadarch.core.machines import local
from offloadarch.vendors.nvidia.load_rule import NvidiaLoadRule

_NUMBERS = ["75", "80", "86", "89", "90", "90a", "100", "100a", "100f", "120"]
_SWITCHES = ("CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT")
_ASK_HEADER = """#include <offloadarch/host.h>
const char *ask(const char *list, const char *gpu) { return offloadarch_code_in(list, gpu).target; }"""


def _run(*command: object, **environment: str) -> str:
    words = list(map(str, command))
    return subprocess.run(
        words, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True, timeout=600
    ).stdout


def _launch(files: list[str]) -> list[int]:
    """In a child: for each fatbin, the number that its kernel writes, or the driver's error as a negative number."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4))
    results, value = [], ctypes.c_int()
    for file in files:
        status = cuda.cuModuleLoadData(ctypes.byref(module), Path(file).read_bytes())
        status = status or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
        arguments = ctypes.byref(ctypes.c_void_p(ctypes.addressof(memory)))
        status = status or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
        status = status or cuda.cuMemcpyDtoH_v2(ctypes.byref(value), memory, ctypes.c_size_t(4))
        results.append(-status or value.value)
    return results


def _images(folder: Path) -> dict[str, Path]:
    """By name. Each kernel writes its own place in this table. A name with a + is PTX of the next version."""
    (folder / "k.cu").write_text('extern "C" __global__ void k(int *p) { *p = PLACE; }')
    names = [
        f"{form}{number}{newer}"
        for form, newer in (("sm_", ""), ("compute_", ""), ("compute_", "+"))
        for number in _NUMBERS
    ]

    def build(place: int, name: str) -> Path:
        path, plain = folder / f"{place}.{'cubin' if name[0] == 's' else 'ptx'}", name.rstrip("+")
        _run("nvcc", f"-{path.suffix[1:]}", f"-arch={plain}", f"-DPLACE={place}", folder / "k.cu", "-o", path)
        if name != plain:
            path.write_text(re.sub(r"(?<=\.version [0-9]\.)[0-9]", "9", path.read_text()))
        return path

    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(build, range(len(names)), names), strict=True))


def _fatbin(path: Path, images: dict[str, Path], dice: random.Random) -> list[str]:
    picked = dice.sample(list(images), dice.randint(1, 6))
    names = list({name.rstrip("+").replace("100f", "100"): name for name in picked}.values())
    kinds = (("elf" if name[0] == "s" else "ptx", name.rstrip("+").partition("_")[2], images[name]) for name in names)
    entries = (f"--image3=kind={kind},sm={number},file={file}" for kind, number, file in kinds)
    _run("fatbinary", "-64", f"--create={path}", dice.choice(["--compress=false", "--compress-all"]), *entries)
    return names


def main(cases: int, folder: Path) -> int:
    gpu = offloadarch.detect().devices[0].target_id
    driver, images, dice = (
        local.detect(None, os.environ, physical=False).runtime("nvidia"),
        _images(folder),
        random.Random(0),
    )
    lists = {str(folder / f"{case}.fatbin"): _fatbin(folder / f"{case}.fatbin", images, dice) for case in range(cases)}
    headers.write(str(folder))
    (folder / "ask.c").write_text(_ASK_HEADER)
    _run("cc", "-shared", "-fPIC", "-I", folder, folder / "ask.c", "-o", folder / "ask.so")
    ask = ctypes.CDLL(str(folder / "ask.so")).ask
    ask.restype = ctypes.c_char_p
    wrong = loaded = 0
    for force, disable in ((0, 0), (1, 0), (0, 1), (1, 1)):
        environment = {"CUDA_CACHE_DISABLE": "1", _SWITCHES[0]: str(force), _SWITCHES[1]: str(disable)}
        results = json.loads(_run(sys.executable, __file__, "launch", *lists, **environment))
        for (file, names), result in zip(lists.items(), results, strict=True):
            theirs = [TargetId.parse(list(images)[result].rstrip("+"))] if result >= 0 else []
            entries = offloadarch.inspect(file).units[0].entries
            choice = loading.choice(
                entries, gpu, driver._replace(switches=frozenset(compress(NvidiaLoadRule.switches, (force, disable))))
            )
            answers = [[entry.target for entry in choice.candidates]]
            if not force and not disable and "+" not in "".join(names):
                header = ask(";".join(names).encode(), str(gpu).encode())
                answers.append([TargetId.parse(header.decode())] if header else [])
            loaded += bool(theirs)
            if any(answer != theirs for answer in answers):
                wrong += 1
                print(f"{names} {environment}: the driver gives {theirs or result}, and we give {answers}")
    print(f"{gpu}, CUDA {driver.release}: {4 * cases} cases, of which {loaded} load; {wrong} disagree.")
    return int(wrong > 0 or not loaded)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launch"]:
        print(json.dumps(_launch(sys.argv[2:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500, Path(scratch)))
