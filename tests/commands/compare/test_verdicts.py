"""The verdict on one kernel, from plain records."""

import pytest

from offloadarch.commands.compare.model import worst
from offloadarch.commands.compare.verdicts import KernelEvidence, judge, needs_evidence
from offloadarch.core.catalog import occupancy
from offloadarch.formats.device.kernels import Kernel, Launch

LAUNCH = Launch(block_limit=256, shared_bytes=64, arguments=((0, 8), (8, 4)), wave_size=32)
OWN = Kernel("k", b"own", 2000, LAUNCH, registers=64, scalar_registers=20, spilled_registers=2, stack_bytes=16)
RDNA2 = KernelEvidence(occupancy.limits()["gfx1030"])


def other(**changes):
    return OWN._replace(digest=b"other", **changes)


def launched(**changes):
    return OWN._replace(launch=LAUNCH._replace(**changes))


def counted(**instructions):
    return RDNA2._replace(instructions=instructions)


@pytest.mark.parametrize(
    ("replacement", "evidence", "verdict", "reason"),
    [
        (OWN, RDNA2, "same", ""),
        (OWN, KernelEvidence(source_tells_apart=True), "same", ""),
        (other(), RDNA2, "close", "bytes of code 2000 -> 2000"),
        (other(size=2199), RDNA2, "close", "bytes of code 2000 -> 2199"),
        (other(size=1000), RDNA2, "close", "bytes of code 2000 -> 1000"),
        (other(registers=49), RDNA2, "close", "bytes of code 2000 -> 2000"),
        (other(spilled_registers=1, stack_bytes=0), RDNA2, "close", "bytes of code 2000 -> 2000"),
        (other(), counted(matrix=(4, 4), dot=(1, 2)), "close", "bytes of code 2000 -> 2000"),
        (other(), KernelEvidence(), "close", "bytes of code 2000 -> 2000"),
        (other(size=2200), RDNA2, "differs", "bytes of code 2000 -> 2200"),
        (other(), counted(matrix=(4, 3)), "differs", "matrix instructions 4 -> 3"),
        (other(), counted(dot=(2, 0), FP8=(1, 0)), "differs", "dot instructions 2 -> 0; FP8 instructions 1 -> 0"),
        (other(spilled_registers=3), RDNA2, "differs", "spilled registers 2 -> 3"),
        (other(stack_bytes=20), RDNA2, "differs", "bytes of stack 16 -> 20"),
        (other(registers=65), RDNA2, "differs", "waves that fit 16 -> 12"),
        (other(registers=65), KernelEvidence(), "differs", "registers 64 -> 65"),
        (other(), KernelEvidence(source_tells_apart=True), "differs", "the source tells the two targets apart"),
        (None, RDNA2, "unsafe", "the replacement lacks it"),
        (launched(block_limit=1024), RDNA2, "unsafe", "block size limit 256 -> 1024"),
        (launched(block_limit=0), RDNA2, "unsafe", "block size limit 256 -> none"),
        (launched(block_shape=(8, 4, 1)), RDNA2, "unsafe", "required block shape any -> 8x4x1"),
        (launched(cluster_shape=(2, 1, 1)), RDNA2, "unsafe", "cluster shape any -> 2x1x1"),
        (launched(shared_bytes=0), RDNA2, "unsafe", "bytes of shared memory 64 -> 0"),
        (launched(arguments=()), RDNA2, "unsafe", "arguments (bytes@offset) 8@0 4@8 -> none"),
        (
            launched(shared_bytes=128, wave_size=64),
            RDNA2,
            "unsafe",
            "bytes of shared memory 64 -> 128; wave size 32 -> 64",
        ),
    ],
)
def test_verdict(replacement, evidence, verdict, reason):
    assert judge("k", OWN, replacement, evidence) == ("k", verdict, reason, 2000)
    is_open = verdict in ("close", "differs")
    assert needs_evidence(OWN, replacement) == is_open


def test_a_list_may_rely_only_on_what_the_source_does_not_tell_apart():
    relied_on = KernelEvidence(is_relied_on=True)
    assert judge("k", OWN, other(), relied_on).verdict == "close"
    assert judge("k", OWN, other(size=4000), relied_on).verdict == "differs"
    assert judge("k", OWN, OWN, relied_on._replace(source_tells_apart=True)).verdict == "same"
    assert judge("k", OWN, other(), relied_on._replace(source_tells_apart=True))[1:3] == (
        "unsafe",
        "the source tells the two targets apart, and the list relies on this pair",
    )


def test_host_code_that_asks_the_loaded_code_needs_only_the_same_arguments():
    own = OWN._replace(host_asks_the_code=True)
    retuned = other(launch=LAUNCH._replace(block_limit=128), host_asks_the_code=True)
    assert judge("k", own, retuned, RDNA2)[1:3] == ("differs", "block size limit 256 -> 128")
    assert judge("k", OWN, retuned, RDNA2).verdict == "unsafe"
    assert judge("k", own, retuned._replace(host_asks_the_code=False), RDNA2).verdict == "unsafe"
    assert judge("k", own, retuned._replace(launch=LAUNCH._replace(arguments=())), RDNA2).verdict == "unsafe"


def test_a_kernel_that_only_the_replacement_has():
    assert judge("k", None, OWN, RDNA2) == ("k", "differs", "only the replacement has it", 0)
    assert not needs_evidence(None, OWN)


def test_the_target_may_be_the_one_with_no_limit_or_with_a_shape():
    own = launched(block_limit=0, block_shape=(64, 1, 1), cluster_shape=(2, 2, 1))
    expected = "block size limit none -> 256; required block shape 64x1x1 -> any; cluster shape 2x2x1 -> any"
    assert judge("k", own, OWN, RDNA2).reason == expected


@pytest.mark.parametrize(("size", "verdict"), [(256, "close"), (257, "differs")])
def test_padding_is_no_growth(size, verdict):
    assert judge("k", OWN._replace(size=128), other(size=size), RDNA2).verdict == verdict


def test_scalar_registers_and_wide_waves_cost_waves_too():
    vega = KernelEvidence(occupancy.limits()["gfx906"])
    own = launched(wave_size=64)._replace(registers=8, scalar_registers=80)
    assert judge("k", own, own._replace(digest=b"", scalar_registers=81), vega).reason == "waves that fit 10 -> 9"
    own = own._replace(registers=32)
    assert judge("k", own, own._replace(digest=b"", registers=33), RDNA2).reason == "waves that fit 16 -> 12"


def test_a_pair_gets_its_worst_verdict():
    assert [worst(["close", "same"]), worst(["close", "differs"]), worst(["unsafe", "differs"]), worst([])] == [
        "close",
        "differs",
        "unsafe",
        "same",
    ]
