"""What a file's name promises. A file of no known format is passed over, unless its name says that it had one."""

import re

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

_SHARED_LIBRARY = re.compile(r"\.so(?:\.[0-9]+)*\Z")
_LINKER_INPUTS = (".o", ".a")
_BINARIES = (".dll", ".pyd", ".exe", ".hsaco", ".hipfb", ".cubin", ".fatbin", ".ptx", ".kpack", ".whl", ".deb")
# Text formats have these suffixes too, such as Wavefront's .obj.
_BINARIES_OR_TEXT = (".obj", ".lib", ".co")
_TAR_PACKAGES = (".conda", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_COMPRESSED_BUILT_FILE = re.compile(r"\.(?:tar(?:\.\w+)?|tgz|conda|(?:so|co|hsaco|cubin|a)\.\w+)\Z")

# Mach-O, WebAssembly, import libraries and other machines' Windows objects, which hold no GPU code.
_HARMLESS = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"\0\0\xff\xff", b"\x4c\x01", b"\xc4\x01")
_ELF_START = b"\x7fELF\2\1\1"
_TEXT = re.compile(rb"[\t\n\r -~\x80-\xff]+")
_LINKER_SCRIPT = re.compile(rb"\b(?:INPUT|GROUP|OUTPUT_FORMAT)\s*\(|\bSECTIONS\s*\{")
# What a link becomes in a zip file, or in a checkout on Windows.
_LINK = re.compile(rb"[\w./+-]*\.(?:so|a)[\w.]*")
# Such as ld.so.8.
_MANUAL_PAGE = re.compile(rb"^\.(?:TH|Dd|so) ", re.MULTILINE)
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype|html|\?xml)", re.IGNORECASE)
_LFS_POINTER = b"version https://git-lfs."
_TEXT_BYTES_READ = 64 << 10
_TAR_BLOCK_BYTES = 512


def promises_compressed_code(name: str) -> bool:
    return bool(_COMPRESSED_BUILT_FILE.search(name))


def check_tar_package(name: str, head: bytes) -> None:
    """Raise Unreadable if a file that is no tar file is named as one. A tar file with no member is all zeros."""
    if name.endswith(_TAR_PACKAGES) and head != bytes(_TAR_BLOCK_BYTES):
        raise Unreadable(_what_it_is(head))


def check_unknown_file(name: str, region: Region, head: bytes, is_object: bool) -> None:
    """Raise Unreadable if a file of no known format should have had one, by its name or what is left of its start."""
    matching_bytes = sum(actual == expected for actual, expected in zip(head, _ELF_START, strict=False))
    if matching_bytes >= 5:
        raise Unreadable(_what_it_is(head))
    check_tar_package(name, head)
    if name.endswith(".tar") and region.size > 20 * _TAR_BLOCK_BYTES:
        raise Unreadable("it is truncated or corrupt: it starts with zeros")
    is_for_linker = is_object or name.endswith(_LINKER_INPUTS) or bool(_SHARED_LIBRARY.search(name))
    if not (is_for_linker or name.endswith((*_BINARIES, *_BINARIES_OR_TEXT))) or head.startswith(_HARMLESS):
        return
    may_be_text = name.endswith(_BINARIES_OR_TEXT) or (is_for_linker and _may_be_named_as_library(region))
    if not (may_be_text and _is_ordinary_text(head)):
        raise Unreadable(_what_it_is(head))


def _is_ordinary_text(head: bytes) -> bool:
    """Return whether a file is text, and not what a failed download leaves."""
    return bool(_TEXT.fullmatch(head)) and not head.startswith(_LFS_POINTER) and not _WEB_PAGE.match(head)


def _may_be_named_as_library(region: Region) -> bool:
    text = region.peek(0, _TEXT_BYTES_READ)
    return bool(_LINKER_SCRIPT.search(text) or _LINK.fullmatch(text.strip()) or _MANUAL_PAGE.search(text))


def _what_it_is(head: bytes) -> str:
    if not head:
        return "it is truncated: it is empty"
    if head.startswith(_LFS_POINTER):
        return "it is not what its name says, but a Git LFS pointer; `git lfs pull` fetches the file"
    if _WEB_PAGE.match(head):
        return "it is not what its name says, but a web page"
    if _TEXT.fullmatch(head):
        return "it is corrupt, or is not what its name says: it is text"
    return "it is corrupt: it does not start as such a file does"
