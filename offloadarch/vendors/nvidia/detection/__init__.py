"""Finds this machine's NVIDIA GPUs."""
