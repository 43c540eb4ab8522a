"""An image holds the files that umoci unpacks from it, in every form that skopeo copies it to."""

import gzip
import hashlib
import json
import random

import pytest
from doctor_files import tar

import offloadarch
from helpers import run, tool
from offloadarch.formats.walk import Walk

MANIFEST, CONFIGURATION = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.config.v1+json"


def ptx(number):
    return f".version 7.0\n.target sm_{number}\n".encode()


def blob(layout, content, media_type):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    digest = hashlib.sha256(data).hexdigest()
    (layout / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    (layout / "blobs/sha256" / digest).write_bytes(data)
    return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(data)}


def image_of(layout, *layers, pack=bytes):
    """Write an OCI layout with the tag `t`. Each layer is a tar file's bytes."""
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers]}
    layer_type = "application/vnd.oci.image.layer.v1.tar" + ("" if pack is bytes else "+gzip")
    manifest = {
        "schemaVersion": 2,
        "config": blob(layout, {"architecture": "amd64", "os": "linux", "rootfs": rootfs}, CONFIGURATION),
        "layers": [blob(layout, pack(layer), layer_type) for layer in layers],
    }
    entry = blob(layout, manifest, MANIFEST) | {"annotations": {"org.opencontainers.image.ref.name": "t"}}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return layout


def code_in(path):
    """Return the target of each file of PTX, by its path from the root."""
    found = {}
    for listing in Walk().listings(str(path), hides_image_name=True):
        for name, (file,) in listing.built.items():
            assert not file.damage
            found[name.removeprefix(str(path))] = str(file.bundles[0].images[0].target)
    return found


def by_umoci(layout):
    root = layout.with_name("rootfs")
    run(tool("umoci"), "raw", "unpack", "--rootless", "--image", f"{layout}:t", root)
    return code_in(root)


def random_layer(dice):
    folders = ["usr/lib", "usr/lib/sub", "lib", "lib/sub", "opt"]
    files = {}
    for _ in range(dice.randint(1, 6)):
        folder, name = dice.choice(folders), dice.choice("ab")
        files |= dice.choice(
            [
                *[{f"{folder}/{name}": ptx(dice.choice([75, 80, 90]))}] * 4,
                {f"{folder}/.wh.{name}": b""},
                {f"{folder}/.wh.sub": b""},
                {f"{folder}/.wh..wh..opq": b""},
                {folder: None},
                {"lib": "-> usr/lib"},
                {".wh.lib": b""},
            ]
        )
    return tar(files)


BASE = {"usr/lib/a": ptx(70), "usr/lib/b": ptx(70), "usr/lib/sub/a": ptx(70), "opt/a": ptx(70), "lib": "-> usr/lib"}


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))])
def test_layers_are_stacked_as_umoci_stacks_them(tmp_path, seed):
    dice = random.Random(seed)
    layout = image_of(tmp_path / "image", tar(BASE), *(random_layer(dice) for _ in range(3)))
    assert code_in(layout) == by_umoci(layout)


@pytest.fixture(scope="module")
def inserted(tmp_path_factory):
    """An image to which umoci has added layers. They lack tar's end mark, and the old blobs stay in the layout."""
    folder = tmp_path_factory.mktemp("umoci")
    layout = image_of(folder / "image", tar(BASE))
    (folder / "new").write_bytes(ptx(90))
    insert = [tool("umoci"), "insert", "--rootless", "--image", f"{layout}:t"]
    run(*insert, folder / "new", "/opt/new")
    run(*insert, "--whiteout", "/lib/a")
    run(*insert, "--whiteout", "/usr/lib/sub")
    expected = by_umoci(layout)
    assert expected == {"/usr/lib/b": "compute_70", "/opt/a": "compute_70", "/opt/new": "compute_90"}
    return layout, expected


@pytest.mark.parametrize("form", ["oci", "oci-archive", "docker-archive", "dir", "dir --dest-decompress"])
def test_every_form_that_skopeo_writes(inserted, tmp_path, form):
    (layout, expected), (transport, *flags) = inserted, form.split()
    run(tool("skopeo"), "--insecure-policy", "copy", *flags, f"oci:{layout}:t", f"{transport}:{tmp_path}/copy")
    assert code_in(tmp_path / "copy") == code_in(layout) == expected
    assert len(offloadarch.inspect(tmp_path / "copy").units) == len(expected)
    if (tmp_path / "copy").is_dir():
        run("tar", "cf", "copy.tar", "copy", cwd=tmp_path)
        assert sorted(code_in(tmp_path / "copy.tar").items()) == sorted(expected.items())


def test_sboms_and_signatures_are_passed_over(tmp_path):
    layout = image_of(tmp_path / "image", tar(BASE))
    sbom = blob(layout, {"spdxVersion": "SPDX-2.3"}, "application/spdx+json")
    signature = blob(layout, {"critical": {}}, "application/vnd.dev.cosign.simplesigning.v1+json")
    empty = blob(layout, {}, "application/vnd.oci.empty.v1+json")
    index = json.loads((layout / "index.json").read_text())
    index["manifests"] += [
        sbom,
        blob(layout, {"artifactType": sbom["mediaType"], "config": empty, "layers": [sbom]}, MANIFEST),
        blob(layout, {"config": blob(layout, {}, CONFIGURATION), "layers": [signature]}, MANIFEST),
    ]
    (layout / "index.json").write_text(json.dumps(index))
    assert code_in(layout) == by_umoci(layout)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_layer_that_was_cut_between_two_members_is_not_taken_for_one_without_an_end_mark(tmp_path, pack):
    layout = image_of(tmp_path / "image", tar(BASE), pack=pack)
    layer = next(path for path in (layout / "blobs/sha256").iterdir() if not path.read_bytes().startswith(b"{"))
    layer.write_bytes(pack(tar(BASE)[:1024]))
    with pytest.raises(offloadarch.OffloadArchError, match="its digest is not the one in the manifest"):
        offloadarch.inspect(layout)


def test_a_file_beside_an_image_is_read_too(tmp_path):
    layout = image_of(tmp_path / "image", tar({"a": ptx(70)}))
    (layout / "b").write_bytes(ptx(90))
    assert list(map(str, offloadarch.inspect(layout).targets)) == ["compute_70", "compute_90"]
