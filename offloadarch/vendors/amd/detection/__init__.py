"""Finds this machine's AMD GPUs."""
