"""Built files: where their device code is, and what it is for. Nothing here judges whether that code will run.

Start at walk.py, which returns the records of model.py. No size or count in a file is taken on trust.
"""
