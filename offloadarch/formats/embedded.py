"""The device code that a host file, be it ELF or Windows, keeps in its sections."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from offloadarch.formats.device import entry_ids, offload_binary, wrappers
from offloadarch.formats.hosts import bitcode, pe, pointers
from offloadarch.formats.hosts.elf import ET_REL, Elf, Section
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Image, Location, collect
from offloadarch.vendors.amd.device_code import bundle, kpack
from offloadarch.vendors.nvidia.device_code import fatbin

HIP_SECTION = ".hip_fatbin"
CUDA_SECTION = ".nv_fatbin"
# What `nvcc -dc` makes, for the device link to read.
UNLINKED_CUDA_SECTION = "__nv_relfatbin"

_KPACK_SECTION = ".rocm_kpack_ref"
_READERS = {
    HIP_SECTION: bundle.read_all,
    CUDA_SECTION: fatbin.read_all,
    UNLINKED_CUDA_SECTION: fatbin.read_all,
    ".llvm.offloading": offload_binary.read_all,
    ".llvm.offloading.relocatable": offload_binary.read_all,
}
# With -fgpu-rdc, clang's old driver writes no table. It names a section after each entry, with this in front.
_ENTRY_PREFIX = bundle.MAGIC.decode()

_FIXED_NAMES = (*_READERS, _KPACK_SECTION, *wrappers.SECTIONS.values())
_NAME = re.compile(rf"({'|'.join(map(re.escape, _FIXED_NAMES))}|{_ENTRY_PREFIX}[^\0]{{1,1024}})\0".encode())
# A linked Windows file has 8 characters for a name.
_SHORT_NAMES = {name[:8].encode(): name.encode() for name in reversed(_FIXED_NAMES)}
_SHORT_NAMES[b".kpackrf"] = _KPACK_SECTION.encode()


class _Part(NamedTuple):
    """A section that has to do with device code."""

    name: str
    body: Region
    # Given where pointers are in the section, returns the offset in the file that each leads to.
    follow_pointers: Callable[[list[int]], dict[int, int]] | None


def read_elf(elf: Elf, location: Location) -> BuiltFile:
    file = BuiltFile(location, elf.region, "elf", is_linked=elf.kind != ET_REL)
    if not elf.sections:
        return file._replace(unread=("has no section headers, without which device code is not found",))
    named = sorted(elf.named(_NAME), key=lambda pair: pair[1].offset)
    return _read_parts(file, [_elf_part(elf, name, section) for name, section in named if section.size])


def _elf_part(elf: Elf, name: bytes, section: Section) -> _Part:
    follow = partial(pointers.file_offsets_pointed_at, elf, section) if pointers.is_understood(elf) else None
    return _Part(entry_ids.decode(name), elf.body(section), follow)


def read_pe(region: Region, location: Location) -> BuiltFile:
    is_linked = pe.is_image(region)
    sections = pe.sections(region)
    parts = []
    for section in sections:
        size = min(section.size, section.size_in_memory) if is_linked else section.size
        body = region.part(section.offset, size if section.offset else 0, "a section")
        name = _SHORT_NAMES.get(section.name, section.name) if is_linked else section.name
        if _NAME.fullmatch(name + b"\0") and (size or section.size_in_memory):
            follow = partial(_follow_pe_pointers, region, sections, body) if is_linked else None
            parts.append(_Part(entry_ids.decode(name), body, follow))
    return _read_parts(BuiltFile(location, region, "pe", is_linked=is_linked), parts)


def _follow_pe_pointers(
    region: Region, sections: list[pe.Section], holder: Region, places: list[int]
) -> dict[int, int]:
    base = pe.image_base(region)
    addresses = {place: holder.unpack(place, "<Q", "a pointer")[0] - base for place in places}
    return {
        place: section.offset + address - section.address
        for place, address in addresses.items()
        for section in sections
        if section.address <= address < section.address + section.size
    }


def _read_parts(file: BuiltFile, parts: Sequence[_Part]) -> BuiltFile:
    if sum(part.body.size for part in parts) > file.region.size:
        raise Unreadable("it is truncated or corrupt: its sections are larger than the file")
    for part in parts:
        if part.name == _KPACK_SECTION:
            return file._replace(kpack_reference=kpack.read_reference(part.body))
    code = [part for part in parts if part.name not in wrappers.SECTIONS.values()]
    emptied = [part for part in code if part.name in _READERS and part.body.skip_zeros(0) == part.body.size]
    bundles = collect(each for part in code if part not in emptied for each in _bundles(part, file.location))
    if emptied:
        what = "its code was moved to kpack files, or stripped"
        return file._replace(bundles=bundles, unread=tuple(f"has an emptied {part.name}: {what}" for part in emptied))
    for part in parts:
        if part.name in wrappers.SECTIONS.values():
            _check_wrappers(part, code, bundles)
    return file._replace(bundles=bundles)


def _bundles(part: _Part, location: Location) -> Iterator[Bundle]:
    if part.name in _READERS:
        yield from _READERS[part.name](part.body, location, part.name)
        return
    name = part.name.removeprefix(_ENTRY_PREFIX)
    if entry_ids.is_for_our_vendors(name):
        for region, identity, _ in bitcode.modules(part.body):
            target = entry_ids.target_of(name)
            image = Image(
                name, target, region.size, region, stored_size=region.size, flaw="unlinked", identity=identity
            )
            yield Bundle(location, "relocatable", region, (image,), part.name)


def _check_wrappers(table: _Part, code: Sequence[_Part], bundles: Sequence[Bundle]) -> None:
    """Raise Unreadable if a wrapper points at zeros. A bundle that was overwritten with zeros looks like padding."""
    if not table.body.size:
        return
    places = wrappers.pointer_offsets(table.body)
    sections = [part for part in code if wrappers.SECTIONS.get(part.name) == table.name]
    starts = {each.span.offset for each in bundles if wrappers.SECTIONS.get(each.section) == table.name}
    # Following the pointers means reading all relocations, which is worth it only if bundles seem to be missing.
    if len(places) <= len(starts) or table.follow_pointers is None:
        return
    for offset in set(table.follow_pointers(places).values()) - starts:
        for part in sections:
            if part.body.start <= offset < part.body.span.end:
                raise Unreadable(
                    f"it is truncated or corrupt: {part.name} has no code at byte {offset}, where it should"
                )
