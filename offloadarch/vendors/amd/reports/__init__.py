"""Reads the output of AMD's tools."""
