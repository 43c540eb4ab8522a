"""Gives kernels their names as C++ spells them, and leaves out those that the user wants ignored."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from offloadarch.commands.compare.model import KernelVerdict
from offloadarch.support.demangling import bare_name, demangle, without_result
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted, quoted


class Namer:
    def __init__(self, ignore: Sequence[str], folders: Sequence[str]) -> None:
        """`folders` may hold a better demangler than the PATH."""
        self._folders = folders
        self._names: dict[str, str] = {}
        # For each pattern, the symbols that it has matched.
        self._ignored: dict[str, set[str]] = {pattern: set() for pattern in ignore}

    def named(self, kernels: Sequence[KernelVerdict]) -> list[KernelVerdict]:
        """Return the kernels that are not ignored, with demangled names."""
        self._names |= demangle([kernel.name for kernel in kernels if kernel.name not in self._names], self._folders)
        kept = (kernel for kernel in kernels if not (self._ignored and self._is_ignored(kernel.name)))
        return [kernel._replace(name=self._names[kernel.name]) for kernel in kept]

    def notes(self) -> Iterator[Note]:
        for pattern, symbols in self._ignored.items():
            count = counted(len(symbols), "kernel")
            yield Note("left-out", pattern, f"ignored {count} whose name matches {quoted(pattern)}.")

    def _is_ignored(self, symbol: str) -> bool:
        name = self._names[symbol]
        spellings = (symbol, name, without_result(name), bare_name(name))
        matching = [each for each in self._ignored if each in spellings or any(fnmatchcase(s, each) for s in spellings)]
        for pattern in matching:
            self._ignored[pattern].add(symbol)
        return bool(matching)
