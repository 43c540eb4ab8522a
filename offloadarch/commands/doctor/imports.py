"""Tells from a Python package's sources whether importing it loads one of its compiled modules. Nothing is run."""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from offloadarch.formats.filesystem import FileSystem, folders_above, read_or_empty
from offloadarch.judge.library import Library


def is_imported(library: Library) -> bool:
    if library.listing is None or library.is_loose:
        return False
    files = library.listing.files
    real_path = files.real_path(library.path)
    packages = [folder for folder in folders_above(real_path) if files.is_file(os.path.join(folder, "__init__.py"))]
    return bool(packages) and _stem(real_path) in _names_loaded_by(files, packages[-1])


@lru_cache(maxsize=64)
def _names_loaded_by(files: FileSystem, package: str) -> frozenset[str]:
    """Return the names that a package's __init__.py imports or spells as a file's name.

    The modules beside it that it imports are followed.
    """
    names: set[str] = set()
    modules = ["__init__"]
    for module in modules:  # The list grows as it is walked.
        tree = _parsed(read_or_empty(files, os.path.join(package, f"{module}.py")))
        imported = set(_imported_by(tree.body))
        modules += sorted(imported.difference(modules))
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        names.update(imported, (_stem(text) for text in texts if isinstance(text, str)))
    return frozenset(names)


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
