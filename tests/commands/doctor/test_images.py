"""Container images and other archives, read as the file systems that they make."""

import gzip
import hashlib
import json
import platform
import random
import zipfile
from pathlib import Path

import pytest
from doctor_files import elf, tar, tensile_files, verdicts, write_bytes

import offloadarch
from helpers import run
from offloadarch.formats.io.decompression import zstd

LIB = "opt/rocm/lib"
HIPBLASLT = {f"{LIB}/libhipblaslt.so.1": elf()}


def kernels(processor):
    return tensile_files(f"{LIB}/hipblaslt/library", processor)


def oci_layout(layers, environment=(), compress=gzip.compress):
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        files[f"blobs/sha256/{hashlib.sha256(data).hexdigest()}"] = data
        return {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}", "size": len(data)}

    stored = [blob(compress(tar(layer))) for layer in layers]
    manifest = blob({"config": blob({"architecture": "amd64", "config": {"Env": environment}}), "layers": stored})
    attestation = blob({"config": blob({}), "layers": [blob({"predicate": 1})]}) | {"platform": {"os": "unknown"}}
    index = blob({"manifests": [manifest | {"platform": {"os": "linux"}}, attestation]})
    return files | {"index.json": json.dumps({"manifests": [index]}).encode()}


def docker_save(layers, environment=()):
    """As Docker wrote it before release 25."""
    files = {f"{number}/layer.tar": tar(layer) for number, layer in enumerate(layers)}
    digests = [f"sha256:{hashlib.sha256(data).hexdigest()}" for data in files.values()]
    configuration = {"architecture": "amd64", "config": {"Env": environment}, "rootfs": {"diff_ids": digests}}
    manifest = [{"Config": "config.json", "Layers": list(files)}]
    return files | {"config.json": json.dumps(configuration).encode(), "manifest.json": json.dumps(manifest).encode()}


FORMS = {
    "OCI folder": (oci_layout, None),
    "OCI archive, zstd": (lambda *image: oci_layout(*image, compress=zstd().compress), tar),
    "docker save": (docker_save, tar),
    "docker save, gzip": (docker_save, lambda files: gzip.compress(tar(files))),
}


@pytest.fixture(params=FORMS)
def image(request, tmp_path):
    layout, pack = FORMS[request.param]

    def make(*layers, environment=(), damage=lambda files: files):
        files = damage(layout(layers, environment))
        write_bytes(tmp_path / "in", {"image": pack(files)} if pack else {f"image/{k}": v for k, v in files.items()})
        return tmp_path / "in/image"

    return make


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "runs"),
        ({f"{LIB}/.wh.hipblaslt": b""}, "fails"),
        ({f"{LIB}/hipblaslt/library/.wh.Kernels.so-000-gfx942.hsaco": b""}, "fails"),
        ({f"{LIB}/hipblaslt/.wh..wh..opq": b""}, "fails"),
        (kernels("gfx942") | {f"{LIB}/hipblaslt/.wh..wh..opq": b""}, "runs"),
        ({f"{LIB}/hipblaslt": None, LIB: None}, "runs"),
        ({f"{LIB}/hipblaslt": b"a file"}, "fails"),
        ({f"{LIB}/hipblaslt": "-> /data", **tensile_files("data/library", "gfx942")}, "runs"),
        ({f"{LIB}/hipblaslt": "-> ../../../../../loop", "loop": "-> loop"}, "fails"),
        ({"link": f"-> {LIB}", "link/hipblaslt/library/Kernels.so-000-gfx942.hsaco": b""}, "fails"),
    ],
)
def test_a_layer_changes_those_below_it(image, change, verdict):
    (finding,) = offloadarch.doctor(image(HIPBLASLT | kernels("gfx942"), change), runs_on="gfx942").gpus[0].libraries
    assert (finding.file, finding.verdict) == (f"/{LIB}/libhipblaslt.so.1", verdict)


def test_layers_add_up(image, library, tmp_path):
    old, new = (library(tmp_path / "a.so", each).read_bytes() for each in ("gfx90a", "gfx90a,gfx1100"))
    first = HIPBLASLT | kernels("gfx90a") | {"lib/liba.so": old, "store/new": new}
    path = image(first, kernels("gfx1100") | {"lib/liba.so": "= store/new", "store/.wh.other": b""})
    assert offloadarch.doctor(path, runs_on="gfx90a;gfx1100", strict=True)
    files = [each.file for each in offloadarch.doctor(path.parent, runs_on="gfx90a").gpus[0].libraries]
    assert f"{path}/lib/liba.so" in files


