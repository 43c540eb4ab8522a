"""AMD's formats of device code."""
