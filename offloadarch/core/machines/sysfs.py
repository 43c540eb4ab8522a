"""Reads the kernel's small files and folders under /sys and /proc. Each function joins its arguments into a path."""

import os

_MAX_BYTES = 1 << 16


def read(*parts: str) -> str:
    """Return a file's text, or raise OSError. A pipe or an endless file in a captured tree can't make it hang."""
    descriptor = os.open(os.path.join(*parts), os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    try:
        return os.read(descriptor, _MAX_BYTES).decode(errors="replace")
    finally:
        os.close(descriptor)


def text(*parts: str) -> str:
    """Return a file's text, which is empty if the file can't be read."""
    try:
        return read(*parts)
    except OSError:
        return ""


def number(*parts: str) -> int | None:
    """Return the decimal or 0x number that a file holds, or None if there is none."""
    try:
        return int(text(*parts), 0)
    except ValueError:
        return None


def names(*parts: str) -> list[str]:
    """Return the sorted names in a folder. A folder that can't be read has none."""
    try:
        return sorted(os.listdir(os.path.join(*parts)))
    except OSError:
        return []
