"""What a file's name promises. A file of no known format is passed over, unless its name says that it had one."""

import operator
import re

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

_LINKER_INPUT = re.compile(r"\.(?:o|a|so(?:\.[0-9]+)*)\Z")
_DEVICE_CODE = tuple(
    suffix + compression
    for suffix in (".hsaco", ".hipfb", ".cubin", ".fatbin", ".ptx", ".kpack")
    for compression in ("", ".gz", ".bz2", ".xz", ".zst")
)
_BINARIES = (".dll", ".pyd", ".exe", ".whl", ".deb")
# Text formats have these suffixes too, such as Wavefront's .obj.
_BINARIES_OR_TEXT = (".obj", ".lib", ".co")
_TAR_PACKAGES = (".conda", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_ALL_SUFFIXES = (".o", ".a", ".so", *_DEVICE_CODE, *_BINARIES, *_BINARIES_OR_TEXT, *_TAR_PACKAGES)
_COMPRESSED_BUILT_FILE = re.compile(r"\.(?:tar(?:\.\w+)?|tgz|conda|(?:so|co|a)\.\w+)\Z")

# Mach-O, WebAssembly, import libraries and other machines' Windows objects, which hold no GPU code.
_HARMLESS = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"\0\0\xff\xff", b"\x4c\x01", b"\xc4\x01")
_ELF_START = b"\x7fELF\2\1\1"
# A linker script, what a link becomes in a zip file or on Windows, and a manual page such as ld.so.8.
_TEXT_NAMED_AS_LIBRARY = re.compile(
    rb"\b(?:INPUT|GROUP|OUTPUT_FORMAT)\s*\(|\bSECTIONS\s*\{|\A[\w./+-]*\.(?:so|a)[\w.]*\s*\Z|^\.(?:TH|Dd|so) ", re.M
)
# A web page and a Git LFS pointer.
_FAILED_DOWNLOADS = (b"<", b"version https://git-lfs.")
_TEXT_BYTES_READ = 64 << 10
_BYTES_QUOTED = 40
_TAR_BLOCK_BYTES = 512


def promises_compressed_code(name: str) -> bool:
    return bool(_COMPRESSED_BUILT_FILE.search(name)) or name.endswith(_DEVICE_CODE)


def promises_a_format(name: str) -> bool:
    """Return False if `check_unknown_file` asks nothing of a file of this name."""
    return name.endswith(_ALL_SUFFIXES) or ".so." in name


def is_nearly_elf(head: bytes) -> bool:
    """Return whether at least five of a file's first seven bytes are those of an ELF file."""
    return sum(map(operator.eq, head, _ELF_START)) >= 5


def check_unknown_content(name: str, head: bytes) -> None:
    """Raise Unreadable if content of no known format is named as device code or as a tar file, compressed or not."""
    is_empty_tar = head.startswith(bytes(_TAR_BLOCK_BYTES))
    if name.endswith(_DEVICE_CODE) or (name.endswith(_TAR_PACKAGES) and not is_empty_tar):
        raise _not_as_named(head)


def check_unknown_file(name: str, region: Region, head: bytes, is_object: bool) -> None:
    """Raise Unreadable if a file of no known format should have had one, by its name or what is left of its start."""
    if is_nearly_elf(head):
        raise _not_as_named(head)
    if name.startswith(".wh.") and not head:
        return  # In a layer of an image, it marks the file of that name as deleted.
    check_unknown_content(name, head)
    if name.endswith(".tar") and region.size > 20 * _TAR_BLOCK_BYTES:
        raise Unreadable("it is truncated or corrupt: it starts with zeros")
    if name.endswith(_BINARIES_OR_TEXT):
        is_sound = _is_text(head) and not head.lstrip().startswith(_FAILED_DOWNLOADS)
    elif is_object or _LINKER_INPUT.search(name):
        is_sound = _is_text(head) and bool(_TEXT_NAMED_AS_LIBRARY.search(region.peek(0, _TEXT_BYTES_READ)))
    else:
        is_sound = not name.endswith(_BINARIES)
    if not is_sound and not head.startswith(_HARMLESS):
        raise _not_as_named(head)


def _is_text(head: bytes) -> bool:
    return bool(head) and b"\0" not in head


def _not_as_named(head: bytes) -> Unreadable:
    if not head:
        return Unreadable("it is truncated: it is empty")
    return Unreadable(f"it is corrupt, or is not what its name says: it starts with {str(head[:_BYTES_QUOTED])[1:]}")
