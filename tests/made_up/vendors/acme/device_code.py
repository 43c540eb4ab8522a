"""Acme's bundle is a magic, a count, and for each image an 8-byte name and 8 bytes of code."""

from offloadarch.core.target_id import TargetId
from offloadarch.formats.device.readers import CodeReader
from offloadarch.formats.model import Bundle, Image


class AcmeReader(CodeReader):
    magics = (b"ACME",)
    sections = (".acme_code",)

    def read_bundle(self, region, section):
        (count,) = region.unpack(4, "<I", "a bundle's header")
        images = []
        for offset in range(8, 8 + 16 * count, 16):
            name = region.read(offset, 8, "a name").rstrip(b"\0").decode()
            images.append(Image(name, TargetId(processor=name), 8, region.part(offset + 8, 8, "code"), stored_size=8))
        return Bundle("acme", region.part(0, 8 + 16 * count, "a bundle"), tuple(images), section)


PART = AcmeReader()
