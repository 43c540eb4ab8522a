"""Host objects from -flto. Their device code is a constant in the bitcode: whole bytes, but at any bit offset."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from offloadarch.formats.device import offload_binary
from offloadarch.formats.hosts import bitcode
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import in_memory
from offloadarch.formats.model import BuiltFile, Bundle, collect

_MAX_STARTS = 4096
# These stand in the table of symbols' names, which always starts on a byte.
_DEVICE_SYMBOL = re.compile(rb"__hip_|__cuda|__omp_offloading|amdgcn-|nvptx64-|spirv64-|llvm\.embedded\.object")


def read(file: BuiltFile) -> BuiltFile:
    """Read an LTO object. The spans of its bundles are those in a copy of the file that is shifted by a few bits."""
    data = file.region.read_table("its bitcode")
    if not all(module.has_strings for module in bitcode.modules(in_memory(data))):
        raise Unreadable("it is truncated or corrupt: its bitcode ends early")
    file = file._replace(kind="lto", bundles=collect(_search(data)))
    if not file.bundles and _DEVICE_SYMBOL.search(data):
        return file._replace(unread=("is LLVM bitcode whose targets are not read; inspect the linked file",))
    return file


def _search(data: bytes) -> Iterator[Bundle]:
    readers = offload_binary.all_readers()
    vendor_by_magic = {magic: vendor for vendor, reader in readers.items() for magic in reader.magics}
    any_magic = re.compile(b"|".join(map(re.escape, vendor_by_magic)))
    bits = int.from_bytes(data, "little")
    for shift in range(8):
        shifted = (bits >> shift).to_bytes(len(data), "little")
        for start in islice(any_magic.finditer(shifted), _MAX_STARTS):
            vendor = vendor_by_magic[start[0]]
            with suppress(Unreadable):  # a string that only looks like a start
                yield readers[vendor].read_bundle(in_memory(shifted).rest(start.start()), "")._replace(vendor=vendor)
