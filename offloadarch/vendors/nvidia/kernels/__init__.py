"""Reads the kernels in NVIDIA's device code."""
