"""Kernels in other files than their library: Tensile's, AOTriton's, MIOpen's and kpack's."""

import zlib

import msgpack
import pytest
from doctor_files import elf, tensile_files, verdicts, write_bytes

import offloadarch
from helpers import kpack_archive, kpack_library
from offloadarch.formats.io.limits import Unreadable
from offloadarch.vendors.amd.kernel_data import tensile_names

ROCBLAS = {"lib/librocblas.so.4": elf(soname="librocblas.so.4")}
HIPBLASLT = {"lib/libhipblaslt.so.1.1": elf(soname="libhipblaslt.so.1")}
USUAL = "lib/rocblas/library"


def only(path, runs_on="gfx942"):
    (report,) = offloadarch.doctor(path, runs_on=runs_on).gpus
    (finding,) = report.libraries
    return finding.verdict, finding.reason, report.fixes


@pytest.mark.parametrize(
    ("owner", "folder", "verdict"),
    [
        (ROCBLAS, USUAL, "runs"),
        (ROCBLAS, f"{USUAL}/gfx942", "runs"),
        (ROCBLAS, f"{USUAL}/gfx942-xnack-", "runs"),
        (ROCBLAS, f"{USUAL}/gfx942-xnack+", "fails"),
        (ROCBLAS, "lib/library", "runs"),
        (ROCBLAS, "lib/rocblas/4.4.1/library", "runs"),
        (ROCBLAS, "lib/rocblas/5/library", "fails"),
        (ROCBLAS, "lib/hipblaslt/library", "fails"),
        ({"lib/asan/librocblas.so": elf()}, USUAL, "runs"),
        ({"build/library/src/librocblas.so": elf()}, "build/Tensile/library", "runs"),
        ({"p.libs/renamed": elf(soname="librocblas-0a1b2c3d.so.4.4")}, "p.libs/rocblas/library", "runs"),
        (HIPBLASLT, "lib/hipblaslt/library", "runs"),
        (HIPBLASLT, "Tensile/library", "runs"),
        (HIPBLASLT, USUAL, "fails"),
        ({"lib/libhipsparselt.so.0": elf()}, "lib/hipsparselt/library", "runs"),
    ],
)
def test_where_a_library_looks(tmp_path, owner, folder, verdict):
    write_bytes(tmp_path, owner | tensile_files(folder, "gfx942"))
    assert only(tmp_path / next(iter(owner)), "gfx942:xnack-")[0] == verdict


@pytest.mark.parametrize("folder", [USUAL, f"{USUAL}/gfx1250-strict"])
def test_the_first_silicon_of_gfx1250(tmp_path, folder):
    write_bytes(tmp_path, ROCBLAS | tensile_files(folder, "gfx1250-strict"))
    assert (only(tmp_path, "gfx1250-strict")[0], only(tmp_path, "gfx1250")[0]) == ("runs", "fails")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("TensileLibrary_lazy_gfx942.dat", "has no Tensile files for gfx942 (only for gfx90a)"),
        ("TensileLibrary_Type_SS_fallback.dat", "1 of the 2 files that its index names for gfx942 are gone"),
        ("TensileLibrary_Type_SS_gfx942.co", "1 of the 3 code objects"),
        ("TensileLibrary_Type_SS_fallback_gfx942.hsaco", "1 of the 3 code objects"),
        ("Kernels.so-000-gfx942.hsaco", "1 of the 3 code objects"),
    ],
)
def test_each_file_that_the_index_names_must_be_there(tmp_path, name, words):
    write_bytes(tmp_path, ROCBLAS | tensile_files(USUAL, "gfx942") | tensile_files(USUAL, "gfx90a"))
    (tmp_path / USUAL / name).unlink()
    verdict, reason, fixes = only(tmp_path)
    assert verdict == "fails" and words in reason
    assert fixes == ("Install the gfx942 kernels of rocBLAS; a separate package may have them.",)


def test_an_index_that_is_damaged_or_names_no_files(tmp_path):
    write_bytes(tmp_path, ROCBLAS | {f"{USUAL}/TensileLibrary_lazy_gfx942.dat": b"data"})
    assert only(tmp_path)[0] == "unknown"
    write_bytes(tmp_path, {f"{USUAL}/TensileLibrary.dat": b"data"})
    assert only(tmp_path, "gfx90a")[0] == "fails"
    write_bytes(tmp_path, {f"{USUAL}/TensileLibrary_gfx90a-xnack-.co": b"data"})
    assert [only(tmp_path, f"gfx90a:xnack{mode}")[0] for mode in "-+"] == ["runs", "fails"]


def test_the_forms_of_an_index():
    packed = msgpack.packb({"library": {"type": "Placeholder", "value": "TensileLibrary_a"}})
    text = b"library:\n  type: Placeholder\n  value: TensileLibrary_a\n"
    for data, name in ((packed, "i.dat"), (zlib.compress(packed), "i.dat.zlib"), (text, "i.yaml")):
        assert tensile_names.parts(data, name) == {"TensileLibrary_a"}
    for size in range(len(packed)):
        with pytest.raises(Unreadable):
            tensile_names.parts(packed[:size], "i.dat")


