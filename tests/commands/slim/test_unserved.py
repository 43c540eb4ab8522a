"""A library of which a named GPU loads nothing stays whole, with its kernel data, and is listed."""

import os
import shutil
import zipfile

import pytest
from doctor_files import tensile_files, write_bytes

import offloadarch
from helpers import PRELUDE, compile_hip, kpack_archive, kpack_library, run, system_file
from slim_files import contents, held

PADDING = f"{PRELUDE} __attribute__((device)) int table[9000] = {{1}};"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Returns the bytes of a library for some targets."""
    folder = tmp_path_factory.mktemp("built")

    def build(*targets):
        path = folder / f"{'+'.join(targets)}.so"
        if not path.exists():
            compile_hip(path.with_suffix(".o"), *(f"--offload-arch={each}" for each in targets), text=PADDING)
            run("gcc", "-shared", path.with_suffix(".o"), "-o", path)
        return path.read_bytes()

    return build


def listed(result):
    return {os.path.basename(left.file): left.reason for left in result.left}


def test_debians_rocrand_stays_for_a_gpu_that_needs_an_override(built, tmp_path):
    shutil.copy(system_file("/usr/lib/x86_64-linux-gnu/librocrand.so.1.1"), tmp_path)
    before = contents(write_bytes(tmp_path, {"libsmall.so": built("gfx10-3-generic")}))
    result = offloadarch.slim(tmp_path, runs_on="gfx1031", in_place=True)
    assert contents(tmp_path) == before
    assert listed(result) == {"librocrand.so.1.1": "gfx1031 would load nothing from it, so it stays whole"}


@pytest.mark.parametrize("lacking", ["libk.so", "rocblas/library"])
def test_the_code_that_an_override_loads_stays_in_the_other_libraries(library, built, tmp_path, lacking):
    files = {"libk.so": library.read_bytes()} if lacking == "libk.so" else tensile_files(lacking, "gfx1030")
    write_bytes(tmp_path, files | {"liball.so": built("gfx906", "gfx1030", "gfx1031")})
    result = offloadarch.slim(tmp_path, runs_on="gfx1031", in_place=True)
    assert held(tmp_path / "liball.so") == "gfx1030 gfx1031" and files.items() <= contents(tmp_path).items()
    assert [note.code for note in result.details] == ["override"]


def test_without_such_a_library_that_code_goes(built, tmp_path):
    write_bytes(tmp_path, {"liball.so": built("gfx906", "gfx1030", "gfx1031")})
    assert not offloadarch.slim(tmp_path, runs_on="gfx1031", in_place=True).details and held(tmp_path) == "gfx1031"


def test_one_gpu_of_several_is_enough_to_keep_it_whole(library, built, tmp_path):
    write_bytes(tmp_path, {"libk.so": library.read_bytes(), "liball.so": built("gfx906", "gfx1030", "gfx1031")})
    assert list(listed(offloadarch.slim(tmp_path, runs_on="gfx906;gfx1100", in_place=True))) == ["liball.so"]
    assert held(tmp_path / "libk.so") == "gfx906 gfx1100"
    assert held(tmp_path / "liball.so") == "gfx906 gfx1030 gfx1031"


def test_a_gpu_of_another_vendor_does_not_count_unless_it_is_the_only_one(library, nvidia, tmp_path):
    write_bytes(tmp_path, {"libk.so": library.read_bytes(), "k.fatbin": (nvidia / "k.fatbin").read_bytes()})
    assert "libk.so" in listed(offloadarch.slim(tmp_path, runs_on="a100", dry_run=True))
    offloadarch.slim(tmp_path, runs_on="a100;gfx1100", in_place=True)
    assert held(tmp_path / "libk.so") == "gfx1100"


@pytest.mark.parametrize("is_wheel", [False, True])
def test_its_kernel_data_stays_with_it(library, built, tmp_path, is_wheel):
    files = {"librocblas.so.4": built("gfx906", "gfx1030", "gfx1031"), "libk.so": library.read_bytes()}
    files |= tensile_files("rocblas/library", "gfx906") | tensile_files("rocblas/library", "gfx1100")
    if is_wheel:
        with zipfile.ZipFile(tmp_path / "x-1-py3-none-any.whl", "w") as wheel:
            for name, data in files.items():
                wheel.writestr(name, data)
    else:
        write_bytes(tmp_path, files)
    result = offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert listed(result).keys() == {"librocblas.so.4", "library"}
    if is_wheel:
        shutil.unpack_archive(tmp_path / "x-1-py3-none-any.whl", tmp_path, "zip")
    assert [name for name, data in files.items() if contents(tmp_path).get(name) != data] == ["libk.so"]


def test_data_and_loose_code_with_nothing_for_the_gpu_stay(library, code_objects, tmp_path):
    files = tensile_files("hipblaslt/library", "gfx90a") | {"aotriton.images/amd-gfx942/flash/a.aks2": b"data"}
    files |= {f"hsa/{target}/a.co": code_objects.bare(target).read_bytes() for target in ("gfx90a", "gfx942")}
    write_bytes(tmp_path, files | {"libk.so": library.read_bytes()})
    result = offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert files.items() <= contents(tmp_path).items() and len(result.left) == 4


def test_a_build_for_another_gpu_is_not_emptied(built, tmp_path):
    files = {f"libk_{target}.so": built(target) for target in ("gfx906", "gfx10-3-generic")}
    result = offloadarch.slim(write_bytes(tmp_path, files), runs_on="gfx906", in_place=True)
    assert contents(tmp_path) == files and list(listed(result)) == ["libk_gfx10-3-generic.so"]


def test_kpack_archives_go_only_if_their_library_has_one_for_the_gpu(library, tmp_path):
    kpack_library(library, tmp_path / "rocm/lib/liba.so")
    archives = [kpack_archive(tmp_path / "rocm", target) for target in ("gfx90a", "gfx942")]
    shutil.copy(library, tmp_path)
    offloadarch.slim(tmp_path, runs_on="gfx1100", in_place=True)
    assert [archive.exists() for archive in archives] == [True, True]
    offloadarch.slim(tmp_path, runs_on="gfx942", in_place=True)
    assert [archive.exists() for archive in archives] == [False, True]
