"""Reads the output of tools such as lspci and the vendors' own, as people paste it into bug reports.

`report` is the way in. Each tool has a module that finds its GPUs in the text, as `sighting.Sighting` records, and
judges nothing. `identity` says which processor one of them is, and `merging` combines what several tools say.
"""
