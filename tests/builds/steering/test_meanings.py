import pytest

from helpers import ids
from offloadarch.builds.steering.meanings import meaning_of


@pytest.mark.parametrize(
    ("variable", "value", "vendor", "targets"),
    [
        ("TORCH_CUDA_ARCH_LIST", "Pascal Ampere+Tegra", "nvidia", "sm_60 sm_61 compute_61 sm_87"),
        ("TORCH_CUDA_ARCH_LIST", "8.0 9.0+PTX", "nvidia", "sm_80 sm_90 compute_90"),
        ("CUDAARCHS", "80-real;90", "nvidia", "sm_80 sm_90 compute_90"),
        ("FLASH_ATTN_CUDA_ARCHS", "80;90", "nvidia", "sm_80 sm_90"),
        ("COMPUTE_CAPABILITY", "90;80", "nvidia", "sm_80 sm_90 compute_90"),
        ("GMX_CUDA_TARGET_COMPUTE", "80", "nvidia", "compute_80"),
        ("PYTORCH_ROCM_ARCH", "gfx90a gfx942", "amd", "gfx90a gfx942"),
        ("GPU_ARCH", "sm_90", None, "sm_90"),
        ("MY_GPUS", "mi300x;90", None, "gfx942 sm_90"),
    ],
)
def test_a_variable_means_what_its_tool_means(variable, value, vendor, targets):
    owner, selection = meaning_of(variable, value)
    assert (owner, ids(selection)) == (vendor, targets)
