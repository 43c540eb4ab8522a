"""Damage must be reported, and must never make a file seem to run on a GPU that it lacks code for."""

import errno
import io
import os
import random
import struct
import tarfile
import zipfile

import msgpack
import pytest

import offloadarch
from helpers import cli, compile_hip, kpack_archive, kpack_library, run, tool
from offloadarch.formats import walk
from offloadarch.formats.io import decompression
from offloadarch.vendors.amd.kernel_data.kpack import KpackArchives

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 12345\n"


def problem(path, **questions):
    """What is said about a file that can't be read whole: the exit status is 2 in both cases."""
    try:
        found = offloadarch.inspect(path, **questions)
    except offloadarch.OffloadArchError as error:
        return str(error)
    assert not found.is_complete
    return " ".join(found.problems)


def runs_on(path, gpu):
    try:
        return bool(offloadarch.inspect(path, runs_on=gpu))
    except offloadarch.OffloadArchError:
        return False


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Files made of a, which has code for gfx942, and then b, which has none."""
    folder = tmp_path_factory.mktemp("samples")
    windows = ["--target=x86_64-pc-windows-msvc", "-fno-PIC"]
    for name, targets in (("a", "gfx942,gfx1100"), ("b", "gfx1100")):
        flag = f"--offload-arch={targets}"
        compile_hip(folder / f"{name}.o", flag)
        compile_hip(folder / f"{name}.obj", flag, *windows)
        compile_hip(folder / f"{name}.hipfb", flag, "--cuda-device-only")
    compile_hip(folder / "b_lto.o", "--offload-arch=gfx1100", "-flto")
    ar = tool("llvm-ar-22")
    for command in (
        [tool("ld"), "-shared", "a.o", "b.o", "-o", "gnu.so"],
        [tool("ld.lld-22"), "-shared", "a.o", "b.o", "-o", "lld.so"],
        [tool("ld"), "-r", "a.o", "b.o", "-o", "joined.o"],
        [tool("lld-link-22"), "/dll", "/noentry", "/force", "/opt:noref", "a.obj", "b.obj", "/out:ab.dll"],
        [ar, "rcs", "ab.a", "a.o", "b.o"],
        [ar, "rcs", "lto.a", "a.o", "b_lto.o"],
        [ar, "--format=coff", "rcs", "ab.lib", "a.obj", "b.obj"],
        [tool("tar"), "cf", "ab.tar", "a.o", "b.o"],
        [tool("tar"), "czf", "ab.tgz", "a.o", "b.o"],
    ):
        run(*command, cwd=folder)
    (folder / "ab.hipfb").write_bytes((folder / "a.hipfb").read_bytes() + (folder / "b.hipfb").read_bytes())
    with zipfile.ZipFile(folder / "ab.whl", "w") as wheel:
        wheel.write(folder / "a.o", "a.o")
        wheel.write(folder / "b.o", "b.o")
    return folder


LINKED = ["gnu.so", "lld.so", "joined.o", "ab.dll"]
CONTAINERS = ["ab.a", "lto.a", "ab.lib", "ab.tar", "ab.tgz", "ab.whl"]


@pytest.mark.parametrize("name", [*LINKED, *CONTAINERS, "ab.hipfb"])
@pytest.mark.slow
def test_a_tail_of_zeros_never_turns_a_no_into_a_yes(samples, tmp_path, name):
    data = (samples / name).read_bytes()
    assert runs_on(samples / name, "gfx1100") and not runs_on(samples / name, "gfx942")
    dice = random.Random(name)
    starts = {*dice.sample(range(len(data)), 60), *range(0, len(data), 512), *range(len(data) - 1500, len(data), 24)}
    for start in sorted(starts):
        (tmp_path / name).write_bytes(data[:start].ljust(len(data), b"\0"))
        assert not runs_on(tmp_path / name, "gfx942"), start


@pytest.mark.parametrize("name", [*LINKED, *CONTAINERS])
def test_a_run_of_zeros_never_turns_a_no_into_a_yes(samples, tmp_path, name):
    data = (samples / name).read_bytes()
    dice = random.Random(name)
    for _ in range(80):
        start, size = dice.randrange(len(data)), dice.choice([8, 64, 512, 4096, 16384])
        (tmp_path / name).write_bytes((data[:start] + bytes(size) + data[start + size :])[: len(data)])
        assert not runs_on(tmp_path / name, "gfx942"), (start, size)


@pytest.mark.parametrize("name", LINKED)
def test_a_bundle_that_is_all_zeros_is_missed_by_its_wrapper(samples, tmp_path, name):
    (file,) = walk.read_path(str(samples / name))
    data, last = (samples / name).read_bytes(), file.bundles[-1].span
    (tmp_path / name).write_bytes(data[: last.offset] + bytes(last.size) + data[last.end :])
    assert f".hip_fatbin has no code at byte {last.offset}" in problem(tmp_path / name)


def test_zeros_never_make_a_fatbin_fit_more_gpus(nvidia, tmp_path):
    """Without its flags, sm_100f would be sm_100, and compute_100f would run on sm_120."""
    (file,) = walk.read_path(str(nvidia / "k.fatbin"))
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    run(tool("nvcc"), "-fatbin", "-gencode=arch=compute_100f,code=compute_100f", "k.cu", "-o", "f.fatbin", cwd=tmp_path)
    data = file.region.peek(0, file.region.size) + (tmp_path / "f.fatbin").read_bytes()
    for start in range(file.region.size - 8, file.region.size + 120):
        (tmp_path / "two.fatbin").write_bytes(data[:start].ljust(len(data), b"\0"))
        assert not runs_on(tmp_path / "two.fatbin", "sm_120"), start


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_bad_crc(samples, tmp_path, method):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w", method) as archive:
        archive.writestr("ab.dll", (samples / "ab.dll").read_bytes() + random.Random(0).randbytes(100_000))
    checksum = struct.pack("<I", archive.infolist()[0].CRC)
    (tmp_path / "a.whl").write_bytes(wheel.getvalue().replace(checksum, b"1234"))
    assert "CRC" in problem(tmp_path / "a.whl")


def test_only_equal_members_of_a_wheel_are_read_once(samples, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        for name, source in {"libx.so": "a.o", "libx.so.1": "a.o", "libx.so.2": "b.o"}.items():
            wheel.write(samples / source, name)
    assert [file.location.name for file in walk.read_path(str(tmp_path / "a.whl"))] == ["libx.so", "libx.so.2"]


@pytest.mark.parametrize("flags", ["cf", "czf"])
def test_two_tar_files_joined(samples, tmp_path, flags):
    for name in "ab":
        run("tar", flags, tmp_path / name, f"{name}.o", cwd=samples)
    (tmp_path / "joined").write_bytes((tmp_path / "a").read_bytes() + (tmp_path / "b").read_bytes())
    assert "two tar files joined" in problem(tmp_path / "joined", runs_on="gfx942")


@pytest.mark.parametrize("form", ["v7", "oldgnu", "gnu", "ustar", "posix"])
def test_every_tar_format(samples, tmp_path, form):
    for name in ("x.tar", "x.tar.gz"):
        run("tar", f"--format={form}", "-caf", tmp_path / name, "a.o", "b.o", cwd=samples)
        assert len(offloadarch.inspect(tmp_path / name).units) == 2


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("torch.whl", "<html>404</html>\n", "not what its name says: it starts with '<html>404"),
        ("torch.whl", "Not Found", "not what its name says: it starts with 'Not Found'"),
        ("a.deb", "Not Found", "not what its name says: it starts with 'Not Found'"),
        ("libb.so", LFS_POINTER, "not what its name says: it starts with 'version https://git-lfs"),
        ("libb.so.1", '{"error": "denied"}', '{"error": "denied"}'),
        ("b.lib", LFS_POINTER, "git-lfs"),
        ("b.dll", "Not Found", "not what its name says"),
        ("k.ptx.zst", LFS_POINTER, "git-lfs"),
        ("k.co", "<html>404</html>", "<html>"),
        ("root.sqsh", "hsqs" + "\0" * 100, "unsquashfs"),
        ("a.sif", "#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0", "apptainer build --sandbox"),
    ],
)
def test_a_file_that_is_not_what_it_seems(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert words in problem(tmp_path / name) and words in problem(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("libc.so", "/* " + "A long comment. " * 100 + "*/ GROUP ( libc.so.6 )"),
        ("libm.a", "INPUT(libm-2.36.a)"),
        ("libx.so", "libx.so.1"),
        ("ld.so.8", '.\\" A manual page\n.TH ld.so 8\n'),
        ("teapot.obj", "v 0.0 1.0 0.0\n"),
    ],
)
def test_text_that_may_have_such_a_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert offloadarch.inspect(tmp_path / name).details[0].code == "no-device-code"


@pytest.mark.parametrize("name", ["sub/b.o", "link.o"])
def test_a_folder_that_can_be_listed_but_not_entered(samples, tmp_path, monkeypatch, name):
    """The superuser may enter any folder, so the refusal is imitated."""
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.o").write_bytes((samples / "a.o").read_bytes())
    (tmp_path / "sub/b.o").write_bytes((samples / "a.o").read_bytes())
    (tmp_path / "link.o").symlink_to(samples / "b.o")
    (tmp_path / "dangling.o").symlink_to("nothing")
    real_stat = os.stat

    def stat(path, **options):
        if path == str(tmp_path / name):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_stat(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    assert problem(tmp_path) == f"can't read {tmp_path / name}: Permission denied."


def test_a_huge_name_is_refused_before_it_is_read(tmp_path):
    for length, limit in ((20 << 20, "limit of 1 MiB"), (5000, "limit of 4,096 characters")):
        header = tarfile.TarInfo("x" * length).tobuf(tarfile.GNU_FORMAT)
        (tmp_path / "a.tar.zst").write_bytes(decompression.zstd().compress(header + bytes(1024)))
        assert limit in problem(tmp_path / "a.tar.zst") and "again" not in problem(tmp_path / "a.tar.zst")


def test_a_kpack_table_of_empty_maps(tmp_path):
    count = 3_000_000
    table = b"\xdd" + count.to_bytes(4, "big") + msgpack.packb({}) * count
    (tmp_path / "a.kpack").write_bytes(struct.pack("<4sIQ", b"KPAK", 1, 16) + table)
    assert "limit of 2,000,000 values" in problem(tmp_path / "a.kpack")


def test_libraries_that_share_an_archive_look_for_it_once(samples, tmp_path, monkeypatch):
    library = kpack_library(samples / "gnu.so", tmp_path / "lib/liba.so")
    kpack_archive(tmp_path, "gfx942")
    for number in range(20):
        library.with_name(f"lib{number}.so").write_bytes(library.read_bytes())
    patterns = []
    expanded = KpackArchives._expanded
    monkeypatch.setattr(KpackArchives, "_expanded", lambda self, text: patterns.append(text) or expanded(self, text))
    assert len(offloadarch.inspect(tmp_path).units) == 42
    assert len([pattern for pattern in patterns if "@GFXARCH@" in pattern]) == 1


def test_control_characters_in_names_are_escaped(tmp_path):
    (tmp_path / "a\n\x1b[31m.so").write_bytes(b"\1")
    said = cli("inspect", tmp_path, status=2).stderr
    assert "a\\n\\x1b[31m.so" in said and said.count("\n") == 1
