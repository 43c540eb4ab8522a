"""The load rule against the code that HIP picks."""

import random

import pytest

import offloadarch
from helpers import cli
from offloadarch import TargetId
from offloadarch.core import catalog, loading
from offloadarch.core.runtime import Runtime
from rig.machine import Gpu, Machine

BUILDABLE = [p for p in catalog.with_macros() if p.releases.llvm.holds((22,)) and p.version >= (8,)]


def compare(hip, code_objects, gpu, files, environment=None):
    seen = hip.run(Machine((gpu,)), environment, files)
    mode = TargetId.parse(seen.devices[0][0])
    picks = [code_objects.by_flags.get(flags) for (flags,) in seen.loads]
    for file, pick in zip(files, picks, strict=True):
        (unit,) = offloadarch.inspect(file).units
        ours = [str(entry.target) for entry in loading.choice(unit.entries, mode, Runtime(hip.version)).candidates]
        assert pick in (ours or [None]), (mode, unit.code)
    return picks


def generated(dice, processor):
    """IDs that one compiler run could have made, near the processor and in any order."""
    near = [p for p in BUILDABLE if p.name in (processor.name, processor.generic) or p.generic == processor.generic]
    pool = [processor, *(p for p in near if p.name == processor.generic), *dice.sample(near, 1), dice.choice(BUILDABLE)]
    targets = []
    for p in dict.fromkeys(p.name for p in dice.sample(pool, dice.randint(1, 3))):
        stated = [f for f in catalog.processor(p).selectable if dice.random() < 0.4 and "125" not in p]
        targets += {p + "".join(f":{f}{dice.choice('+-')}" for f in stated): None for _ in range(2)}
    return dice.sample(targets, len(targets))


@pytest.mark.slow
def test_generated_bundles(hip, code_objects, cases):
    dice = random.Random(hip.release)
    known = [p for p in BUILDABLE if p.is_concrete and p.releases.toolkit.holds(hip.version)]
    picks = []
    for processor in (dice.sample(known, len(known)) * cases)[: cases // 3]:
        files = [
            code_objects.bundle(generated(dice, processor), dice.choice([4, 5, 6]), dice.choice([None, None, 2, 3]))
            for _ in range(6)
        ]
        gpu = Gpu(processor.name, dice.random() < 0.5)
        picks += compare(hip, code_objects, gpu, files, {"HSA_XNACK": dice.choice("01")})
    assert None in picks and any(picks)


def test_a_generic_beside_its_member(hip, code_objects):
    files = [code_objects.bundle(["gfx11-generic", "gfx1100"], 6, compression) for compression in (None, 2)]
    picks = compare(hip, code_objects, Gpu("gfx1100"), files)
    assert picks == ["gfx11-generic" if hip.release == "6.4" else "gfx1100", "gfx1100"]
    assert {str(load.target) for load in offloadarch.inspect(files[0], runs_on="gfx1100").runs_on[0].loads} >= {*picks}


@pytest.mark.parametrize(
    ("processor", "generic", "releases"), [("gfx906", "gfx9-generic", ["6.4"]), ("gfx1152", "gfx11-generic", ["7.2"])]
)
def test_members_that_a_release_forgets(hip, code_objects, processor, generic, releases):
    if catalog.processor(processor).releases.toolkit.holds(hip.version):
        (pick,) = compare(hip, code_objects, Gpu(processor), [code_objects.bundle([generic])])
        assert (pick == generic) == (hip.release in releases)
    done = cli("resolve", generic, "--runs-on", processor, status=0 if "7.2" in releases else 1)
    assert releases[0] in done.stderr


def test_the_newest_compression(hip, code_objects):
    file = code_objects.bundle(["gfx1100"], 5, compression=3)
    assert compare(hip, code_objects, Gpu("gfx1100"), [file]) == [None if hip.release == "6.3" else "gfx1100"]
    assert "HIP 6.3 can't read" in offloadarch.inspect(file, runs_on="gfx1100").notes[0]


def test_code_that_is_not_for_hip_to_load(hip, code_objects):
    files = {
        code_objects.bare("gfx1100", 5, "--target=amdgcn-mesa-mesa3d"): "Mesa",
        code_objects.bare("gfx1100", 5, "-c"): "needs a link",
        code_objects.bundle(["gfx1100"], flags=["-c"]): "needs a link",
        code_objects.bundle(["gfx1100"], compression=2, flags=["-c", "-emit-llvm"]): "needs a link",
    }
    assert compare(hip, code_objects, Gpu("gfx1100"), list(files)) == [None] * len(files)
    for file, words in files.items():
        assert words in offloadarch.inspect(file, runs_on="gfx1100").problems[0]
