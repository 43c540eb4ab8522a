"""A zip file with some of its members replaced or left out."""

import zipfile
from collections.abc import Mapping
from typing import IO

from offloadarch.formats.containers import zip_file
from offloadarch.formats.io.region import Region


def write(original: Region, changes: Mapping[str, Region | None], output: IO[bytes]) -> None:
    """Write the zip file anew. `changes` has the new content of members by name, or None for those to leave out.

    Members keep their order, time, mode and method of compression, so the same input gives the same bytes.
    """
    with zipfile.ZipFile(output, "w") as archive:
        for member in zip_file.members(original):
            content = changes[member.name] if member.name in changes else member.open()
            if content is None:
                continue
            info = zipfile.ZipInfo(member.name, member.info.date_time)
            info.compress_type = member.info.compress_type
            info.create_system = member.info.create_system
            info.external_attr = member.info.external_attr
            info.file_size = content.size
            with archive.open(info, "w") as file:
                for chunk in content.chunks():
                    file.write(chunk)
            member.finish_listing()
