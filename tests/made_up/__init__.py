"""Parts that exist only in tests, to show that a new vendor, model or compiler needs no edit elsewhere."""

import shutil
import sys
from pathlib import Path

from helpers import ROOT, run, write

_HERE = Path(__file__).parent


class Extended:
    """A copy of the project in `root`, with the parts under vendors/, models/ and compilers/ here dropped in."""

    def __init__(self, root):
        self.root = root
        for folder in ("offloadarch", "cmake", "meson"):
            shutil.copytree(ROOT / folder, root / folder)
        for file in ("VERSION", "CMakeLists.txt", "meson.build", "meson.options"):
            shutil.copy(ROOT / file, root)
        for folder in ("vendors", "models", "compilers"):
            if (_HERE / folder).is_dir():
                shutil.copytree(_HERE / folder, root / "offloadarch" / folder, dirs_exist_ok=True)

    def python(self, *arguments, env=None, **options):
        """Run a Python that imports the copy. The options are those of `helpers.run`."""
        options.setdefault("cwd", self.root)
        return run(sys.executable, *arguments, env={"PYTHONPATH": self.root, **(env or {})}, **options)

    def cli(self, *arguments, **options):
        return self.python("-m", "offloadarch", *arguments, **options)


def acme_machine(root, *processors, release="2.1"):
    """Add GPUs of the made-up vendor to a system root, and return the root."""
    return write(root, {"sys/module/acme/gpus": "\n".join(processors), "sys/module/acme/version": release})
