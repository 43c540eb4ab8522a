"""Answers a request of cmake/detail/bridge.cmake, with the plan of the last configure if that still holds.

Importing the planner takes longer than all the rest of a call whose plan is saved, so this module imports little.
"""

import os
import sys

from offloadarch.support.cache import CachedAnswer


def main(arguments: list[str]) -> int:
    """The arguments are our folder in the build, the request's digest, and 1 unless it is the configure's first."""
    work, digest, has_asked = arguments
    saved = CachedAnswer(os.path.join(work, "calls"), [digest, has_asked], [sys.version, sorted(os.environ.items())])
    text = saved.load()
    if text is None:
        from offloadarch.bridge.cmake_calls import answer

        text = answer(work, digest, has_asked != "1", saved)
    sys.stdout.write(text)
    return 0
