"""The formats of device code that vendors share, and the protocols of the vendors' own readers."""
