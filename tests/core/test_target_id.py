import pytest
from hypothesis import given
from hypothesis import strategies as st

from offloadarch import OffloadArchError, TargetId
from offloadarch.core import catalog

T = TargetId.parse


@st.composite
def target_ids(draw):
    processor = draw(st.sampled_from(list(catalog.processors().values())))
    features = (
        draw(st.dictionaries(st.sampled_from(processor.selectable), st.booleans())) if processor.selectable else {}
    )
    suffix = draw(st.sampled_from(["", *processor.suffixes]))
    return TargetId(
        processor=processor.name,
        features=features,
        suffix=suffix,
        ptx=processor.vendor == "nvidia" and draw(st.booleans()),
    )


@given(target_ids())
def test_ids_round_trip(target):
    assert T(str(target)) == T(str(target).upper()) == eval(repr(target)) == target
    assert hash(T(str(target))) == hash(target)


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("GFX90A:XNACK-:SRAMECC+", "gfx90a:sramecc+:xnack-"),
        ("gfx90a:", "gfx90a"),
        ("fiji", "gfx803"),
        ("carrizo:xnack+", "gfx801:xnack+"),
        ("amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("amdgcn-amd-amdhsa-unknown-gfx90a", "gfx90a"),
        ("hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack-", "gfx9-4-generic:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx906", "gfx906"),
        ("hipv4-amdgpu9.42-amd-amdhsa--", "gfx942"),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", "amdgcnspirv"),
        ("amdgpu9.4", "gfx9-4-generic"),
        ("amdgpu10.1", "gfx10-1-generic"),
        ("amdgpu10.10", "gfx1010"),
        ("amdgpu12.50s", "gfx1250-strict"),
        ("90", "sm_90"),
        ("9.0a", "sm_90a"),
        ("12.0", "sm_120"),
        ("90-real", "sm_90"),
        ("100f-virtual", "compute_100f"),
        ("nvptx64-nvidia-cuda--sm_80", "sm_80"),
    ],
)
def test_spellings(text, canonical):
    assert str(T(text)) == canonical


@pytest.mark.parametrize(
    "text",
    ["", "cdna", "gfx1037", "gfx90a:xnack", "gfx90a:xnack+:xnack+", "gfx1100:xnack-", "gfx1100:cumode+", "sm_80a"],
)
def test_invalid(text):
    with pytest.raises(OffloadArchError):
        T(text)


def test_order():
    texts = (
        "gfx908 gfx90a:xnack+ gfx90a:xnack- gfx1010 gfx1250 gfx1250-strict gfx9-generic gfx9-4-generic gfx11-generic"
    )
    texts += " amdgcnspirv sm_90 compute_90 sm_90a sm_100"
    assert " ".join(map(str, sorted(map(T, reversed(texts.split()))))) == texts


@pytest.mark.parametrize(
    ("code", "gpu", "loads"),
    [
        ("gfx90a", "gfx90a:sramecc+:xnack-", True),
        ("gfx90a:xnack+", "gfx90a:xnack-", False),
        ("gfx90a:xnack+", "gfx90a", False),
        ("gfx1030", "gfx1031", False),
        ("gfx9-generic:xnack-", "gfx906:sramecc+:xnack-", True),
        ("gfx9-generic", "gfx90a", False),
        ("gfx12-generic", "gfx1250", False),
        ("gfx12-5-generic", "gfx1250-strict", False),
        ("amdgcnspirv", "gfx1100", True),
        ("amdgcnspirv", "sm_90", False),
        ("sm_80", "sm_86", True),
        ("sm_86", "sm_80", False),
        ("sm_80", "sm_90", False),
        ("sm_80", "sm_87", False),
        ("sm_87", "sm_89", False),
        ("compute_80", "sm_120", True),
        ("compute_90", "sm_89", False),
        ("sm_90a", "sm_90", True),
        ("compute_90a", "sm_100", False),
        ("sm_100a", "sm_103", False),
        ("sm_100f", "sm_103", True),
        ("sm_100f", "sm_101", False),
        ("sm_103f", "sm_100", False),
        ("compute_100f", "sm_120", False),
        ("sm_120f", "sm_121", True),
    ],
)
def test_loads_on(code, gpu, loads):
    assert T(code).loads_on(T(gpu)) is loads
