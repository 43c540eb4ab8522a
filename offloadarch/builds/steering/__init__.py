"""Gives one list to other people's builds, each in its own spelling."""
