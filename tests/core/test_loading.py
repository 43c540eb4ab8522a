"""The load rule, from tables. tests/vendors/amd/runtimes has the vendors' own runtimes confirm it."""

import pytest

from helpers import run, tool
from offloadarch import TargetId
from offloadarch.core import loading
from offloadarch.core.runtime import Entry, Runtime
from offloadarch.vendors.nvidia import rules as nvidia

T = TargetId.parse
NEWEST, HIP_63, HIP_64, HIP_72 = Runtime(), Runtime((6, 3)), Runtime((6, 4)), Runtime((7, 2))


def entry(text):
    """Read "ID", "ID needs 6.4" or "ID is unlinked"."""
    target, *detail = text.split()
    match detail:
        case ["needs", release]:
            return Entry(T(target), needs=tuple(map(int, release.split("."))))
        case ["is", flaw]:
            return Entry(T(target), flaw=flaw)
    return Entry(T(target))


def outcome(code, gpu, runtime):
    return loading.outcome([entry(text) for text in code.split(", ")], T(gpu), runtime)


@pytest.mark.parametrize(
    ("code", "gpu", "runtime", "loads"),
    [
        ("gfx1030, gfx1031", "gfx1031", NEWEST, "gfx1031"),
        ("gfx90a:xnack+, gfx90a:xnack-", "gfx90a", NEWEST, "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a:xnack+, gfx90a:xnack-", "gfx90a:xnack-", HIP_72, "gfx90a:xnack-"),
        ("gfx11-generic", "gfx1100", HIP_64, "gfx11-generic"),
        ("gfx9-generic", "gfx906", HIP_64, "gfx9-generic"),
        ("gfx11-generic", "gfx1152", HIP_72, "gfx11-generic"),
        # Only HIP 6.4 may take a generic in place of the processor's own code.
        ("gfx1100, gfx11-generic", "gfx1100", HIP_63, "gfx1100"),
        ("gfx1100, gfx11-generic", "gfx1100", HIP_64, "gfx1100 gfx11-generic"),
        ("gfx1100, gfx11-generic", "gfx1100", HIP_72, "gfx1100"),
        ("gfx1100, gfx11-generic", "gfx1100", NEWEST, "gfx1100 gfx11-generic"),
        ("gfx906, gfx9-generic", "gfx906", NEWEST, "gfx906 gfx9-generic"),
        ("gfx1152, gfx11-generic", "gfx1152", NEWEST, "gfx1152"),
        ("gfx1100, gfx11-generic is unlinked", "gfx1100", HIP_64, "gfx1100"),
        ("gfx1100 is foreign, gfx11-generic", "gfx1100", HIP_72, "gfx11-generic"),
        ("gfx1100, amdgcnspirv", "gfx1100", HIP_64, "gfx1100"),
        ("gfx11-generic, amdgcnspirv", "gfx1100", HIP_72, "gfx11-generic"),
        ("gfx9-generic, amdgcnspirv", "gfx906", NEWEST, "amdgcnspirv"),
        ("gfx942 needs 6.4", "gfx942", HIP_64, "gfx942"),
        ("gfx950", "gfx950", HIP_64, "gfx950"),  # whether a release knows the GPU at all is asked elsewhere
        ("sm_80, sm_86, sm_89, compute_86", "sm_86", NEWEST, "sm_86"),
        ("sm_80, compute_86", "sm_89", NEWEST, "sm_80"),
        ("sm_90, sm_90a", "sm_90", NEWEST, "sm_90a"),
        ("sm_90, compute_90a", "sm_90", NEWEST, "sm_90"),
        ("compute_100, compute_100f", "sm_103", NEWEST, "compute_100f"),
        ("compute_75, compute_89, compute_100", "sm_90", NEWEST, "compute_89"),
        ("sm_90 is unlinked, compute_80", "sm_90", NEWEST, "compute_80"),
        ("sm_90, compute_90", "sm_90", Runtime(switches=frozenset({"CUDA_FORCE_PTX_JIT"})), "compute_90"),
        ("sm_90, compute_90", "sm_90", Runtime(switches=frozenset({"CUDA_DISABLE_PTX_JIT"})), "sm_90"),
        ("compute_90 needs 13.0", "sm_90", Runtime((13, 0)), "compute_90"),
        ("sm_80, compute_80", "sm_87", NEWEST, "compute_80"),
    ],
)
def test_what_loads(code, gpu, runtime, loads):
    found = outcome(code, gpu, runtime)
    assert (" ".join(map(str, found.loads)), found.gap) == (loads, None)


