"""Writes the C headers. Each is a template beside this file, whose @MARKERS@ are filled in from the catalog."""

import os
from collections.abc import Iterable, Mapping, Sequence

from offloadarch.builds.emit import device_headers, host_header
from offloadarch.core.target_id import TargetId
from offloadarch.support import installation
from offloadarch.support.files import read_text, write_text


def write(folder: str, targets: Sequence[TargetId] | None = None, flags: Iterable[str] = ()) -> None:
    """Write arch.h, hwid.h and host.h into `folder`/offloadarch.

    If `targets` are given, host.h has them built in as its list. `flags` are those of the AMD compiler.
    """
    _write_header(folder, "arch.h", device_headers.arch_sections())
    _write_header(folder, "hwid.h", device_headers.hw_id_sections())
    _write_header(folder, "host.h", host_header.sections(targets, flags))


def write_list(folder: str, targets: Iterable[TargetId], option: str, flags: Iterable[str]) -> str:
    """Write a list into a small header of its own, and return the definition that makes host.h include it.

    The list can't be the definition's value itself, because not every compiler's -D keeps a string whole.
    """
    text = host_header.definitions(targets, option, flags)
    name = host_header.list_name(text)
    write_text(os.path.join(folder, host_header.LISTS_FOLDER, f"{name}.h"), text)
    return f"OFFLOADARCH_DETAIL_LIST={name}"


def _write_header(folder: str, name: str, sections: Mapping[str, str]) -> None:
    template = os.path.join(os.path.dirname(__file__), f"{name}.in")
    text = read_text(template).replace("\r\n", "\n")  # Git may have checked it out with Windows' line ends.
    for marker, section in {**sections, "VERSION": installation.version()}.items():
        text = text.replace(f"@{marker}@", section)
    write_text(os.path.join(folder, "offloadarch", name), text)