def test_each_copy_of_a_library_needs_its_own_files(tmp_path):
    write_bytes(tmp_path / "a", ROCBLAS)
    write_bytes(tmp_path / "b", ROCBLAS | tensile_files(USUAL, "gfx942"))
    findings = offloadarch.doctor(tmp_path, runs_on="gfx942").gpus[0].libraries
    assert [(each.file[len(str(tmp_path)) :][:2], each.verdict) for each in findings] == [
        ("/a", "fails"),
        ("/b", "runs"),
    ]


def test_files_without_their_library_are_judged_alone(tmp_path):
    write_bytes(tmp_path, tensile_files(USUAL, "gfx942"))
    assert (verdicts(tmp_path, "gfx942"), verdicts(tmp_path, "gfx90a")) == ({"library": "runs"}, {"library": "fails"})


def test_no_answer_depends_on_how_a_path_is_spelled(tmp_path, monkeypatch):
    write_bytes(tmp_path, ROCBLAS | tensile_files(USUAL, "gfx942"))
    (tmp_path / "lib/librocblas.so").symlink_to("librocblas.so.4")
    (tmp_path / "blas").symlink_to("lib/librocblas.so")
    monkeypatch.chdir(tmp_path / "lib")
    for path in ("librocblas.so", "./librocblas.so.4", "../blas", ".", "..", "rocblas/../", "../lib//"):
        assert (only(path)[0], only(path, "gfx90a")[0]) == ("runs", "fails")


@pytest.mark.parametrize(
    ("owner", "variable", "value", "verdict"),
    [
        (ROCBLAS, "ROCBLAS", "elsewhere", "runs"),
        (ROCBLAS, "ROCBLAS", "split", "runs"),
        (ROCBLAS, "ROCBLAS", "lib/rocblas", "fails"),
        (ROCBLAS, "ROCBLAS", "", "fails"),
        (ROCBLAS, "ROCBLAS", "lib/hipblaslt/library", "fails"),
        (HIPBLASLT, "HIPBLASLT", "lib/hipblaslt/library", "runs"),
        (HIPBLASLT, "HIPBLASLT", "split", "fails"),
        (HIPBLASLT, "HIPBLASLT", USUAL, "fails"),
    ],
)
def test_a_variable_that_names_the_folder(tmp_path, monkeypatch, owner, variable, value, verdict):
    for folder in (USUAL, "elsewhere", "split/gfx942"):
        write_bytes(tmp_path, owner | tensile_files(folder, "gfx942"))
    write_bytes(tmp_path, tensile_files("lib/hipblaslt/library", "gfx942", "SS_SS_Type_SS"))
    monkeypatch.setenv(f"{variable}_TENSILE_LIBPATH", value and str(tmp_path / value))
    found, _, fixes = only(tmp_path / next(iter(owner)))
    assert (found, fixes) == (verdict, (f"Unset {variable}_TENSILE_LIBPATH.",) if verdict == "fails" else ())


@pytest.mark.parametrize(
    ("release", "folder", "gpu", "verdict"),
    [
        ("", "amd-gfx942", "gfx942", "runs"),
        ("", "amd-gfx942", "gfx950", "fails"),
        (".0.11.0", "amd-gfx11xx", "gfx1151", "runs"),
        (".0.11.0", "amd-gfx11xx", "gfx1103", "fails"),
        (".0.11.2", "amd-gfx11xx", "gfx1103", "runs"),
        ("", "amd-gfx110x", "gfx1101", "runs"),
        ("", "amd-gfx110x", "gfx1151", "fails"),
        ("", "amd-gfx120x", "gfx1201", "runs"),
        ("", "amd-gfx13xx", "gfx1201", "unknown"),
    ],
)
def test_aotritons_folders(tmp_path, release, folder, gpu, verdict):
    write_bytes(
        tmp_path, {f"libaotriton_v2.so{release}": elf(), f"aotriton.images/{folder}/flash/attn/k.aks2": b"data"}
    )
    (tmp_path / "aotriton.images/amd-gfx950/flash").mkdir(parents=True)
    assert only(tmp_path, gpu)[0] == verdict


def test_miopen_does_without_its_databases(library, tmp_path):
    library(tmp_path / "lib/libMIOpen.so", "gfx942,gfx1100")
    write_bytes(tmp_path, {"share/miopen/db/gfx942130.HIP.fdb.txt": b"data"})
    assert offloadarch.doctor(tmp_path, runs_on="gfx942").notes == ()
    found = offloadarch.doctor(tmp_path, runs_on="gfx1100")
    assert found and "MIOpen will compile" in found.notes[0]