@pytest.mark.parametrize(
    ("code", "gpu", "runtime", "gap"),
    [
        ("gfx1030, sm_90", "gfx1031", NEWEST, "there is no code for gfx1031 or gfx10-3-generic"),
        ("gfx942", "gfx90a", NEWEST, "there is no code for gfx90a"),
        ("gfx900:xnack+, gfx906", "gfx900", NEWEST, "gfx900:xnack+ does not load in the mode gfx900:xnack-"),
        ("gfx11-generic", "gfx1100", HIP_63, "HIP 6.3 does not load gfx11-generic on gfx1100 (that needs HIP 6.4)"),
        ("gfx9-generic", "gfx906", NEWEST, "HIP 7.2 does not load gfx9-generic on gfx906 (only 6.4 does)"),
        ("gfx11-generic", "gfx1152", HIP_64, "HIP 6.4 does not load gfx11-generic on gfx1152 (that needs HIP 7.2)"),
        ("amdgcnspirv", "gfx942", HIP_63, "HIP 6.3 does not load amdgcnspirv on gfx942 (that needs HIP 6.4)"),
        (
            "gfx12-5-generic",
            "gfx1250",
            HIP_72,
            "HIP 7.2 does not load gfx12-5-generic on gfx1250 (that needs a HIP after 7.2)",
        ),
        ("gfx942 needs 6.4", "gfx942", HIP_63, "HIP 6.3 can't read the format that gfx942 is compressed in"),
        ("gfx942 is unlinked", "gfx942", NEWEST, "gfx942 is not linked, and needs a link first"),
        ("gfx1100 is foreign, gfx11-generic", "gfx1100", HIP_63, "gfx1100 is for Mesa or PAL; HIP takes only HSA code"),
        ("sm_80, sm_100, compute_100", "sm_90", NEWEST, "no cubin or PTX in the list is compatible with sm_90"),
        ("sm_80", "sm_75", NEWEST, "no cubin or PTX in the list is compatible with sm_75"),
        ("sm_75, sm_89, compute_89", "sm_87", NEWEST, "no cubin or PTX in the list is compatible with sm_87"),
        (
            "sm_80, sm_86",
            "sm_87",
            NEWEST,
            "there is no code for sm_87, and CUDA 12 does not load sm_80, sm_86 on a Jetson "
            "(public reports differ for CUDA 13)",
        ),
        ("sm_90 is unlinked", "sm_90", NEWEST, "sm_90 is not linked, and needs a device link first"),
        (
            "sm_90",
            "sm_90",
            Runtime(switches=frozenset({"CUDA_FORCE_PTX_JIT"})),
            "CUDA_FORCE_PTX_JIT=1 makes the driver ignore cubins, and no PTX fits",
        ),
        (
            "compute_90",
            "sm_90",
            Runtime(switches=frozenset({"CUDA_DISABLE_PTX_JIT"})),
            "CUDA_DISABLE_PTX_JIT=1 forbids the driver to compile compute_90",
        ),
        (
            "compute_80, compute_90 needs 13.1",
            "sm_90",
            Runtime((13, 0)),
            "compute_90 needs a driver for CUDA 13.1, and the driver is for 13.0",
        ),
    ],
)
def test_why_nothing_loads(code, gpu, runtime, gap):
    assert outcome(code, gpu, runtime).gap == gap


