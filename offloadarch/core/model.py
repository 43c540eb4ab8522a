"""The protocol of a programming model, such as HIP or CUDA. Each model is a file in models/."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from offloadarch.core import plugins
from offloadarch.core.target_id import TargetId


class Model(Protocol):
    """A kind of source that is compiled for GPUs."""

    # The name of its file, such as "hip".
    name: str
    # How messages name it, such as "HIP".
    title: str
    # The vendors for whose GPUs it builds.
    vendors: tuple[str, ...]
    # CMake's name for its language, or an empty string if CMake has none for it.
    cmake_language: str
    # The CMake variables that carry its list. The first is CMake's own.
    cmake_variables: tuple[str, ...]

    def cmake_architectures(self, targets: Sequence[TargetId]) -> list[str]:
        """Return the targets as those variables spell them."""


def models() -> Mapping[str, Model]:
    return plugins.members("models")


def reached_by(model: Model, targets: Iterable[TargetId]) -> list[TargetId]:
    """Return those of the targets that a model builds."""
    return [target for target in targets if target.vendor in model.vendors]
