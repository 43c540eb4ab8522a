"""Notices a list that has gone stale, because a project passes its own option on through default_options.

Meson reads default_options only at the first setup, so a later value of that option never arrives.
"""

import json
from pathlib import Path

from offloadarch.selection.request import words
from offloadarch.support.errors import failure


def check(build: str, default: str, earlier: str) -> str:
    """Raise an error if an option that made the default has changed. Return what the next setup needs as `earlier`.

    `default` is the selection in default_options, if that is the one in use.
    """
    if not default:
        return earlier
    values = _projects_options(build)
    if not earlier:
        return json.dumps({name: value for name, value in values.items() if value and {*value} <= {*words(default)}})
    for name, first in json.loads(earlier).items():
        if values.get(name, first) != first:
            reason = (
                f"the option {name} has changed, and yet the list is still {default}, "
                "as Meson reads default_options only at the first setup."
            )
            fix = "Give -Doffloadarch:targets too. The project can mend this by naming its option offload_arch."
            raise failure("unexpected-list", name, reason, fix)
    return earlier


def _projects_options(build: str) -> dict[str, list[str]]:
    """Return the words of each option that a project has declared, and that holds text."""
    values = {}
    for each in json.loads(Path(build, "meson-info", "intro-buildoptions.json").read_text(encoding="utf-8")):
        is_text = each["type"] in ("string", "combo", "array")
        if is_text and each["section"] == "user" and not each["name"].startswith("offloadarch:"):
            values[each["name"]] = list(words(" ".join(each["value"]) if each["type"] == "array" else each["value"]))
    return values
