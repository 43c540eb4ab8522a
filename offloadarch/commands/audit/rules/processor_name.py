"""The rule processor-name: device code reads its processor's name, which a generic target changes.

Under gfx10-3-generic, `__amdgcn_processor__` is "gfx10_3_generic" while the host still sees "gfx1030". Code that
picks its tuning by name on both sides then launches kernels with the wrong block size.
"""

import re
from collections.abc import Iterator

from offloadarch.commands.audit.findings import Finding
from offloadarch.sources.source_file import CodeFile

RULE = "processor-name"
_MACRO = re.compile(r"__amdgcn_(?:processor|target_id)__\b")
_ONLY_TESTED = re.compile(r"(?:\bdefined[\s(]*|#\s*(?:ifn?def|elifn?def|define|undef)\s+|\w)\Z")


def find(source: CodeFile) -> Iterator[Finding]:
    """Yield one finding for a file that reads the name, with the file's later reads as its uses."""
    reads = [found for found in _MACRO.finditer(source.code) if _is_read(source, found.start())]
    if not reads:
        return
    message = (
        f"this reads {reads[0][0]}, which under a generic target is the generic's name and not the chip's. "
        "If host code chooses by the chip's name, the two sides then disagree."
    )
    first, *others = {place.line: place for place in (source.place(read.start()) for read in reads)}.values()
    yield Finding(*first, RULE, "warning", message, uses=tuple(others))


def _is_read(source: CodeFile, offset: int) -> bool:
    is_only_tested = _ONLY_TESTED.search(source.code, max(0, offset - 80), offset)
    return not is_only_tested and not source.silences(offset, offset, RULE)
