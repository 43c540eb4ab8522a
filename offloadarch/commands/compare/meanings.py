"""Finds the kernels in which a source tells two targets apart, from what the compiler first makes of it for each.

That is unoptimised LLVM IR, in which only the source can differ, or else PTX. PTX has been optimised, so there a
difference may also be the compiler's doing.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from offloadarch.commands.compare.instructions import reader_for
from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.kernels import OUTSIDE_KERNELS

_NAME = r'(?:"[^"]*"|[\w.$-]+)'
_IR_DEFINITION = re.compile(
    rf"([@%]{_NAME}) = |(?:define|declare) [^@]*(@{_NAME})\(|attributes (#\d+) = |(module asm .*)"
)
# A global, an attribute group, or a named type. Local values have no dot after a word of these.
_IR_REFERENCE = re.compile(rf'@{_NAME}|#\d+|%(?:"[^"]*"|(?:struct|class|union)\.[\w.$-]+)')
# What depends on the target or on the order of the file, and not on the source: the processor and its features, the
# numbers of metadata, and comments.
_IR_NOISE = re.compile(r' "target-(?:cpu|features)"="[^"]*"|(?<= )!\d+|\s+; preds = .*')
# LLVM numbers the names that would clash, as in @.str.3, and every attribute group.
_SERIAL_NUMBER = re.compile(r'\.\d+(?="?$)|(?<=#)\d+')

_PTX_ENTRY = re.compile(r"^(?:\.\w+ +)*\.entry +([\w$]+)\(.*?^\}$", re.MULTILINE | re.DOTALL)
_PTX_NOISE = re.compile(r"^\s*\.(?:target|version|loc|file)\s.*|//.*", re.MULTILINE)


class _Entity(NamedTuple):
    """A function, a variable, a type or a group of attributes."""

    digest: bytes
    references: tuple[str, ...] = ()


class IntermediateCode:
    """What one source means for one target."""

    def __init__(self, path: str, target: TargetId) -> None:
        with open(path, encoding="utf-8", errors="replace") as file:
            if file.readline().startswith("; ModuleID"):
                self._entities = {name: _ir_entity(text) for name, text in _ir_definitions(file)}
            else:
                self._entities = _ptx_entities(file.read())
        for name in self._entities.keys() & {f"@{symbol}" for symbol in reader_for(target).target_symbols}:
            self._entities[name] = _Entity(_digest(str(target)))

    def of_kernel(self, symbol: str) -> list[tuple[bytes, list[int]]]:
        """Return the fingerprint of a kernel and of all that it uses, however indirectly. It is empty if not found."""
        met = [name for name in (f"@{symbol}", f'@"{symbol}"') if name in self._entities]
        # Names are numbered as they are met, so that it counts which of two similar ones is used where.
        numbers = dict.fromkeys(met, 0)
        found = []
        for name in met:
            used = self._used_by(name)
            for reference in used:
                if reference not in numbers:
                    numbers[reference] = len(met)
                    met.append(reference)
            found.append((self._fingerprint(name), [numbers[reference] for reference in used]))
        return found

    def of_source(self) -> set[bytes]:
        """Return the fingerprints of all the functions and variables."""
        return {self._fingerprint(name) for name in self._entities if not name.startswith(("#", "%", "@llvm."))}

    def _used_by(self, name: str) -> list[str]:
        return [reference for reference in self._entities[name].references if reference in self._entities]

    def _fingerprint(self, name: str) -> bytes:
        return b"".join(self._entities[each].digest for each in (name, *self._used_by(name)))


def told_apart(own: IntermediateCode, replacement: IntermediateCode, kernels: Iterable[str]) -> set[str]:
    """Return those of the kernels whose meaning differs, and OUTSIDE_KERNELS if something that they do not use does."""
    before, after = own.of_source(), replacement.of_source()
    differences = before ^ after
    found = set()
    for kernel in set(kernels) - {OUTSIDE_KERNELS}:
        one, other = own.of_kernel(kernel), replacement.of_kernel(kernel)
        # A kernel that can't be found is judged by the whole source.
        if one != other or (not one and before != after):
            found.add(kernel)
            differences.difference_update(fingerprint for fingerprint, _ in one + other)
    return found | {OUTSIDE_KERNELS} if differences else found


def _ir_definitions(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each entity."""
    for line in lines:
        start = _IR_DEFINITION.match(line)
        if not start:
            continue
        body = [line]
        if line.startswith("define "):
            for inner in lines:
                if inner.rstrip() == "}":
                    break
                body.append(inner)
        yield next(filter(None, start.groups())), "".join(body)


def _ir_entity(text: str) -> _Entity:
    text = _IR_NOISE.sub("", text)
    unnumbered = _IR_REFERENCE.sub(lambda name: _SERIAL_NUMBER.sub("", name[0]), text)
    return _Entity(_digest(unnumbered), tuple(_IR_REFERENCE.findall(text)))


def _ptx_entities(text: str) -> dict[str, _Entity]:
    """Each kernel is taken to use all that is outside kernels."""
    text = _PTX_NOISE.sub("", text)
    entities = {f"@{entry[1]}": _Entity(_digest(entry[0]), (OUTSIDE_KERNELS,)) for entry in _PTX_ENTRY.finditer(text)}
    return entities | {OUTSIDE_KERNELS: _Entity(_digest(_PTX_ENTRY.sub("", text)))}


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
