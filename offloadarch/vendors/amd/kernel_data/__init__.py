"""The kernels that ROCm's libraries keep as data files."""
