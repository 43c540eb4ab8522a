"""Kernels that a library keeps in files of their own."""

import os
import struct

import msgpack
import pytest
from doctor_files import tensile_files, write_bytes

import offloadarch
from offloadarch.formats import walk
from offloadarch.formats.io.decompression import zstd
from rig.machine import Gpu, Machine
from slim_files import contents, held


def test_tensiles_shared_files_stay_if_the_gpus_index_names_them(tmp_path):
    own = tensile_files("rocblas/library", "gfx1100") | {"rocblas/library/TensileManifest.txt": b"list"}
    others = tensile_files("rocblas/library", "gfx90a") | tensile_files("rocblas/library", "gfx942", "Type_F8")
    write_bytes(tmp_path, others | own)
    result = offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert contents(tmp_path) == own
    assert result.saved == sum(len(data) for name, data in others.items() if name not in own)


def test_a_damaged_index_stops_everything(tmp_path):
    files = tensile_files("library", "gfx1100") | tensile_files("library", "gfx90a")
    files["library/TensileLibrary_lazy_gfx1100.dat"] = files["library/TensileLibrary_lazy_gfx1100.dat"][:-9]
    with pytest.raises(offloadarch.OffloadArchError, match=r"lazy_gfx1100\.dat.*not a Tensile index"):
        offloadarch.slim(write_bytes(tmp_path, files), runs_on="gfx1100", in_place=True)
    assert contents(tmp_path) == files


def test_a_file_stays_if_it_is_linked_under_the_gpus_name(tmp_path):
    write_bytes(tmp_path, tensile_files("library", "gfx1030"))
    for name in os.listdir(tmp_path / "library"):
        if "gfx1030" in name:
            (tmp_path / "library" / name.replace("gfx1030", "gfx1031")).symlink_to(name)
    before = contents(tmp_path)
    result = offloadarch.slim(tmp_path, runs_on="gfx1031", in_place=True)
    assert contents(tmp_path) == before and "symbolic link" in result.left[0].reason


def test_a_folder_stays_if_it_is_linked_under_the_gpus_name(tmp_path):
    write_bytes(tmp_path, {f"aotriton.images/amd-{name}/flash/a.aks2": b"data" for name in ("gfx942", "gfx90a")})
    (tmp_path / "aotriton.images/amd-gfx950").symlink_to("amd-gfx942")
    offloadarch.slim(tmp_path, runs_on="gfx950", in_place=True)
    assert list(contents(tmp_path)) == ["aotriton.images/amd-gfx942/flash/a.aks2"]


def test_data_beside_a_named_library_is_only_mentioned(library, tmp_path):
    data = tensile_files("rocblas/library", "gfx1100") | tensile_files("rocblas/library", "gfx90a")
    write_bytes(tmp_path, data | {"librocblas.so.4": library.read_bytes()})
    (note,) = offloadarch.slim(tmp_path / "librocblas.so.4", runs_on="gfx1100", in_place=True).details
    assert note.subject == str(tmp_path / "rocblas/library") and data.items() <= contents(tmp_path).items()


def test_aotritons_images_and_miopens_databases(tmp_path):
    staying = [
        "lib/aotriton.images/amd-gfx11xx/flash/a.aks2",
        "lib/aotriton.images/amd-unheard-of/flash/a.aks2",
        "share/miopen/db/gfx1100_48.HIP.fdb.txt",
        "share/miopen/db/gfx908.tn.model",
    ]
    going = ["lib/aotriton.images/amd-gfx942/flash/a.aks2", "share/miopen/db/gfx90a68.db", "share/miopen/db/gfx942.kdb"]
    write_bytes(tmp_path, dict.fromkeys(staying + going, b"data"))
    offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert sorted(contents(tmp_path)) == staying
    assert not (tmp_path / "lib/aotriton.images/amd-gfx942").exists()


def test_of_code_objects_for_single_gpus_only_alternatives_go(code_objects, tmp_path):
    names = {"a_gfx1100.co": "gfx1100", "a_gfx942.co": "gfx942", "a_gfx90a.co": "gfx90a", "always.co": "gfx942"}
    write_bytes(tmp_path, {name: code_objects.bare(target).read_bytes() for name, target in names.items()})
    result = offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert sorted(contents(tmp_path)) == ["a_gfx1100.co", "always.co"]
    assert [os.path.basename(left.file) for left in result.left] == ["always.co"]


@pytest.mark.parametrize("compression", [None, 2, 3])
def test_a_bare_bundle_keeps_its_format(hip, code_objects, tmp_path, compression):
    original = code_objects.bundle(["gfx906", "gfx1100", "gfx90a"], 5, compression)
    offloadarch.slim(original, runs_on="gfx1100", output=tmp_path)
    copy = tmp_path / original.name
    assert held(copy) == "gfx1100" and copy.read_bytes()[:8] == original.read_bytes()[:8]
    before, after = hip.run(Machine((Gpu("gfx1100"),)), files=[original, copy]).checksums
    assert before == after and (before or (hip.release, compression) == ("6.3", 3))


def test_a_kpack_archive_keeps_the_gpus_entries(tmp_path):
    frames = [zstd().compress(code) for code in (b"first", b"second")]
    blob = struct.pack("<I", 2) + b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)
    entries = {"gfx1100": {"ordinal": 1, "original_size": 6}, "gfx1101": {"ordinal": 0, "original_size": 5}}
    table = {"compression_scheme": "zstd-per-kernel", "zstd_offset": 64, "toc": {"lib/a.so#0": entries}}
    path = tmp_path / "blas_gfx110X.kpack"
    path.write_bytes(struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(blob)) + blob + msgpack.packb(table))
    offloadarch.slim(path, runs_on="gfx1100", in_place=True)
    ((bundle,),) = [file.bundles for file in walk.read_path(str(path))]
    assert [(image.name, image.read()) for image in bundle.images] == [("gfx1100", b"second")]
