"""Tells from a Python package's sources whether importing it loads one of its compiled modules. Nothing is run."""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping

from offloadarch.formats.filesystem import folders_above, read_or_empty
from offloadarch.judge.library import Library


def is_imported(library: Library) -> bool:
    """Return whether a package's __init__.py imports a library, or spells its file's name.

    The modules beside __init__.py that it imports are followed.
    """
    if library.listing is None or library.is_loose:
        return False
    files = library.listing.files
    real_path = files.real_path(library.path)
    packages = [folder for folder in folders_above(real_path) if files.is_file(os.path.join(folder, "__init__.py"))]
    names = [name for name in files.names(packages[-1]) if name.endswith(".py")] if packages else []
    sources = {name.removesuffix(".py"): read_or_empty(files, os.path.join(packages[-1], name)) for name in names}
    stem = _stem(real_path)
    # Parsing is slow, and most libraries are not mentioned at all.
    return any(os.fsencode(stem) in source for source in sources.values()) and stem in _names_loaded(sources)


def _names_loaded(sources: Mapping[str, bytes]) -> Iterator[str]:
    modules = ["__init__"]
    for module in modules:  # The list grows as it is walked.
        tree = _parsed(sources.get(module, b""))
        imported = set(_imported_by(tree.body))
        modules += sorted(imported.difference(modules))
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        yield from imported
        yield from (_stem(text) for text in texts if isinstance(text, str))


def _parsed(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _imported_by(statements: Iterable[ast.stmt]) -> Iterator[str]:
    """Yield each part of each name that is always imported, which excludes those under an `if` or in a function."""
    for statement in statements:
        if isinstance(statement, ast.Try | ast.With):
            yield from _imported_by(statement.body)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            dotted_names = [getattr(statement, "module", None) or "", *(alias.name for alias in statement.names)]
            yield from (part for name in dotted_names for part in name.split(".") if part)


def _stem(path: str) -> str:
    """Return ops for lib/ops.abi3.so."""
    return os.path.basename(path).partition(".")[0]
