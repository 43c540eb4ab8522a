"""Judges whether targets build: by asking a real compiler, or from the catalog for releases that are not installed."""
