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

    def save(self, name: str, value: str) -> None:
        write_bytes(os.path.join(self.path, name), os.fsencode(value))

    def saved(self, name: str) -> str:
        """Return what was saved under a name, in this configure or an earlier one, or else an empty string."""
        try:
            with open(os.path.join(self.path, name), "rb") as file:
                return os.fsdecode(file.read())
        except FileNotFoundError:
            return ""

    def remembered(self, name: str, from_environment: str | None) -> str:
        """Return a setting from the environment or, if that has none, the one of an earlier configure.

        Make or Ninja may configure again in another environment, and that must not change the list.
        """
        if from_environment is not None:
            self.save(name, from_environment)
        return self.saved(name)

    def load_catalog(self, overlay: str = "") -> None:
        """Load the catalog with this overlay, or else the environment's, or else the one of the last configure."""
        path = overlay or os.environ.get(_OVERLAY_VARIABLE)
        if path:
            path = os.path.abspath(os.path.expanduser(path))
        os.environ[_OVERLAY_VARIABLE] = self.remembered("catalog", path)
        load_catalog()

    def parts(self) -> list[list[str]]:
        """Return the lists that a Meson project has narrowed for its kernels."""
        folder = os.path.join(self.path, "parts")
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return [self.saved(f"parts/{name}").split() for name in sorted(names)]

    def overlay(self) -> str:
        """Return the path of the overlay that `load_catalog` last used, or an empty string."""
        return self.saved("catalog")
