"""What a program or a library says about how it is loaded: its CPU, its name, and the libraries that it needs."""

import struct
from collections import defaultdict
from typing import Literal, NamedTuple

from offloadarch.formats.hosts import pe
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

_ELF_MAGIC = b"\x7fELF"
_EXECUTABLE, _SHARED = 2, 3
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 14, 15, 29
_DT_FLAGS_1, _DF_1_NODEFLIB = 0x6FFFFFFB, 0x800
_MAX_DYNAMIC_BYTES = 1 << 20
_MAX_NAMES = 4096
_MAX_TEXT_BYTES = 64 << 10

# By the machine's number and the ELF class, which is 2 for 64 bits.
_ELF_CPUS = {(62, 2): "x86_64", (183, 2): "aarch64", (21, 2): "ppc64le", (243, 2): "riscv64", (3, 1): "i686"}
_ELF_GPUS = (190, 224)
_PE_CPUS = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686"}
_PE_IS_A_DLL = 0x2000


class Linking(NamedTuple):
    system: Literal["linux", "windows"]
    cpu: str
    is_program: bool = False
    needed: tuple[str, ...] = ()
    # The rest is for ELF files only.
    soname: str | None = None
    rpath: str | None = None
    runpath: str | None = None
    # False if it was linked with `-z nodefaultlib`.
    uses_default_folders: bool = True
    # The dynamic loader that a program asks for.
    interpreter: str | None = None


class _Layout(NamedTuple):
    """Formats for `struct`, with padding in place of the fields that are not used."""

    header: str
    segment: str
    tag: str


_LAYOUTS = {1: _Layout("HH8xI10xHH", "III4xI", "II"), 2: _Layout("HH12xQ14xHH", "I4xQQ8xQ", "QQ")}


class _LoadedPart(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def read(region: Region) -> Linking | None:
    """Return None unless this is a program or a shared library for a CPU."""
    if region.peek(0, len(_ELF_MAGIC)) == _ELF_MAGIC:
        return _read_elf(region)
    return _read_pe(region) if pe.is_image(region) else None


def _read_pe(region: Region) -> Linking:
    (signature,) = region.unpack(60, "<I", "the DOS header")
    machine, characteristics = region.unpack(signature, "<4xH16xH", "the COFF header")
    cpu = _PE_CPUS.get(machine, f"PE machine {machine:#x}")
    return Linking("windows", cpu, not characteristics & _PE_IS_A_DLL, tuple(map(_text, pe.imports(region))))


def _read_elf(region: Region) -> Linking | None:
    """Read the segments, as the loader does. A file that runs need not have sections."""
    elf_class, byte_order = region.unpack(len(_ELF_MAGIC), "BB", "the ELF header")
    if elf_class not in _LAYOUTS:
        raise Unreadable("it is corrupt: its ELF header has no valid class")
    order = ">" if byte_order == 2 else "<"
    layout = _Layout(*(order + part for part in _LAYOUTS[elf_class]))
    kind, machine, table, stride, count = region.unpack(16, layout.header, "the ELF header")
    if kind not in (_EXECUTABLE, _SHARED) or machine in _ELF_GPUS:
        return None
    segments = [_LoadedPart(*region.unpack(table + n * stride, layout.segment, "a segment")) for n in range(count)]
    interpreter = next((_text_at(region, each.offset) for each in segments if each.kind == _PT_INTERP), None)
    tags = _dynamic_tags(region, segments, layout)
    texts = _texts_of_tags(region, segments, tags)
    return Linking(
        system="linux",
        cpu=_ELF_CPUS.get((machine, elf_class), f"{32 * elf_class}-bit ELF machine {machine}"),
        is_program=kind == _EXECUTABLE or interpreter is not None,
        needed=tuple(texts[_DT_NEEDED]),
        soname=next(iter(texts[_DT_SONAME]), None),
        rpath=next(iter(texts[_DT_RPATH]), None),
        runpath=next(iter(texts[_DT_RUNPATH]), None),
        uses_default_folders=not any(flags & _DF_1_NODEFLIB for flags in tags[_DT_FLAGS_1]),
        interpreter=interpreter,
    )


def _dynamic_tags(region: Region, segments: list[_LoadedPart], layout: _Layout) -> dict[int, list[int]]:
    tags: dict[int, list[int]] = defaultdict(list)
    dynamic = next((segment for segment in segments if segment.kind == _PT_DYNAMIC), None)
    if dynamic is None or not dynamic.size:
        return tags
    size = min(dynamic.size, _MAX_DYNAMIC_BYTES)
    data = region.read(dynamic.offset, size - size % struct.calcsize(layout.tag), "the dynamic section")
    for tag, value in struct.iter_unpack(layout.tag, data):
        if tag == _DT_NULL:
            break
        tags[tag].append(value)
    return tags


def _texts_of_tags(region: Region, segments: list[_LoadedPart], tags: dict[int, list[int]]) -> dict[int, list[str]]:
    wanted = (_DT_NEEDED, _DT_SONAME, _DT_RPATH, _DT_RUNPATH)
    # In the order of the file, because going back in a compressed stream is slow.
    offsets = sorted({offset for tag in wanted for offset in tags[tag]})
    if len(offsets) > _MAX_NAMES:
        raise Unreadable(f"it needs more than the limit of {_MAX_NAMES:,} libraries")
    table = _offset_of_strings(segments, tags) if offsets else 0
    texts = {offset: _text_at(region, table + offset) for offset in offsets}
    return {tag: [texts[offset] for offset in tags[tag]] for tag in wanted}


def _offset_of_strings(segments: list[_LoadedPart], tags: dict[int, list[int]]) -> int:
    for address in tags[_DT_STRTAB]:
        for segment in segments:
            if segment.kind == _PT_LOAD and segment.address <= address < segment.address + segment.size:
                return segment.offset + address - segment.address
    raise Unreadable("it is corrupt: its dynamic section has no table of names")


def _text_at(region: Region, offset: int) -> str:
    data = region.read_at(offset, 256)
    if b"\0" not in data:
        data = region.read_at(offset, _MAX_TEXT_BYTES)
    return _text(data.partition(b"\0")[0])


def _text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
