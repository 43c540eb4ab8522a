"""OpenMP's offloading. A project gives it the flags itself, and offloadarch checks that no GPU is lost that way."""

from collections.abc import Sequence

from offloadarch.core.model import Model


class OpenMp(Model):
    name = "openmp"
    title = "OpenMP"
    vendors = ("amd", "nvidia")

    def is_switched_on(self, arguments: Sequence[str]) -> bool:
        return any(argument.partition("=")[0] == "-fopenmp" for argument in arguments)


PART: Model = OpenMp()
