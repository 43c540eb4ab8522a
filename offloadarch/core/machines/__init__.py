"""Finds the GPUs of this machine, and reads descriptions of other machines.

`local` is the way in for this machine, and `saved` for the JSON that `detect` writes. Both give a `model.Machine`.
"""
