"""Bounded views of files and of compressed data."""
