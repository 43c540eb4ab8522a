import os
import random
import re
import shutil
import struct
import zlib
from types import SimpleNamespace

import pytest

from helpers import bundled, compile_hip, listed_by_bundler, run, system_file, tool
from offloadarch import OffloadArchError
from offloadarch.formats import walk
from offloadarch.formats.io import streams
from offloadarch.judge import reading

BOTH = {"gfx90a:xnack+", "gfx1100"}
UNITS = {
    "plain.o": 1, "compressed.o": 1, "rdc_old.o": 1, "rdc_new.o": 1, "openmp.o": 1, "bundle.hipfb": 1,
    "compressed_bundle.hipfb": 1, "library.so": 2, "program": 1, "gnu.a": 3, "bsd.a": 1, "demo.whl": 5,
}  # fmt: skip


def read(path):
    return reading.read([str(path)])[0]


def targets(path):
    return set(map(str, read(path).targets))


def by_llvm(path):
    if path.name in ("rdc_new.o", "openmp.o"):
        return set(re.findall(r"^arch +(\S+)", run(tool("llvm-objdump-22"), "--offloading", path).stdout, re.MULTILINE))
    return listed_by_bundler(path) if path.name == "rdc_old.o" or path.suffix == ".hipfb" else bundled(path)


@pytest.mark.parametrize("name", UNITS)
def test_every_container(built, name):
    before = set(built.iterdir())
    contents = read(built / name)
    assert (set(map(str, contents.targets)), len(contents.units), contents.unread) == (BOTH, UNITS[name], [])
    assert set(built.iterdir()) == before
    if not name.endswith((".a", ".whl")):
        assert by_llvm(built / name) == BOTH


@pytest.mark.parametrize("name", ["bundle.hipfb", "compressed_bundle.hipfb"])
def test_sizes_and_bare_code_objects(built, name, tmp_path):
    for (target, *_), size, *_ in read(built / name).units[0].code:
        arguments = [
            f"--input={built / name}",
            f"--targets=hipv4-amdgcn-amd-amdhsa--{target}",
            f"--output={tmp_path}/code",
        ]
        run(tool("clang-offload-bundler-22"), "--unbundle", "--type=o", *arguments)
        assert (tmp_path / "code").stat().st_size == size
        assert targets(tmp_path / "code") == {str(target)}


@pytest.mark.parametrize(
    ("version", "flags", "expected"),
    [
        (22, ["-mcpu=gfx942:sramecc-:xnack+"], "gfx942:sramecc-:xnack+"),
        (22, ["-mcpu=gfx9-4-generic:sramecc+"], "gfx9-4-generic:sramecc+"),
        (22, ["-mcpu=gfx1250"], "gfx1250"),
        (19, ["-mcpu=gfx940"], "gfx940"),
        (16, ["-mcpu=gfx906:xnack-:sramecc+", "-mcode-object-version=3"], "gfx906:sramecc+:xnack-"),
    ],
)
def test_flags_of_code_objects(tmp_path, version, flags, expected):
    run(
        tool(f"clang-{version}"),
        "--target=amdgcn-amd-amdhsa",
        "-nogpulib",
        *flags,
        "-c",
        "-x",
        "c",
        "-",
        "-o",
        tmp_path / "o",
        input="",
    )
    assert targets(tmp_path / "o") == {expected}


@pytest.mark.parametrize("name", ["lto.o", "thin_lto.o"])
def test_objects_for_link_time_optimisation(built, name):
    assert (built / name).read_bytes().startswith(b"BC")
    assert [set(map(str, unit.targets)) for unit in read(built / name).units] == [BOTH]


def test_a_library_built_elsewhere():
    path = system_file("/usr/lib/x86_64-linux-gnu/librocrand.so.1")
    assert targets(path) == bundled(path) >= {"gfx803", "gfx90a:xnack+", "gfx1030"}


def test_compressed_forms_that_no_compiler_here_writes(built, tmp_path):
    """Version 1 and zlib, laid out as LLVM documents them, and followed by a plain bundle."""
    plain = (built / "bundle.hipfb").read_bytes()
    (tmp_path / "old").write_bytes(
        struct.pack("<4sHHIQ", b"CCOB", 1, 0, len(plain), 0) + zlib.compress(plain) + bytes(7) + plain
    )
    assert len(read(tmp_path / "old").units) == 2


def test_version_2_of_offload_binaries(tmp_path):
    strings = b"triple\0arch\0amdgcn-amd-amdhsa\0gfx942\0gfx950\0"
    base = 32 + 2 * 40 + 4 * 24
    entries = b"".join(struct.pack("<HHIQQQQ", 1, 4, 0, 112 + 48 * index, 2, base, 8) for index in range(2))
    tables = b"".join(struct.pack("<6Q", base, base + 12, 17, base + 7, base + arch, 6) for arch in (30, 37))
    (tmp_path / "v2").write_bytes(
        struct.pack("<4sIQQQ", b"\x10\xff\x10\xad", 2, base + len(strings), 32, 2) + entries + tables + strings
    )
    assert targets(tmp_path / "v2") == {"gfx942", "gfx950"}


