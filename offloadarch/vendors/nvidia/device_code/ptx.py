"""PTX files, which are text."""

import re

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Image
from offloadarch.vendors.nvidia.device_code import cubin
from offloadarch.vendors.nvidia.rules import release_of_ptx

# A byte order mark, spaces and comments may come before the version.
_START = rb"\A(?:\xef\xbb\xbf)?(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*\.version\s"
_VERSION = rb"\s*(?P<major>[0-9]{1,2})\.(?P<minor>[0-9]{1,2})\b"
_TARGET = rb".*?\.target\s+sm_(?P<number>[0-9]{2,3})(?P<suffix>[af]?)[\s,/]"
_HEADER = re.compile(_START + _VERSION + _TARGET, re.DOTALL)


def is_ptx(head: bytes) -> bool:
    return b".version" in head and bool(re.match(_START, head))


def image(region: Region, head: bytes) -> Image:
    header = _HEADER.match(head)
    if not header:
        raise Unreadable("it is truncated or corrupt: it is PTX, and names no target")
    target = cubin.target(int(header["number"]), header["suffix"].decode(), True)
    version = (int(header["major"]), int(header["minor"]))
    needs = release_of_ptx(version)
    image = Image(str(target), target, region.size, region, stored_size=region.size, ptx_version=version)
    return image._replace(needs=needs, toolkit=needs[0] if needs else 0)
