"""Makes copies of built files with some of their images left out. Which ones is for the caller to say.

A copy is a Region that is joined from parts of the original and from new bytes, so it takes no memory or disk space
until it is read. Nothing here changes a file.
"""