def test_what_is_recognised_but_not_read(built, tmp_path):
    objcopy = tool("llvm-objcopy-22")
    (tmp_path / "zeros").write_bytes(bytes(64))
    run(objcopy, f"--update-section=.hip_fatbin={tmp_path}/zeros", built / "plain.o", tmp_path / "emptied")
    run(objcopy, "--strip-sections", built / "library.so", tmp_path / "stripped")
    compile_hip(
        tmp_path / "lto.o", "--offload-arch=gfx942", "--cuda-device-only", "-emit-llvm", "--no-gpu-bundle-output"
    )
    for name, word in {"emptied": "kpack", "stripped": "section headers", "lto.o": "bitcode"}.items():
        contents = read(tmp_path / name)
        assert not contents.units and word in contents.unread[0].reason.removeprefix(str(tmp_path / name)), name


@pytest.mark.parametrize("ar", ["ar", "llvm-ar-22"])
def test_thin_archives(built, work, ar):
    shutil.copy(built / "plain.o", work / "ä.o")
    run(tool(ar), "rcsT", "thin.a", "ä.o", built / "rdc_new.o", built / "host.o", cwd=work)
    assert len(read(work / "thin.a").units) == 2
    (work / "ä.o").unlink()
    assert "thin.a/ä.o: No such file" in read(work / "thin.a").unread[0].reason


def test_a_wheel_larger_than_what_is_kept(built, monkeypatch):
    monkeypatch.setattr(streams, "_KEPT_BYTES", 100)
    assert len(read(built / "demo.whl").units) == UNITS["demo.whl"]


@pytest.mark.parametrize("name", UNITS)
def test_truncated_files_are_refused(built, name, tmp_path):
    data = (built / name).read_bytes()
    for size in (0, 3, 30, 100, len(data) // 2 + 1, len(data) - 9):
        (tmp_path / name).write_bytes(data[:size])
        with pytest.raises(OffloadArchError, match=f"{re.escape(name)}.*(truncated|corrupt)"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", UNITS)
def test_mutated_files_give_an_answer_or_our_error(built, name, tmp_path):
    data, dice = (built / name).read_bytes(), random.Random(name)
    starts = [
        0,
        *(match.start() for match in re.finditer(rb"__CLANG|CCOB|\x10\xff\x10\xad|\x7fELF|`\n|PK[\1-\5]", data)),
    ]
    refused = 0
    for _ in range(150):
        mutant = bytearray(data)
        for _ in range(dice.randint(1, 3)):
            at = dice.choice([dice.choice(starts) + dice.randrange(130), len(data) - dice.randrange(1, 1500)]) % len(
                data
            )
            patch = dice.choice([dice.randbytes(1), b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f"])
            mutant[at : at + len(patch)] = patch
        (tmp_path / name).write_bytes(mutant)
        try:
            refused += bool(read(tmp_path / name).unread)
        except OffloadArchError as error:
            assert name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize(
    "data",
    [
        b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 2**63) + bytes(99),
        b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 0, 0, 2**40) + bytes(99),
        struct.pack("<4sHHQQQ", b"CCOB", 3, 1, 0, 2**60, 0) + bytes(99),
        struct.pack("<4sIQQQ", b"\x10\xff\x10\xad", 1, 0, 0, 0) + bytes(99),
        struct.pack("<4sHHIQ", b"CCOB", 1, 0, 100, 0) + zlib.compress(bytes(10**7)),
        b"!<arch>\n" + b"x".ljust(48) + b"-60".ljust(10) + b"`\n",
    ],
    ids=range(6),
)
def test_no_size_is_trusted(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(OffloadArchError, match="corrupt"):
        read(tmp_path / "file")


def test_files_whose_folder_gives_them_one_inode_are_all_listed(tmp_path, monkeypatch):
    """libfuse does that unless it is told otherwise."""
    for name in ("a.ptx", "b.ptx"):
        (tmp_path / name).write_text(".version 7.0\n.target sm_80\n")
    os.link(tmp_path / "a.ptx", tmp_path / "c.ptx")
    entries = [
        SimpleNamespace(name=each.name, path=each.path, is_file=each.is_file, inode=lambda: 0xFFFFFFFF)
        for each in os.scandir(tmp_path)
    ]
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda _: entries)
        found = walk.read_path(str(tmp_path))
    assert [file.location.name for file in found] == ["a.ptx", "b.ptx"]
