"""The wrappers through which host code hands its bundles to the runtime.

Each translation unit has one: a magic number, a version, a pointer to its bundle, and one more pointer. Units that
were device-linked together all point to the same bundle.
"""

from typing import NamedTuple

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

_WRAPPER_BYTES = 24
_WORD_BYTES = 8
_VERSION_OF_DEVICE_LINK = 2


class WrapperTable(NamedTuple):
    """Where a host file keeps one vendor's wrappers."""

    section: str
    magic: bytes
    # The section that they point into.
    code_section: str

    def pointer_offsets(self, section: Region) -> list[int]:
        """Return where each wrapper's pointer is in the section. Raises Unreadable if the section is zeroed."""
        data = section.read_table("a section of wrappers")
        offsets = []
        offset = 0
        while offset + _WRAPPER_BYTES <= len(data):
            if data.startswith(self.magic, offset):
                offsets.append(offset + _WORD_BYTES)
                offset += _WRAPPER_BYTES
            else:
                offset += _WORD_BYTES  # padding, as a sanitizer or an incremental link adds
        if data and not any(data):
            raise Unreadable("it is truncated or corrupt: the table of its device code is zeros")
        return offsets


def is_from_device_link(section: Region, pointer_offset: int) -> bool:
    """Return whether the wrapper with this pointer was made by the device link, and not by compiling a source."""
    return section.unpack(pointer_offset - 4, "<I", "a wrapper") == (_VERSION_OF_DEVICE_LINK,)
