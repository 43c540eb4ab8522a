"""What offloadarch keeps in a build folder from one configure to the next."""

import os

from offloadarch.commands.load_catalog import load_catalog
from offloadarch.support.files import write_bytes

_OVERLAY_VARIABLE = "OFFLOADARCH_CATALOG"


class WorkFolder:
    """Our own folder inside a CMake or Meson build folder."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.include = os.path.join(path, "include")
        self.overlay_memo = os.path.join(path, "catalog")

    def remember(self, name: str, value: str | None) -> str:
        """Save a setting that came from the environment, and return it. Given None, return the one that was saved.

        Make or Ninja may configure again in another environment, and that must not change the list.
        """
        path = os.path.join(self.path, name)
        if value is not None:
            write_bytes(path, os.fsencode(value))
            return value
        try:
            with open(path, "rb") as file:
                return os.fsdecode(file.read())
        except FileNotFoundError:
            return ""

    def load_catalog(self, overlay: str = "") -> None:
        """Load the catalog with this overlay, or else the environment's, or else the one of the last configure."""
        path = overlay or os.environ.get(_OVERLAY_VARIABLE)
        if path:
            path = os.path.abspath(os.path.expanduser(path))
        os.environ[_OVERLAY_VARIABLE] = self.remember("catalog", path)
        load_catalog()

    def parts(self) -> list[list[str]]:
        """Return the lists that a Meson project has narrowed for its kernels."""
        folder = os.path.join(self.path, "parts")
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return [self.remember(f"parts/{name}", None).split() for name in sorted(names)]

    def overlay(self) -> str:
        """Return the path of the overlay that `load_catalog` last used, or an empty string."""
        return self.remember("catalog", None)
