"""`inspect` and `doctor` on a virtual environment with PyTorch, and `doctor` on large wheels.

Usage: python benchmarks/bench_doctor.py ENVIRONMENT [WHEEL...]
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import OFFLOADARCH, Command, medians, peak_mib, report, run

TEN_GPUS = "t4;a100;a10;l4;h100;h200;b200;b300;rtx5090;rtx3090"


def image_of(environment: Path, folder: Path) -> Path:
    """Return an image as `docker save` writes it, whose one layer is the environment, compressed with gzip."""
    layer = folder / "layer.tar.gz"
    run(["tar", "-C", environment.parent, "--use-compress-program=gzip -1", "-cf", layer, environment.name])
    # The digest is that of the layer before compression. It is never checked for a compressed layer.
    rootfs = {"type": "layers", "diff_ids": ["sha256:" + "0" * 64]}
    (folder / "config.json").write_text(json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs}))
    (folder / "manifest.json").write_text(json.dumps([{"Config": "config.json", "Layers": ["layer.tar.gz"]}]))
    return folder


def on_wheel(wheel: Path) -> None:
    ours: list[str | Path] = [OFFLOADARCH, "doctor", wheel, "--runs-on", "h200"]
    print(f"{wheel.name}: {wheel.stat().st_size >> 20} MiB; our peak memory: {peak_mib(ours):.0f} MiB")
    report(medians({"doctor": partial(run, ours), "unzip -t": partial(run, ["unzip", "-tq", wheel])}, 3), "doctor")


def main(environment: Path, *wheels: Path) -> None:
    for name in ("libcublasLt.so.*", "libtorch_cuda.so"):
        path = next(environment.rglob(name))
        ours: list[str | Path] = [OFFLOADARCH, "inspect", path]
        print(f"{path.name}: {path.stat().st_size >> 20} MiB; our peak memory: {peak_mib(ours):.0f} MiB")
        peer = partial(run, ["cuobjdump", "--list-elf", "--list-ptx", path])
        report(medians({"inspect": partial(run, ours), "cuobjdump --list-elf --list-ptx": peer}, 3), "inspect")
    commands: dict[str, Command] = {
        "doctor": [OFFLOADARCH, "doctor", environment, "--runs-on", "h200"],
        "doctor, ten machines": [OFFLOADARCH, "doctor", environment, "--runs-on", TEN_GPUS],
        "import torch": [environment / "bin/python", "-c", "import torch"],
    }
    print(f"Our peak memory, for ten machines: {peak_mib(commands['doctor, ten machines']):.0f} MiB")
    report(medians({name: partial(run, command) for name, command in commands.items()}, 5), "doctor")

    for wheel in wheels:
        on_wheel(wheel)

    with tempfile.TemporaryDirectory() as folder:
        image = image_of(environment, Path(folder))
        ours = [OFFLOADARCH, "doctor", image, "--runs-on", "h200"]
        print(f"As an image; our peak memory: {peak_mib(ours):.0f} MiB")
        jobs = {"doctor": partial(run, ours), "gzip -t": partial(run, ["gzip", "-t", image / "layer.tar.gz"])}
        report(medians(jobs, 1), "doctor")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if sys.argv[1:] else sys.exit(__doc__)
