"""Reads the value of another tool's variable as that tool does."""

from offloadarch.core.catalog.tools import tools
from offloadarch.core.model import models
from offloadarch.core.steering import tool_rules


def meaning_of(variable: str, value: str) -> tuple[str | None, str]:
    """Return the vendor that a variable belongs to, and the selection that means what its tool means by the value.

    A variable that no tool has, or that serves several vendors, has no vendor, and its value is a selection.
    """
    uses = [
        (vendor, dialect, setting)
        for tool in tools().values()
        for vendor, dialect in tool.dialects.items()
        for setting in dialect.settings
        if setting.name == variable
    ]
    if len({vendor for vendor, _, _ in uses}) != 1:
        return None, value
    vendor, dialect, setting = uses[0]
    if setting.style == "cmake":
        model = next(model for model in models().values() if vendor in model.vendors and model.cmake_language)
        return vendor, model.read_cmake_architectures(value)
    return vendor, tool_rules(vendor).meaning(value, setting.style, dialect)
