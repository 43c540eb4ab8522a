"""NVIDIA's formats of device code."""
