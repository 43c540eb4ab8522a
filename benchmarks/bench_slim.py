"""What `slim` saves, and its time beside `cp`: `python benchmarks/bench_slim.py GPU PATH...`.

The copies go to the temporary folder, so that must have room for the paths.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import offloadarch
from timing import OFFLOADARCH, Command, medians, peak_mib, report, run

# The reason that `slim` gives for code outside the usual sections.
AMONG_DATA = "among its own data"


def main(gpu: str, paths: list[str]) -> None:
    result = offloadarch.slim(paths, runs_on=gpu, dry_run=True)
    elsewhere = sum(left.bytes for left in result.left if AMONG_DATA in left.reason)
    usual = sum(left.bytes for left in result.left) - elsewhere
    print(
        f"{result.before / 1e6:,.0f} MB become {result.after / 1e6:,.0f} MB: {result.saved / result.before:.1%} less."
    )
    freed = result.saved / (result.saved + usual)
    print(f"Of other GPUs' code in the usual sections and in kernel data, {freed:.2%} is freed.")
    print(f"Another {elsewhere / 1e6:,.0f} MB of it lies among the libraries' own data.")
    with tempfile.TemporaryDirectory() as name:
        output = Path(name, "output")

        def into_empty_folder(command: Command) -> None:
            output.mkdir(exist_ok=True)
            run(command)
            shutil.rmtree(output)

        ours: Command = [OFFLOADARCH, "slim", *paths, "--runs-on", gpu, "--output", output]
        print(f"Peak memory: {peak_mib(ours):.0f} MiB")
        shutil.rmtree(output)
        jobs = {
            "slim --output": lambda: into_empty_folder(ours),
            "cp -a": lambda: into_empty_folder(["cp", "-a", "--reflink=never", *paths, output]),
        }
        report(medians(jobs, 3), "cp -a")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else sys.exit(__doc__)
