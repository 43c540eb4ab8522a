"""Finds the vendors, the models and the compilers, so that adding one needs no edit elsewhere.

A model is a file in models/, and a compiler a file in compilers/. A vendor is a folder in vendors/, with a module for
each of its parts, such as `detection`. Each of these modules has one object named PART, which follows a protocol.
A part is imported only when it is asked for, so that a command pays only for the parts that it uses.
"""

import os
from functools import cache
from typing import Any, Literal

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@cache
def vendor_names() -> tuple[str, ...]:
    return tuple(name for name in _public_names("vendors") if os.path.isdir(vendor_path(name)))


def vendor_path(vendor: str, *names: str) -> str:
    """Return the path of a file in a vendor's folder."""
    return os.path.join(_PACKAGE, "vendors", vendor, *names)


@cache
def vendor_part(vendor: str, part: str) -> Any:
    """Return one part of a vendor, or None if the vendor has no such part."""
    path = vendor_path(vendor, part)
    if not os.path.isdir(path) and not os.path.isfile(f"{path}.py"):
        return None
    return _part_in(f"vendors.{vendor}.{part}")


def vendor_parts(part: str) -> dict[str, Any]:
    """Return this part of each vendor that has it, by the vendor's name."""
    parts = {vendor: vendor_part(vendor, part) for vendor in vendor_names()}
    return {vendor: found for vendor, found in parts.items() if found is not None}


@cache
def members(folder: Literal["models", "compilers"]) -> dict[str, Any]:
    """Return every model or every compiler, by the name of its file."""
    names = [name.removesuffix(".py") for name in _public_names(folder) if name.endswith(".py")]
    return {name: _part_in(f"{folder}.{name}") for name in names}


def _part_in(module: str) -> Any:
    return __import__(f"offloadarch.{module}", fromlist=["PART"]).PART  # importlib would add to every command's start


def _public_names(folder: str) -> list[str]:
    return sorted(name for name in os.listdir(os.path.join(_PACKAGE, folder)) if name[0].isalpha())
