"""Finds the kernels in which a source tells two targets apart, from what the compiler first makes of it for each.

For clang that is unoptimised LLVM IR, in which only the source can differ. nvcc shows nothing earlier than PTX, which
has been optimised, so there a difference may also be the compiler's doing.
"""

import hashlib
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from offloadarch.formats.device.kernels import OUTSIDE_KERNELS

_NAME = r'(?:"[^"]*"|[\w.$-]+)'
_IR_DEFINITION = re.compile(rf"({'[@%]' + _NAME}) = |(?:define|declare) [^@]*(@{_NAME})\(|attributes (#\d+) = ")
# A global, an attribute group, or a named type. Local values have no dot after a word of these.
_IR_REFERENCE = re.compile(rf'@{_NAME}|#\d+|%(?:"[^"]*"|(?:struct|class|union)\.[\w.$-]+)')
# What depends on the target or on the order of the file, and not on the source: the processor and its features, the
# numbers of metadata, and comments.
_IR_NOISE = re.compile(r' "target-(?:cpu|features)"="[^"]*"|(?<= )!\d+|\s+; preds = .*')
# clang numbers the names that would clash, as in @.str.3, and every attribute group.
_SERIAL_NUMBER = re.compile(r'\.\d+(?="?$)|(?<=#)\d+')

_PTX_ENTRY = re.compile(r"^(?:\.\w+ +)*\.entry +([\w$]+)\(.*?^\}$", re.MULTILINE | re.DOTALL)
_PTX_NOISE = re.compile(r"^\s*\.(?:target|version|loc|file)\s.*|//.*", re.MULTILINE)

# For each kernel, and for the source as a whole under OUTSIDE_KERNELS: a digest of all that it is made from.
Meanings = dict[str, bytes]


class _Definition(NamedTuple):
    digest: bytes
    references: tuple[str, ...]
    is_kernel: bool


def told_apart(own: Meanings, replacement: Meanings, kernels: Iterable[str]) -> set[str]:
    """Return those of the kernels whose meaning differs. One that can't be found is judged by the whole source."""
    found = set()
    for kernel in kernels:
        key = kernel if kernel in own and kernel in replacement else OUTSIDE_KERNELS
        if own[key] != replacement[key]:
            found.add(kernel)
    return found


def of_ir(lines: Iterable[str]) -> Meanings:
    definitions = {name: _definition(text) for name, text in _ir_definitions(lines)}
    meanings = {}
    for name, definition in definitions.items():
        if definition.is_kernel:
            meanings[name[1:].strip('"')] = _digest_with_references(name, definitions)
    whole = sorted(definition.digest for name, definition in definitions.items() if not name.startswith("#"))
    meanings[OUTSIDE_KERNELS] = _digest(b"".join(whole))
    return meanings


def of_ptx(text: str) -> Meanings:
    text = _PTX_NOISE.sub("", text)
    shared = _digest(_PTX_ENTRY.sub("", text).encode())
    meanings = {entry[1]: _digest(shared + entry[0].encode()) for entry in _PTX_ENTRY.finditer(text)}
    meanings[OUTSIDE_KERNELS] = _digest(text.encode())
    return meanings


def _ir_definitions(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each function, variable, type and attribute group."""
    remaining = iter(lines)
    for line in remaining:
        start = _IR_DEFINITION.match(line)
        if not start:
            continue
        body = [line]
        if line.startswith("define "):
            for inner in remaining:
                if inner.rstrip() == "}":
                    break
                body.append(inner)
        yield start[1] or start[2] or start[3], "".join(body)


def _definition(text: str) -> _Definition:
    text = _IR_NOISE.sub("", text)
    references = tuple(_IR_REFERENCE.findall(text))
    unnumbered = _IR_REFERENCE.sub(lambda name: _SERIAL_NUMBER.sub("", name[0]), text)
    header = text.partition("@")[0]
    is_kernel = header.startswith("define ") and ("amdgpu_kernel" in header or "ptx_kernel" in header)
    return _Definition(_digest(unnumbered.encode()), references, is_kernel)


def _digest_with_references(name: str, definitions: dict[str, _Definition]) -> bytes:
    """Return a digest of a definition and of all that it refers to, however indirectly."""
    digest = hashlib.sha256()
    # Names are numbered as they are met, so that it counts which of two similar ones is used where.
    numbers = {name: 0}
    waiting = deque([name])
    while waiting:
        definition = definitions[waiting.popleft()]
        used = [reference for reference in definition.references if reference in definitions]
        for reference in used:
            if reference not in numbers:
                numbers[reference] = len(numbers)
                waiting.append(reference)
        digest.update(definition.digest + ascii([numbers[reference] for reference in used]).encode())
    return digest.digest()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
