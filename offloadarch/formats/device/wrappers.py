"""The wrappers through which host code hands its bundles and fatbins to the runtime.

Each translation unit has one: a magic number, a version, a pointer to its bundle, and one more pointer. Units that
were device-linked together all point to the same bundle.
"""

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

# The section of the wrappers, by the section of the code that they point into.
SECTIONS = {".hip_fatbin": ".hipFatBinSegment", ".nv_fatbin": ".nvFatBinSegment"}

_MAGICS = (b"FPIH", b"\xb1CbF")
_WRAPPER_BYTES = 24
_WORD_BYTES = 8


def pointer_offsets(section: Region) -> list[int]:
    """Return where each wrapper's pointer is in a section of wrappers. Raises Unreadable if the section is zeroed."""
    data = section.read_table("a section of wrappers")
    offsets = []
    offset = 0
    while offset + _WRAPPER_BYTES <= len(data):
        if data.startswith(_MAGICS, offset):
            offsets.append(offset + _WORD_BYTES)
            offset += _WRAPPER_BYTES
        else:
            offset += _WORD_BYTES  # padding, as a sanitizer or an incremental link adds
    if data and not any(data):
        raise Unreadable("it is truncated or corrupt: the table of its device code is zeros")
    return offsets
