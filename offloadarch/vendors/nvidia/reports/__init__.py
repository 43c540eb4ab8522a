"""Reads the output of NVIDIA's tools."""