def test_the_images_environment_counts_and_the_shells_does_not(image, library, tmp_path, monkeypatch):
    monkeypatch.setenv("HIPBLASLT_TENSILE_LIBPATH", "/none")
    files = HIPBLASLT | tensile_files("data", "gfx90a", "S_Type_S") | tensile_files("data", "gfx1030", "S_Type_S")
    environment = ["HIPBLASLT_TENSILE_LIBPATH=/data"]
    assert offloadarch.doctor(image(files, environment=environment), runs_on="mi210")
    environment.append("HSA_OVERRIDE_GFX_VERSION=10.3.0")
    (report,) = offloadarch.doctor(image(files, environment=environment), runs_on="mi210").gpus
    assert (report.verdict, report.fixes) == ("fails", ("Unset HSA_OVERRIDE_GFX_VERSION.",))


def test_the_images_own_loader_and_packages(image, library, tmp_path):
    loader = "/lib64/ld-linux-x86-64.so.2" if platform.machine() == "x86_64" else "/lib/ld-linux-aarch64.so.1"
    files = {
        loader[1:]: Path(loader).read_bytes(),
        "lib": "-> usr/lib",
        "usr/lib/librocfft.so.0": library(tmp_path / "a.so", "gfx942").read_bytes(),
        "app": elf(["librocfft.so.0", "librocgone.so"], is_program=True),
        "var/lib/dpkg/info/librocfft0:amd64.list": b"/usr/lib/librocfft.so.0\n",
    }
    findings = offloadarch.doctor(image(files), runs_on="gfx942").gpus[0].libraries
    assert [(each.file, each.package, each.verdict, each.role) for each in findings] == [
        ("librocgone.so", None, "unknown", "needed"),
        ("/usr/lib/librocfft.so.0", "librocfft0", "runs", "needed"),
    ]


@pytest.mark.parametrize("harm", ["missing", "cut", "zeroed", "changed"])
def test_a_missing_or_damaged_layer_is_an_error(doctor, image, harm):
    def damage(files):
        name = max(files, key=lambda name: len(files[name]))
        data = files.pop(name)
        middle = len(data) // 2
        harmed = {
            "cut": data[:middle],
            "zeroed": data[:middle].ljust(len(data), b"\0"),
            "changed": data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :],
        }
        return files | ({name: harmed[harm]} if harm in harmed else {})

    path = image(HIPBLASLT | kernels("gfx942"), {"noise": random.Random(0).randbytes(50_000)}, damage=damage)
    for named in (path, path.parent):
        assert "layer 2 of 2" in doctor(named, "--runs-on=gfx942", status=2).err


@pytest.mark.parametrize(
    "manifest", [b'[{"Config": 1}]', b'[{"Config": "../x"}]', b'[{"Config": "gone"}]', b'["Config"']
)
def test_a_manifest_of_another_shape_is_an_error(doctor, tmp_path, manifest):
    write_bytes(tmp_path, {"manifest.json": manifest})
    assert "can't read the image" in doctor(tmp_path, "--runs-on=gfx942", status=2).err


