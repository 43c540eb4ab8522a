"""Any image can be opened, wherever it is. The vendors' own tools say what it should hold."""

import struct
import zipfile

import msgpack
import pytest

from helpers import cuobjdump, run, tool
from offloadarch.formats import walk
from offloadarch.formats.io import decompression
from offloadarch.formats.model import Location
from offloadarch.vendors.nvidia.device_code import loose_fatbins


def images_in(path):
    files = list(walk.read_path(str(path)))
    return [image for file in files for bundle in file.bundles for image in bundle.images if image.target]


def test_locations():
    location = Location("dist/a.whl").inside("lib/libx.a").inside("k.o")
    assert (str(location), location.name, location.is_on_disk) == ("dist/a.whl/lib/libx.a/k.o", "k.o", False)
    assert (Location("lib/a.so").name, Location("lib/a.so").is_on_disk) == ("a.so", True)


@pytest.mark.parametrize("name", ["bundle.hipfb", "compressed_bundle.hipfb"])
def test_a_bundles_images_are_what_the_bundler_extracts(built, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(built / name, name)
    images = images_in(built / name) + images_in(tmp_path / "a.whl")
    assert len(images) == 4
    for image in images:
        arguments = [f"--input={built / name}", f"--targets={image.name}", f"--output={tmp_path}/code"]
        run(tool("clang-offload-bundler-22"), "--unbundle", "--type=o", *arguments)
        assert image.open().peek(0, image.size) == (tmp_path / "code").read_bytes()


def test_a_span_counts_from_the_start_of_the_member(built):
    files = {str(file.location): file for file in walk.read_path(str(built / "demo.whl"))}
    (bundle,) = files[f"{built}/demo.whl/demo/gnu.a/plain.o"].bundles
    data = (built / "plain.o").read_bytes()
    assert bundle.span.offset == data.index(b"__CLANG_OFFLOAD_BUNDLE__")
    assert [data[image.span.offset : image.span.end] for image in bundle.images] == [i.read() for i in bundle.images]


@pytest.mark.parametrize(("mode", "compression"), [("none", ""), ("speed", "lz4"), ("size", "zstd")])
def test_a_fatbins_cubins_are_what_cuobjdump_extracts(nvidia, tmp_path, mode, compression):
    flags = ["-fatbin", "-arch=sm_80", f"--compress-mode={mode}", *(["-Xfatbin=-compress-all"] if compression else [])]
    run(tool("nvcc"), *flags, nvidia / "k.cu", "-o", "k.fatbin", cwd=tmp_path)
    run(cuobjdump(), "--extract-elf", "all", "k.fatbin", cwd=tmp_path)
    images = {image.name: image for image in images_in(tmp_path / "k.fatbin")}
    assert images["cubin"].compression == compression
    assert images["cubin"].read() == next(tmp_path.glob("*.cubin")).read_bytes()
    assert b".target sm_80" in images["ptx"].read()
    assert 16 + sum(image.stored_size for image in images.values()) == (tmp_path / "k.fatbin").stat().st_size


def test_a_kpack_archives_images(tmp_path):
    frames = [decompression.zstd().compress(code) for code in (b"first", b"second")]
    blob = struct.pack("<I", 2) + b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)
    entries = {"gfx1100": {"ordinal": 1, "original_size": 6}, "gfx1101": {"ordinal": 0, "original_size": 5}}
    table = {"compression_scheme": "zstd-per-kernel", "zstd_offset": 64, "toc": {"lib/a.so#0": entries}}
    (tmp_path / "a.kpack").write_bytes(
        struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(blob)) + blob + msgpack.packb(table)
    )
    assert [image.read() for image in images_in(tmp_path / "a.kpack")] == [b"second", b"first"]


@pytest.mark.parametrize(
    ("abi", "flags", "target"),
    [(7, 0x5A055A, "sm_90"), (7, 0x5A0D5A, "sm_90a"), (8, 0x6006402, "sm_100"), (8, 0x600640A, "sm_100a")],
)
def test_the_flags_of_a_cubin(tmp_path, abi, flags, target):
    header = struct.pack("<4s5B7xHHI24xIH10x", b"\x7fELF", 2, 1, 1, 0x33, abi, 2, 190, 1, flags, 64)
    (tmp_path / "k.cubin").write_bytes(header)
    assert [str(image.target) for image in images_in(tmp_path / "k.cubin")] == [target]


def test_fatbins_among_ordinary_data(nvidia, tmp_path):
    fatbin = f'.incbin "{nvidia}/k.fatbin"\n'
    false_start = ".byte 0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0\n.quad -1\n"
    source = f".section .rodata\n.zero {(1 << 20) - 3}\n{fatbin}{false_start}{fatbin}"
    run(tool("clang-22"), "-x", "assembler", "-c", "-", "-o", tmp_path / "data.o", input=source)
    (file,) = walk.read_path(str(tmp_path / "data.o"))
    assert not file.bundles
    assert [(found.section, len(found.images)) for found in loose_fatbins.search(file, False)] == [(".rodata", 5)] * 2


def test_repeats_among_ordinary_data_can_be_skipped(tmp_path):
    def fatbin(*processors):
        entries = [
            struct.pack("<H2xIQI4xHHI8xQ8xQ", 2, 64, 8, 0, 7, 1, each, 0, 0) + b"the code" for each in processors
        ]
        return struct.pack("<4sHHQ", b"\x50\xed\x55\xba", 1, 16, 72 * len(entries)) + b"".join(entries)

    (tmp_path / "data").write_bytes(fatbin(80) + fatbin(80) + fatbin(90) + fatbin(80, 100) + fatbin(90))
    source = f'.section .rodata\n.incbin "{tmp_path}/data"\n'
    run(tool("clang-22"), "-x", "assembler", "-c", "-", "-o", tmp_path / "data.o", input=source)
    (file,) = walk.read_path(str(tmp_path / "data.o"))
    found = loose_fatbins.search(file, skips_repeats=True)
    assert [[str(image.target) for image in each.images] for each in found] == [
        ["sm_80"],
        ["sm_90"],
        ["sm_80", "sm_100"],
    ]
    assert len(list(loose_fatbins.search(file, skips_repeats=False))) == 5
