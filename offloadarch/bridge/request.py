"""Makes the resolver's request from the fields that CMake or Meson gave."""

import os
from collections.abc import Iterable

from offloadarch.bridge.fields import Fields
from offloadarch.selection.request import Command, Request, build_options, from_build, joined
from offloadarch.vendors.nvidia import rules as nvidia


def read_request(fields: Fields, compilers: Iterable[Command]) -> Request:
    """Return the request that the fields describe.

    This also changes to the caller's source folder, in which a relative `@FILE` is looked for.
    """
    os.chdir(fields["directory"] or ".")
    if any("@" in fields[key] for key in ("selection", "supported", "fallback")):
        # Builds start Python without its packages, for speed. But `@FILE` may be a built file that is compressed with
        # zstd, which needs a package before Python 3.14.
        import site

        site.main()
    values = {name: fields.is_on(name) if kind is bool else fields[name] for name, kind in build_options().items()}
    return from_build(values)._replace(
        build_compilers=tuple(compilers),
        cuda=fields["cuda"] or fields["cuda_toolkit"] or None,
        libraries=tuple(_library(line) for line in fields.lines("match")),
        replaced_part=_replaced_part(fields["cuda_architectures"]),
        unused=_selection(fields, "default"),
        cache_dir=os.path.join(fields["work"], "answers"),
    )


def _replaced_part(architectures: str) -> tuple[str, str] | None:
    return (
        ("nvidia", "" if architectures == "OFF" else nvidia.from_cmake(architectures.lower()))
        if architectures
        else None
    )


def _library(line: str) -> tuple[str, str]:
    """Split `name=targets`. Meson gives the targets alone, and then the name is empty."""
    name, _, targets = line.rpartition("=")
    return name, targets


def _selection(fields: Fields, key: str) -> str:
    """Return a list with semicolons as the text of a selection, keeping a file's name with spaces in one piece."""
    return joined(fields[key].split(";"))