def test_a_folder_of_packages_is_judged_as_the_packages_are(library, tmp_path):
    content = library(tmp_path / "a.so", "gfx942").read_bytes()
    folder = write_bytes(tmp_path / "all", {"plain.tgz": gzip.compress(tar({"c.so": content}))})
    with zipfile.ZipFile(folder / "my_p-1.0-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("p/a.so", content)
        wheel.writestr("p/a.so.1", content)
    control = b"Package: q\nVersion: 2.0-1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    write_bytes(tmp_path / "deb", {"DEBIAN/control": control, "usr/lib/b.so": content})
    run("dpkg-deb", "--build", tmp_path / "deb", folder / "q_2.0-1_all.deb")
    together = offloadarch.doctor(folder, runs_on="gfx1100").gpus
    assert {each.package for each in together[0].libraries} == {"my_p 1.0", "q 2.0", None}
    assert verdicts(list(folder.iterdir()), "gfx1100") == dict.fromkeys(["a.so", "b.so", "c.so"], "fails")
    assert verdicts(folder, "gfx942") == dict.fromkeys(["a.so", "b.so", "c.so"], "runs")


def test_several_images_in_one_file_are_told_apart(tmp_path):
    files = docker_save([HIPBLASLT, kernels("gfx90a")])
    (whole,) = json.loads(files["manifest.json"])
    configuration = json.loads(files["config.json"])
    del configuration["rootfs"]["diff_ids"][1]
    base = {"Config": "base.json", "Layers": whole["Layers"][:1], "RepoTags": ["base:1"]}
    files |= {"base.json": json.dumps(configuration).encode(), "manifest.json": json.dumps([base, whole]).encode()}
    (tmp_path / "both.tar").write_bytes(tar(files))
    findings = offloadarch.doctor(tmp_path / "both.tar", runs_on="gfx90a").gpus[0].libraries
    assert [(each.file.removeprefix(f"{tmp_path}/both.tar/"), each.verdict) for each in findings] == [
        (f"[base:1]/{LIB}/libhipblaslt.so.1", "fails"),
        (f"[2]/{LIB}/libhipblaslt.so.1", "runs"),
    ]


OFFICIAL = "cuda>=13.1 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=570,driver<571"


@pytest.mark.parametrize(
    ("environment", "driver", "outcome"),
    [
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1"], "580.65.06", "fails"),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1"], "13.1", "starts"),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1"], None, "starts"),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1", "NVIDIA_DISABLE_REQUIRE=true"], "13.0", "starts"),
        ([f"NVIDIA_REQUIRE_CUDA={OFFICIAL}"], "550.54.15", "fails"),
        ([f"NVIDIA_REQUIRE_CUDA={OFFICIAL}"], "535.104.05", "depends"),
        (["NVIDIA_REQUIRE_DRIVER=driver>=580.82"], "13.0", "depends"),
        (["NVIDIA_REQUIRE_ARCH=arch>=9.0"], None, "fails"),
        (["NVIDIA_REQUIRE_ARCH=arch=8.9,cuda>12"], "12.2", "starts"),
        (["CUDA_VERSION=13.1.0"], "13.0", "fails"),
        (["NVIDIA_REQUIRE_JETPACK=cuda>=99", "NVIDIA_REQUIRE_CUDA= "], "13.0", "starts"),
    ],
)
def test_what_nvidias_container_runtime_requires(tmp_path, environment, driver, outcome):
    write_bytes(tmp_path, oci_layout([{"readme": b"text"}], environment))
    found = offloadarch.doctor(tmp_path, runs_on="l40s", driver=driver)
    assert ["won't start it" in problem for problem in found.gpus[0].problems] == [True] * (outcome == "fails")
    assert (bool(found), any("starts only on" in note for note in found.notes)) == (
        outcome != "fails",
        outcome == "depends",
    )
    assert offloadarch.doctor(tmp_path, runs_on="mi300x", driver=driver)


@pytest.mark.parametrize(
    ("compat", "gpu", "verdict"),
    [
        ("opt/compat/libcuda.so.580.65.06", "l40s", "unknown"),
        ("usr/local/cuda/compat/libcuda.so.580.65.06", "l40s", "unknown"),
        ("opt/elsewhere/libcuda.so.580.65.06", "l40s", "fails"),
        ("opt/compat/libcuda.so.570.26", "l40s", "fails"),
        ("opt/compat/libcuda.so.580.65.06", "RTX 4090", "fails"),
        ("opt/compat/libcuda.so.580.65.06", "t4", "fails"),
    ],
)
def test_an_image_with_cuda_compat(nvidia, tmp_path, compat, gpu, verdict):
    files = {"app/lib.so": (nvidia / "lib.so").read_bytes(), compat: elf()}
    write_bytes(tmp_path, oci_layout([files], ["LD_LIBRARY_PATH=/opt/compat"]))
    (report,) = offloadarch.doctor(tmp_path, runs_on=gpu, driver="535.104.05").gpus
    assert (report.verdict, "cuda-compat" in report.libraries[0].reason) == (verdict, verdict == "unknown")
