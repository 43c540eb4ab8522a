"""Reads the kernels in AMD's device code."""
