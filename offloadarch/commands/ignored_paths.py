"""The option `--ignore` of `doctor` and `slim`."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate

from offloadarch.formats.model import Location


class IgnoredPaths:
    """The files that some globs name. A glob may match the end of a path, or a folder on the way."""

    def __init__(self, globs: Sequence[str]) -> None:
        forms = [form for glob in globs for form in (f"*/{glob.strip('/')}", f"*/{glob.strip('/')}/*")]
        self._pattern = re.compile("|".join(map(translate, forms))) if forms else None

    def __contains__(self, location: Location) -> bool:
        return bool(self._pattern and self._pattern.match("/" + str(location).replace(os.sep, "/")))
