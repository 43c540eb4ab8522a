"""What a program or a library says about how it is loaded: its CPU, its name, and the libraries that it needs."""

import struct
from collections import defaultdict

from offloadarch.formats.hosts import pe
from offloadarch.formats.hosts.elf import ELFCLASS64, ET_DYN, ET_EXEC, PT_DYNAMIC, PT_INTERP, PT_LOAD, Elf, Segment
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import Linking

_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 14, 15, 29
_DT_FLAGS_1, _DF_1_NODEFLIB = 0x6FFFFFFB, 0x800
_MAX_DYNAMIC_BYTES = 1 << 20
_MAX_NAMES = 4096
_MAX_TEXT_BYTES = 64 << 10

# By the machine's number and the ELF class, which is 2 for 64 bits.
_ELF_CPUS = {(62, 2): "x86_64", (183, 2): "aarch64", (21, 2): "ppc64le", (243, 2): "riscv64", (3, 1): "i686"}
_PE_CPUS = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686"}
_PE_IS_A_DLL = 0x2000


def of_pe(region: Region) -> Linking:
    (signature,) = region.unpack(60, "<I", "the DOS header")
    machine, characteristics = region.unpack(signature, "<4xH16xH", "the COFF header")
    cpu = _PE_CPUS.get(machine, f"PE machine {machine:#x}")
    return Linking("windows", cpu, not characteristics & _PE_IS_A_DLL, tuple(map(_text, pe.imports(region))))


def of_elf(elf: Elf) -> Linking | None:
    """Return None unless this is a program or a shared library. The segments are read, as the loader does."""
    if elf.kind not in (ET_EXEC, ET_DYN):
        return None
    region, segments = elf.region, elf.segments()
    interpreter = next((_text_at(region, each.offset) for each in segments if each.kind == PT_INTERP), None)
    tags = _dynamic_tags(elf, segments)
    texts = _texts_of_tags(region, segments, tags)
    return Linking(
        system="linux",
        cpu=_ELF_CPUS.get((elf.machine, elf.elf_class), f"{32 * elf.elf_class}-bit ELF machine {elf.machine}"),
        is_program=elf.kind == ET_EXEC or interpreter is not None,
        needed=tuple(texts[_DT_NEEDED]),
        soname=next(iter(texts[_DT_SONAME]), None),
        rpath=next(iter(texts[_DT_RPATH]), None),
        runpath=next(iter(texts[_DT_RUNPATH]), None),
        uses_default_folders=not any(flags & _DF_1_NODEFLIB for flags in tags[_DT_FLAGS_1]),
        interpreter=interpreter,
    )


def _dynamic_tags(elf: Elf, segments: list[Segment]) -> dict[int, list[int]]:
    tags: dict[int, list[int]] = defaultdict(list)
    dynamic = next((segment for segment in segments if segment.kind == PT_DYNAMIC), None)
    if dynamic is None or not dynamic.stored_size:
        return tags
    size = min(dynamic.stored_size, _MAX_DYNAMIC_BYTES)
    layout = elf.order + ("QQ" if elf.elf_class == ELFCLASS64 else "II")
    data = elf.region.read(dynamic.offset, size - size % struct.calcsize(layout), "the dynamic section")
    for tag, value in struct.iter_unpack(layout, data):
        if tag == _DT_NULL:
            break
        tags[tag].append(value)
    return tags


def _texts_of_tags(region: Region, segments: list[Segment], tags: dict[int, list[int]]) -> dict[int, list[str]]:
    wanted = (_DT_NEEDED, _DT_SONAME, _DT_RPATH, _DT_RUNPATH)
    # In the order of the file, because going back in a compressed stream is slow.
    offsets = sorted({offset for tag in wanted for offset in tags[tag]})
    if len(offsets) > _MAX_NAMES:
        raise Unreadable(f"it needs more than the limit of {_MAX_NAMES:,} libraries")
    table = _offset_of_strings(segments, tags) if offsets else 0
    texts = {offset: _text_at(region, table + offset) for offset in offsets}
    return {tag: [texts[offset] for offset in tags[tag]] for tag in wanted}


def _offset_of_strings(segments: list[Segment], tags: dict[int, list[int]]) -> int:
    for address in tags[_DT_STRTAB]:
        for segment in segments:
            if segment.kind == PT_LOAD and segment.address <= address < segment.address + segment.stored_size:
                return segment.offset + address - segment.address
    raise Unreadable("it is corrupt: its dynamic section has no table of names")


def _text_at(region: Region, offset: int) -> str:
    data = region.read_at(offset, 256)
    if b"\0" not in data:
        data = region.read_at(offset, _MAX_TEXT_BYTES)
    return _text(data.partition(b"\0")[0])


def _text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
