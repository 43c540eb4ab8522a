"""A program written against 0.2.0: `python program.py FOLDER` uses each public name, and prints what it got.

answers-0.2.0.json is what it printed with that release, and may not change. test_released.py compares the two.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

from typer.main import get_command

import offloadarch
from offloadarch.cli.app import app

LIBRARY = "/usr/lib/x86_64-linux-gnu/librocrand.so.1"
GUARD = "#if defined(__gfx1200__) || defined(__gfx1201__)\n#define RDNA4\n#endif\n#ifdef RDNA4\nint a;\n#endif\n"
NODE = "simd_count 416\nsimd_per_cu 4\nvendor_id 4098\ndevice_id 29711\ngfx_target_version 90010\nlocation_id 768\n"


def attributes(result, document):
    """Read a Python result by the keys of the same command's JSON."""
    if isinstance(document, dict) and not isinstance(result, dict):
        return {key: attributes(getattr(result, key), value) for key, value in document.items() if hasattr(result, key)}
    if isinstance(document, list):
        return [attributes(item, value) for item, value in zip(result, document, strict=True)]
    return result


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "offloadarch", *arguments], capture_output=True, timeout=60)
    return {"status": done.returncode, "stdout": done.stdout.decode()}


def both_ways(result, *arguments):
    ran = command(*arguments, "--format=json")
    document = json.loads(ran["stdout"])
    return {"status": ran["status"], "json": document, "python": attributes(result, document), "true": bool(result)}


def options():
    top = get_command(app)
    commands = {**top.commands, **top.commands["emit"].commands}
    return {
        name: {flag: True for each in c.params for flag in each.opts if flag[0] == "-"} for name, c in commands.items()
    }


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return {parameter.name: f"{parameter.kind.name} {parameter.default!r}" for parameter in parameters}


def failure(selection):
    try:
        offloadarch.resolve(selection, supported="cdna")
    except offloadarch.OffloadArchError as error:
        return [error.exit_code, [[note.code, note.subject] for note in error.details]]


def answers():
    Path("dot.h").write_text(GUARD)
    Path("sys/class/kfd/kfd/topology/nodes/1").mkdir(parents=True)
    Path("sys/class/kfd/kfd/topology/nodes/1/properties").write_text(NODE)
    mixed = "mi300x;rdna4;no-gfx1200;9.0+ptx"
    target = offloadarch.TargetId.parse("GFX90A:xnack-")
    from_a_list = offloadarch.resolve(["cdna2", target])
    return {
        "options": options(),
        "signatures": {
            name: signature(getattr(offloadarch, name)) for name in ["resolve", "detect", "inspect", "doctor", "audit"]
        },
        "target": [
            target,
            target.processor,
            target.features,
            target.suffix,
            target.ptx,
            target.vendor,
            target.is_generic,
        ],
        "unpacked": [from_a_list.targets, list(from_a_list.origins.values())],
        "errors": [failure("gfx906"), failure("gxf906"), failure("native")],
        "resolve": both_ways(offloadarch.resolve(mixed), "resolve", mixed),
        "formats": [
            command("resolve", "rdna4", "--format", form) for form in ["lines", "cmake", "comma", "space", "flags"]
        ],
        "for": [command("resolve", "mi300x;rdna4", "--for", tool) for tool in ("torch", "easybuild")],
        "detect": both_ways(offloadarch.detect(sysroot="."), "detect", "--sysroot=."),
        "inspect": both_ways(offloadarch.inspect(LIBRARY, runs_on="gfx1030"), "inspect", LIBRARY, "--runs-on=gfx1030"),
        "doctor": both_ways(offloadarch.doctor(LIBRARY, runs_on="gfx1031"), "doctor", LIBRARY, "--runs-on=gfx1031"),
        "audit": both_ways(offloadarch.audit("dot.h"), "audit", "dot.h"),
    }


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    print(json.dumps(answers(), default=str, separators=(",", ":")))
