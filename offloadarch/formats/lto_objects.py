"""Host objects from -flto. Their device code is a constant in the bitcode: whole bytes, but at any bit offset."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from offloadarch.formats.device import offload_binary
from offloadarch.formats.hosts import bitcode
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory
from offloadarch.formats.model import BuiltFile, Bundle, Location, collect
from offloadarch.vendors.amd.device_code import bundle
from offloadarch.vendors.nvidia.device_code import fatbin

_MAX_STARTS = 4096
_READERS = {
    bundle.MAGIC: bundle.read_first,
    rb"CCOB[\1-\3]\0[\0\1]\0": bundle.read_first,
    offload_binary.MAGIC + rb"[\1\2]\0\0\0": offload_binary.read_first,
    fatbin.MAGIC + rb"\x01\0\x10\0": fatbin.read_first,
}
_ANY_START = re.compile(b"|".join(_READERS))
# These stand in the table of symbols' names, which always starts on a byte.
_DEVICE_SYMBOL = re.compile(rb"__hip_|__cuda|__omp_offloading|amdgcn-|nvptx64-|spirv64-|llvm\.embedded\.object")


def read(region: Region, location: Location) -> BuiltFile:
    """Read an LTO object. The spans of its bundles are those in a copy of the file that is shifted by a few bits."""
    data = region.read_table("its bitcode")
    if not all(module.has_strings for module in bitcode.modules(in_memory(data))):
        raise Unreadable("it is truncated or corrupt: its bitcode ends early")
    file = BuiltFile(location, region, "lto", collect(_search(data, location)))
    if not file.bundles and _DEVICE_SYMBOL.search(data):
        return file._replace(unread=("is LLVM bitcode whose targets are not read; inspect the linked file",))
    return file


def _search(data: bytes, location: Location) -> Iterator[Bundle]:
    bits = int.from_bytes(data, "little")
    for shift in range(8):
        shifted = (bits >> shift).to_bytes(len(data), "little")
        for start in islice(_ANY_START.finditer(shifted), _MAX_STARTS):
            read_first = next(reader for pattern, reader in _READERS.items() if re.match(pattern, start[0]))
            with suppress(Unreadable):  # a string that only looks like a start
                yield read_first(in_memory(shifted).rest(start.start()), location)
