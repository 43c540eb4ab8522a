"""The formats of device code itself."""
