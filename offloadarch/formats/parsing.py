"""Tells a file's format by its first bytes, and hands the file to that format's parser."""

from collections.abc import Callable, Iterator

from offloadarch.formats import embedded, lto_objects
from offloadarch.formats.device import offload_binary
from offloadarch.formats.hosts import bitcode, elf, pe
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Image, Location, collect
from offloadarch.vendors.amd.device_code import bundle, code_object, kpack
from offloadarch.vendors.nvidia.device_code import cubin, fatbin, ptx

HEAD_BYTES = 512

_BUNDLE_READERS: dict[bytes, Callable[[Region, Location], Iterator[Bundle]]] = {
    bundle.MAGIC: bundle.read_all,
    bundle.COMPRESSED_MAGIC: bundle.read_all,
    offload_binary.MAGIC: offload_binary.read_all,
    fatbin.MAGIC: fatbin.read_all,
}
_SPIRV_MAGIC = b"\x03\x02\x23\x07"
MAGICS = (elf.MAGIC, bitcode.MAGIC, *_BUNDLE_READERS, kpack.MAGIC, _SPIRV_MAGIC)

# Formats that may hold device code, and are not read. The key is an offset and the bytes there.
_NOT_READ = {
    (0, _SPIRV_MAGIC): "is a bare SPIR-V module, which is not read",
    (0, b"hsqs"): "is a squashfs image, which is not read; unpack it with `unsquashfs`",
    (32, b"SIF_MAGIC"): "is a SIF image, which is not read; unpack it with `apptainer build --sandbox`",
    (0, b"\xed\xab\xee\xdb"): "is an rpm package, which is not read; unpack it with `rpm2cpio` and `cpio`",
}
_APP_IMAGE_MARKS = (b"AI\x01", b"AI\x02")
# A section that was dumped to a file may end in a few zeros.
_MAX_TRAILING_ZEROS = 64


def parse(region: Region, head: bytes, location: Location) -> BuiltFile | None:
    """Read a file that starts with `head`, or return None if its format is not known. Raises Unreadable."""
    if head.startswith(elf.MAGIC):
        return _read_elf(region, head, location)
    if head.startswith(bitcode.MAGIC):
        return lto_objects.read(region, location)
    if head.startswith(kpack.MAGIC):
        return kpack.read_archive(region, location)
    for magic, read_bundles in _BUNDLE_READERS.items():
        if head.startswith(magic):
            return _bundles_alone(region, location, collect(read_bundles(region, location)))
    for (offset, magic), what in _NOT_READ.items():
        if head.startswith(magic, offset):
            return BuiltFile(location, region, unread=(what,))
    if pe.is_object(head) or (head.startswith(b"MZ") and pe.is_image(region)):
        return embedded.read_pe(region, location)
    if ptx.is_ptx(region, head):
        return _image_alone(location, ptx.image(region))
    return None


def _read_elf(region: Region, head: bytes, location: Location) -> BuiltFile:
    if head[8:11] in _APP_IMAGE_MARKS:
        what = "is an AppImage, which is not read; unpack it with its own `--appimage-extract`"
        return BuiltFile(location, region, unread=(what,))
    file = elf.Elf(region)
    if file.machine == elf.EM_AMDGPU:
        return _image_alone(location, code_object.image(file))
    if file.machine == elf.EM_CUDA:
        return _image_alone(location, cubin.image(file))
    if not file.machine:
        raise Unreadable("it is corrupt: its ELF header names no machine")
    return embedded.read_elf(file, location)


def _image_alone(location: Location, image: Image) -> BuiltFile:
    return BuiltFile(location, image.stored, "device", (Bundle(location, "single", image.stored, (image,)),))


def _bundles_alone(region: Region, location: Location, bundles: tuple[Bundle, ...]) -> BuiltFile:
    zeros = region.span.end - bundles[-1].span.end
    if zeros > _MAX_TRAILING_ZEROS:
        raise Unreadable(f"it is truncated or corrupt: it ends in {zeros:,} zeros")
    return BuiltFile(location, region, "device", bundles)
