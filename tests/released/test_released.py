"""A program written against an earlier release gets the same answers."""

import json
import sys
from pathlib import Path

import pytest

from helpers import run, system_file
from offloadarch.core.machines import saved

HERE = Path(__file__).parent
# These keys must stay, but the manual says that their wording may change.
PROSE = {"reason", "reasons", "fix", "fixes", "notes", "message", "problems", "version"}


def differences(old, new, place=""):
    """Yield each place where `new` lacks or contradicts `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}.{key} is gone"
            elif key not in PROSE or type(value) is not type(new[key]):
                yield from differences(value, new[key], f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif old != new:
        yield f"{place} was {old!r}, and is {new!r}"


def test_a_program_for_0_2_0_gets_the_same_answers(tmp_path):
    system_file("/usr/lib/x86_64-linux-gnu/librocrand.so.1")
    then = json.loads((HERE / "answers-0.2.0.json").read_text(encoding="utf-8"))
    now = json.loads(run(sys.executable, HERE / "program.py", tmp_path).stdout)
    # fp8 now holds for NVIDIA's sm_90 too, as the changelog says.
    changed = [f".resolve.{front}.definitions.OFFLOADARCH_ALL_FP8 was 0, and is 1" for front in ("json", "python")]
    assert list(differences(then, now)) == changed


@pytest.mark.parametrize(
    ("release", "stated"),
    [("0.1.0", (None, None, None)), ("0.3.0", ((6, 4), "aarch64", "linux"))],  # 0.2.0 wrote what 0.1.0 did
)
def test_a_saved_detection_opens_whole(release, stated):
    text = (HERE / f"detection-{release}.json").read_text(encoding="utf-8")
    (machine,) = saved.parse(text, "node.json").machines
    assert [(str(device.target_id), device.product) for device in machine.devices] == [
        ("gfx90a:sramecc+:xnack-", "Instinct MI210"),
        ("gfx1100", "Radeon RX 7900"),
        ("gfx1400", None),
    ]
    assert (machine.runtime("amd").release, machine.cpu, machine.system) == stated
    assert [note.reason.partition("saved: ")[2] for note in machine.notes] == json.loads(text)["notes"]


def test_the_comparison_notices():
    old = {"a": [1, {"b": 2}], "c": 3, "reason": "old", "fix": ""}
    new = {"a": [1, {"b": 5, "more": 0}], "reason": "new", "fix": None}
    assert list(differences(old, new)) == [".a[1].b was 2, and is 5", ".c is gone", ".fix was '', and is None"]
