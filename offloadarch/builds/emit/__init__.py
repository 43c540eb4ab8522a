"""Writes a resolved list out: as text, as JSON, as CMake or Meson code, and as C headers."""

from collections.abc import Callable, Mapping

from offloadarch.builds.emit import cmake, meson, text
from offloadarch.builds.emit.values import Values

# For each output format, the function that returns its text.
EMITTERS: Mapping[str, Callable[[Values], str]] = {
    **{name: text.separated_by(separator) for name, separator in text.SEPARATORS.items()},
    "flags": text.flags,
    "json": text.document,
    "cmake module": cmake.module,
    "meson snippet": meson.snippet,
}
