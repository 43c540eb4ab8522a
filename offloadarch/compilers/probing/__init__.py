"""Asks a compiler that is installed on this machine, and remembers its answers."""
