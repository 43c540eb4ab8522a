"""The list of commands. Each is a folder in commands/, whose modules are imported only when they are needed."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

# The name of each command's table, which is in options.py.
TABLES = {
    "resolve": "ResolveRequest",
    "env": "EnvRequest",
    "run": "RunRequest",
    "emit cmake": "CMakeRequest",
    "emit meson": "MesonRequest",
    "emit headers": "HeadersRequest",
    "detect": "DetectRequest",
    "show": "ShowRequest",
    "inspect": "InspectRequest",
    "doctor": "DoctorRequest",
    "compare": "CompareRequest",
    "slim": "SlimRequest",
    "audit": "AuditRequest",
    "path": "PathRequest",
}


def table(name: str) -> Any:
    folder, _, _ = name.partition(" ")
    return getattr(import_module(f"offloadarch.commands.{folder}.options"), TABLES[name])


def action(name: str) -> Callable[[Any], None]:
    """Return the function in text.py that runs a request and prints the result: `run`, or a subcommand's name."""
    folder, _, subcommand = name.partition(" ")
    return getattr(import_module(f"offloadarch.commands.{folder}.text"), subcommand or "run")  # type: ignore[no-any-return]
