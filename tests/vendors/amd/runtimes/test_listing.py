"""Detection against the devices that HIP lists."""

import random

import pytest

from offloadarch import OffloadArchError, TargetId
from offloadarch.core import catalog
from offloadarch.core.machines import local
from rig.machine import Gpu, Machine, uuid_digits

PROCESSORS = [p.name for p in catalog.with_macros() if p.is_concrete and "-" not in p.name]
# The kernel gave these names to gfx942, which is what detection reports.
PROCESSORS = [name for name in PROCESSORS if name not in ("gfx940", "gfx941")]
COMMON = ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx90a", "gfx90c", "gfx942", "gfx1010", "gfx1036", "gfx1100"]
OVERRIDES = [
    "10.3.0",
    "9.0.10",
    "9.0.6",
    "11.0.0",
    " 10.3.0",
    "+9. 04.2",
    "0.0.0",
    "11.0.9",
    "0.3.0",
    "10.3",
    "10.3.0 ",
]
PAIR = Machine((Gpu("gfx1031"), Gpu("gfx90a", sramecc=True)))


def compare(hip, machine, environment, root):
    theirs = hip.run(machine, environment).devices
    try:
        found = local.detect(str(hip.sysroot(machine, root)), environment, physical=False)
    except OffloadArchError as error:
        assert error.details[0].code == "bad-environment" and not theirs, (machine, environment)
        return []
    doubted = {note.subject for note in found.notes if note.code in ("unsupported", "unknown-target")}
    ours = [device for device in found.devices if device.processor not in doubted]
    if any("no GPU at all" in note.reason for note in found.notes):
        ours = []
    context = f"{machine} {environment}\n{theirs}\n{found}"
    assert [(d.processor, d.uuid) for d in ours] == [(n.split(":")[0], f"GPU-{u}") for n, _, u in theirs], context
    for device, (name, address, _) in zip(ours, theirs, strict=True):
        listed = TargetId.parse(name).features
        assert device.target_id.features.items() <= listed.items(), context
        assert listed.keys() - device.target_id.features.keys() <= {"xnack"}, context
        assert device.pci_address == (address[:-1] + "0" if device.is_partition else address), context
    return ours


def generated(dice, processors):
    def gpu(name):
        return Gpu(name, dice.random() < 0.5, partitions=dice.choice([1, 2, 4]) if name == "gfx942" else 1)

    names = [next(processors), *dice.choices([*COMMON, "gfx950", "gfx803"], k=dice.randint(0, 3))]
    dice.shuffle(names)
    machine = Machine(tuple(map(gpu, names)), dice.choice([-1, -1, 0, 1]))
    count = len(machine.nodes())

    def devices():
        uuid = "GPU-" + uuid_digits(dice.randint(1, count))
        odd = ["", " 1", "01", "0x1", "-1", "9", "x", uuid, uuid.lower(), uuid[:12], uuid[:8]]
        items = (dice.choice(odd) if dice.random() < 0.25 else dice.randrange(count) for _ in range(dice.randint(1, 3)))
        return ",".join(map(str, items))

    makers = {
        **dict.fromkeys(("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), devices),
        "GPU_DEVICE_ORDINAL": devices,
        "HSA_XNACK": lambda: dice.choice("01112"),
        "HSA_ENABLE_SRAMECC": lambda: dice.choice("012"),
        "HSA_OVERRIDE_GFX_VERSION": lambda: dice.choice(OVERRIDES),
        f"HSA_OVERRIDE_GFX_VERSION_{dice.randint(0, count)}": lambda: dice.choice(OVERRIDES),
    }
    return machine, {name: make() for name, make in makers.items() if dice.random() < 0.2}


def test_generated_machines(hip, cases, tmp_path):
    dice = random.Random(hip.release)
    processors = iter(dice.sample(PROCESSORS, len(PROCESSORS)) * cases)
    listed = [compare(hip, *generated(dice, processors), tmp_path / str(case)) for case in range(cases)]
    assert sum(map(bool, listed)) > cases // 4


@pytest.mark.parametrize(
    ("machine", "environment", "expected"),
    [
        (PAIR, {"HSA_OVERRIDE_GFX_VERSION": "11.0.9"}, ""),
        (PAIR, {"ROCR_VISIBLE_DEVICES": "1,,0"}, ""),
        (PAIR, {"HSA_OVERRIDE_GFX_VERSION": " 10.3.0", "HSA_OVERRIDE_GFX_VERSION_2": "0.0.0"}, "gfx1030 gfx90a"),
        (PAIR, {"HSA_OVERRIDE_GFX_VERSION_1": "11.0.9", "HIP_VISIBLE_DEVICES": "0"}, "gfx90a"),
        (PAIR, {"HSA_OVERRIDE_GFX_VERSION_1": "x", "ROCR_VISIBLE_DEVICES": "1"}, ""),
        (Machine((Gpu("gfx1109"), *PAIR.gpus)), {"HIP_VISIBLE_DEVICES": "1"}, "gfx90a"),
        (Machine((Gpu("gfx1109"), *PAIR.gpus)), {"ROCR_VISIBLE_DEVICES": "1"}, "gfx1031"),
        (Machine((Gpu("gfx1100", bus=5), Gpu("gfx1100", bus=5, function=1))), {}, "gfx1100 gfx1100"),
    ],
    ids=range(8),
)
def test_cases(hip, tmp_path, machine, environment, expected):
    assert " ".join(device.processor for device in compare(hip, machine, environment, tmp_path)) == expected


def test_a_gpu_that_only_rocr_knows_takes_an_index(hip, tmp_path):
    found = compare(hip, Machine((Gpu("gfx950"), *PAIR.gpus)), {"HIP_VISIBLE_DEVICES": "1"}, tmp_path)
    assert [device.processor for device in found] == ["gfx90a" if hip.release == "6.3" else "gfx1031"]


def test_gpus_before_vega(hip, tmp_path):
    """LLVM calls these two gfx702 and gfx805."""
    machine = Machine((Gpu("gfx701", device_id=0x67B0), Gpu("gfx805", device_id=0x692B), Gpu("gfx1100")))
    listed = [device.processor for device in compare(hip, machine, {}, tmp_path)]
    assert listed == (["gfx802", "gfx1100"] if hip.version < (7,) else [])
