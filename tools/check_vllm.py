"""Compares `--built-as` with the CMake function by which vLLM gives each kernel its list.

python tools/check_vllm.py SOURCES    the folder of vLLM's unpacked sdist

It takes every list that vLLM's CMake files write out, and asks both about each request. What counts is the code that
each GPU of the request then loads. It exits 1 if vLLM gives a GPU one of the kernel's own forms, and we give it
none.
"""

import itertools
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import offloadarch
from offloadarch import TargetId
from offloadarch.core import loading
from offloadarch.core.runtime import Entry

FUNCTION = "cuda_archs_loose_intersection"
GPUS = ("7.0", "7.5", "8.0", "8.6", "8.7", "8.9", "9.0", "10.0", "10.1", "10.3", "10.7", "11.0", "12.0", "12.1")
REQUESTS = 250
LOST = "only vLLM gives it the kernel"


def kernel_lists(sources: Path) -> list[str]:
    text = "".join(file.read_text() for file in [sources / "CMakeLists.txt", *(sources / "cmake").rglob("*.cmake")])
    return sorted({forms.strip(";") for forms in re.findall(rf'{FUNCTION}\(\s*\w+\s+"([0-9][^"$]*)"', text)})


def requests() -> list[str]:
    """Return every GPU, every pair, and random larger sets."""
    chosen = {*itertools.combinations(GPUS, 1), *itertools.combinations(GPUS, 2)}
    dice = random.Random(0)
    while len(chosen) < REQUESTS:
        chosen.add(tuple(sorted(dice.sample(GPUS, dice.randint(3, 9)), key=GPUS.index)))
    return sorted(";".join(gpus) for gpus in chosen)


def ask_vllm(sources: Path, cases: Sequence[tuple[str, str]]) -> list[str]:
    lines = ["cmake_minimum_required(VERSION 3.26)", f'include("{sources.resolve().as_posix()}/cmake/utils.cmake")']
    lines += [f'{FUNCTION}(out "{forms}" "{request}")\nmessage(STATUS "=${{out}}")' for forms, request in cases]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "ask.cmake")
        script.write_text("\n".join(lines))
        done = subprocess.run(["cmake", "-P", script], capture_output=True, text=True, check=True, timeout=600)
    return re.findall(r"(?m)^-- =(.*)", done.stdout)


def loaded(code: Iterable[TargetId], gpu: TargetId) -> str:
    return "".join(map(str, loading.outcome([Entry(target) for target in code], gpu).loads))


def verdict(theirs: str, ours: str, forms: str) -> str:
    if theirs == ours:
        return "the same code" if ours else "neither gives it the kernel"
    if theirs and ours:
        return "the kernel in another form"
    if ours:
        return "only we give it the kernel"
    is_a_form = TargetId.parse(theirs) in offloadarch.resolve(forms).targets
    return LOST if is_a_form else "only vLLM builds it, in a form that the list lacks"


def main(sources: Path) -> int:
    lists = kernel_lists(sources)
    cases = list(itertools.product(lists, requests()))
    counts: Counter[str] = Counter()
    differences = defaultdict(set)
    for (forms, request), answer in zip(cases, ask_vllm(sources, cases), strict=True):
        their_list = offloadarch.resolve(answer, allow_empty=True).targets
        our_list = offloadarch.resolve(request, built_as=forms, allow_empty=True).targets
        for gpu in map(TargetId.parse, request.split(";")):
            theirs, ours = loaded(their_list, gpu), loaded(our_list, gpu)
            counts[verdict(theirs, ours, forms)] += 1
            if theirs != ours:
                differences[verdict(theirs, ours, forms), gpu, theirs or "nothing", ours or "nothing"].add(forms)
    print(f"{len(lists)} lists, {REQUESTS} requests, {counts.total()} answers for a GPU")
    for kind, count in counts.most_common():
        print(f"{count:7} {kind}")
    for (kind, gpu, theirs, ours), where in sorted(differences.items()):
        print(f"{kind}: {gpu} loads {theirs} with vLLM and {ours} with us, for {' and '.join(sorted(where))}")
    return int(bool(counts[LOST]))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