@pytest.mark.parametrize(
    ("code", "gpu", "runtime", "reason"),
    [
        ("gfx1100", "gfx1100", NEWEST, None),
        ("gfx11-generic", "gfx1100", NEWEST, None),
        ("gfx906", "gfx906", NEWEST, None),
        ("sm_80", "sm_86", NEWEST, None),
        (
            "amdgcnspirv",
            "gfx942",
            NEWEST,
            "gfx942 is covered only by amdgcnspirv, which the runtime (ROCm 6.4 or later) compiles at load.",
        ),
        (
            "gfx11-generic",
            "gfx1154",
            NEWEST,
            "gfx1154 is covered only by gfx11-generic, which released HIP runtimes may not yet load there; "
            "name it to be sure.",
        ),
        ("gfx9-generic", "gfx906", HIP_64, "gfx906 is covered only by gfx9-generic, which only HIP 6.4 loads there."),
        (
            "gfx11-generic",
            "gfx1152",
            NEWEST,
            "gfx1152 is covered only by gfx11-generic, which needs HIP 7.2 to load there.",
        ),
        (
            "gfx1100 needs 6.4",
            "gfx1100",
            NEWEST,
            "gfx1100 loads gfx1100, in a compressed format that HIP 6.3 can't read; "
            "COMPRESSED_BUNDLE_FORMAT_VERSION=2 makes one that it can.",
        ),
        ("compute_90", "sm_90", NEWEST, "sm_90 is covered only by compute_90, which the driver compiles at load."),
        (
            "compute_80 needs 12.4",
            "sm_90",
            NEWEST,
            "sm_90 is covered only by compute_80, which a driver for CUDA 12.4 or later compiles at load.",
        ),
    ],
)
def test_caveats(code, gpu, runtime, reason):
    notes = [note[:3] for note in outcome(code, gpu, runtime).notes]
    assert notes == ([("caveat", gpu, reason)] if reason else [])


def test_a_choice_that_depends_on_the_release_is_noted():
    (note,) = outcome("gfx906, gfx9-generic", "gfx906:xnack-", NEWEST).notes
    assert (note.code, note.subject, str(note)) == (
        "ambiguous",
        "gfx906",
        "gfx906 may load any of gfx906, gfx9-generic: HIP 6.4 takes the generic from an uncompressed file, where 7.2 "
        "takes the processor's own code. To be sure, expand the generic, or use --offload-compress.",
    )
    (note,) = outcome("gfx900, gfx900:xnack+", "gfx900", HIP_72).notes
    assert note[:3] == ("ambiguous", "gfx900", "gfx900 may load any of gfx900, gfx900:xnack+.")


@pytest.mark.parametrize(
    ("gpu", "modes"),
    [
        ("gfx1100", "gfx1100"),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack- gfx90a:sramecc-:xnack-"),
        ("gfx908", "gfx908:sramecc+:xnack+ gfx908:sramecc+:xnack- gfx908:sramecc-:xnack+ gfx908:sramecc-:xnack-"),
    ],
)
def test_modes(gpu, modes):
    assert " ".join(map(str, loading.modes(T(gpu)))) == modes


@pytest.mark.parametrize(
    ("ptx", "cuda"),
    [((6, 5), ()), ((7, 0), (11, 0)), ((7, 8), (11, 8)), ((8, 5), (12, 5)), ((8, 6), (12, 7)), ((9, 1), (13, 1))],
)
def test_the_release_that_introduced_a_version_of_ptx(ptx, cuda):
    assert nvidia.release_of_ptx(ptx) == cuda


@pytest.mark.parametrize("name", ["sm_100f", "sm_101", "sm_101a", "sm_101f"])
def test_ptx_loads_on_a_renamed_chip_if_ptxas_compiles_it(tmp_path, name):
    (tmp_path / "k.ptx").write_text(f".version 8.8\n.target {name}\n.address_size 64\n.entry k() {{ ret; }}\n")
    compiled = run(tool("ptxas"), "-arch=sm_110a", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin", status=None)
    thor = TargetId.parse("sm_110")
    assert TargetId.parse(name.replace("sm_", "compute_")).loads_on(thor) == (compiled.returncode == 0)
    assert not TargetId.parse(name).loads_on(thor)
