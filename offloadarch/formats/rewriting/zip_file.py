"""A zip file with some of its members replaced or left out."""

import zipfile
from collections.abc import Mapping
from itertools import chain
from typing import IO

from offloadarch.formats.containers import zip_file
from offloadarch.formats.io.region import Region


def write(original: Region, changes: Mapping[str, Region | None], output: IO[bytes]) -> None:
    """Write the zip file anew. `changes` has the new content of members by name, or None for those to leave out.

    Members keep their order, time, mode and method of compression, so the same input gives the same bytes.
    """
    with zipfile.ZipFile(output, "w") as archive:
        for member in zip_file.members(original):
            info = zipfile.ZipInfo(member.name, member.info.date_time)
            for field in ("compress_type", "create_system", "external_attr", "CRC", "compress_size", "file_size"):
                setattr(info, field, getattr(member.info, field))
            if member.name not in changes:
                # zipfile has no call that copies a member without compressing it anew, which is slow.
                info.header_offset = output.tell()
                output.writelines(chain([info.FileHeader()], member.packed.chunks()))
                archive.filelist.append(info)
                archive.start_dir = output.tell()
            elif content := changes[member.name]:
                with archive.open(info, "w") as file:
                    file.writelines(content.chunks())
