"""Reads the compiler commands of a build folder."""
