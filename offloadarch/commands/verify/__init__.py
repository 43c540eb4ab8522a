"""The check that a build runs on what it has built."""
