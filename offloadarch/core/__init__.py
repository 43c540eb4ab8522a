"""Targets, machines, the catalog, and the protocols of a vendor, a model and a compiler."""