def test_where_miopen_looks(library, tmp_path, monkeypatch):
    path = library(tmp_path / "lib/libMIOpen.so", "gfx942,gfx1100")
    write_bytes(tmp_path, {"share/miopen/db/gfx942.tn.model": b"data", "own/gfx942130.db.txt": b"data"})
    assert "has no database for gfx942" in offloadarch.doctor(path, runs_on="gfx942").notes[0]
    monkeypatch.setenv("MIOPEN_SYSTEM_DB_PATH", str(tmp_path / "own"))
    assert offloadarch.doctor(path, runs_on="gfx942").notes == ()
    assert f"{tmp_path}/own has no database" in offloadarch.doctor(path, runs_on="gfx1100").notes[0]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("libaotriton_v2.so", {"aotriton.images/amd-gfx942/k.aks2": b"data"}),
        ("libhipblaslt.so.1", tensile_files("hipblaslt/library", "gfx942")),
    ],
)
def test_callers_do_without_a_project_that_has_no_kernels_for_such_a_gpu(library, tmp_path, name, data):
    write_bytes(tmp_path, {name: elf(), **data})
    assert verdicts(tmp_path, "gfx1030") == {name: "fails"}
    library(tmp_path / "libtorch_hip.so", "gfx1030,gfx1100")
    assert [verdicts(tmp_path, gpu)[name] for gpu in ("gfx1030", "gfx1100")] == ["partly", "fails"]
    assert verdicts([tmp_path / name, tmp_path / "libtorch_hip.so"], "gfx1030")[name] == "fails"


def test_inspect_counts_kernel_data(library, tmp_path):
    path = library(tmp_path / "lib/librocblas.so.4", "gfx942,gfx1100")
    write_bytes(tmp_path, tensile_files(USUAL, "gfx942"))
    assert offloadarch.inspect(path, runs_on="mi300x")
    assert "no Tensile files for gfx1100" in offloadarch.inspect(path, runs_on="gfx1100").problems[0]
    write_bytes(tmp_path, {"other/aotriton.images/amd-gfx110x/k.aks2": b"data"})
    assert offloadarch.inspect(tmp_path / "other", runs_on="gfx1101").notes == ()


@pytest.fixture
def packed(library, tmp_path):
    path = kpack_library(library(tmp_path / "fat.so", "gfx942"), tmp_path / "top/lib/liba.so")
    kpack_archive(tmp_path / "top", "gfx942")
    return path


def test_kpack_finds_an_archive_by_the_gpus_own_name(packed):
    top = packed.parents[1]
    assert only(top)[:2] == only(packed)[:2] == ("runs", "it loads gfx942")
    kpack_archive(top, "gfx1100").rename(top / ".kpack/blas_gfx110X.kpack")
    assert only(packed, "gfx1100")[1].endswith(f"is not installed ({top}/.kpack/blas_gfx1100.kpack)")
    kpack_archive(top, "gfx11-generic")
    assert only(packed, "gfx1100")[:2] == ("runs", "it loads the generic gfx11-generic")


def test_a_kpack_archive_that_lacks_the_library(packed):
    archive = kpack_archive(packed.parents[1], "gfx1100")
    archive.write_bytes(archive.read_bytes().replace(b"liba.so", b"libz.so"))
    verdict, reason, fixes = only(packed, "gfx1100")
    assert (verdict, fixes) == ("fails", ("Get a build of liba.so for gfx1100.",))
    assert reason == f"it was not built for gfx1100: {archive} is there, and lacks it"


@pytest.mark.parametrize(
    ("variable", "value", "on_gfx942", "on_gfx1100"),
    [
        ("ROCM_KPACK_DISABLE", "1", "fails", "fails"),
        ("ROCM_KPACK_DISABLE", "0", "runs", "fails"),
        ("ROCM_KPACK_PATH", "/none:{}", "fails", "runs"),
        ("ROCM_KPACK_PATH", "", "runs", "fails"),
        ("ROCM_KPACK_PATH_PREFIX", "{}", "runs", "runs"),
    ],
)
def test_kpacks_variables(packed, tmp_path, monkeypatch, variable, value, on_gfx942, on_gfx1100):
    elsewhere = kpack_archive(tmp_path, "gfx1100").rename(tmp_path / "x_gfx110X.kpack")
    monkeypatch.setenv(variable, value.format(elsewhere))
    verdict, _, fixes = only(packed)
    assert (verdict, only(packed, "gfx1100")[0]) == (on_gfx942, on_gfx1100)
    assert fixes == ((f"Unset {variable}.",) if verdict == "fails" else ())


def test_a_packages_loose_files_may_be_named_by_relative_and_absolute_paths(nvidia, tmp_path, monkeypatch):
    names = ["p/a/k.cubin", "p/b/k.cubin"]
    write_bytes(tmp_path, dict.fromkeys(names, (nvidia / "k.cubin").read_bytes()))
    write_bytes(tmp_path, {"p-1.dist-info/RECORD": "\n".join(names).encode()})
    monkeypatch.chdir(tmp_path)
    (report,) = offloadarch.doctor(["p/a", tmp_path / "p/b"], runs_on="b200").gpus
    assert [(each.file, each.verdict) for each in report.libraries] == [(str(tmp_path / "p"), "runs")]
