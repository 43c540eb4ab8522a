"""Asks about inline assembly."""
