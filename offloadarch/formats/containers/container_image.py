"""Container images, as an OCI layout or as `docker save` writes them. The rules are the OCI image specification's."""

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from offloadarch.formats.containers.file_tree import FileTree, Member, Summary
from offloadarch.formats.filesystem import FileSystem, read_or_empty
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region

# A folder with one of these files may be an image.
MARKS = ("oci-layout", "manifest.json")

_WHITEOUT, _OPAQUE_FOLDER = ".wh.", ".wh..wh..opq"
_DIGEST = re.compile(r"(sha256|sha512):([0-9a-f]{64,128})")
_CPUS = {"amd64": "x86_64", "arm64": "aarch64"}
_MAX_MANIFESTS = 1000


class Layer(NamedTuple):
    path: str
    # Of the file as it is stored, if the image states one.
    digest: str | None


class ContainerImage(NamedTuple):
    # The lowest first.
    layers: tuple[Layer, ...]
    environment: dict[str, str]
    working_folder: str
    cpu: str
    # Such as "app:1.0". It may be empty.
    tag: str


def is_image_folder(files: FileSystem, folder: str) -> bool:
    return files.is_file(os.path.join(folder, "oci-layout")) or _has_dockers_manifest(files, folder)


def may_describe_an_image(path: str, head: bytes) -> bool:
    """Return whether an archive's member with these first bytes may be one that `images` reads."""
    is_in_its_place = path.count("/") <= 1 or posixpath.basename(posixpath.dirname(path)) in ("sha256", "sha512")
    return is_in_its_place and head.lstrip().startswith((b"{", b"["))


def images(files: FileSystem, folder: str) -> list[ContainerImage]:
    """Return the images in a folder. There are several if it was saved for several tags or CPUs."""
    try:
        if _has_dockers_manifest(files, folder):
            manifest = _document(files, os.path.join(folder, "manifest.json"))
            found = [_dockers_image(files, folder, entry) for entry in manifest]
        else:
            found = list(_oci_images(files, folder))
    except (AttributeError, LookupError, TypeError):
        raise Unreadable("it is corrupt: a manifest or a configuration has another shape") from None
    if not found:
        raise Unreadable("its index lists no image that is there")
    return found


def _has_dockers_manifest(files: FileSystem, folder: str) -> bool:
    manifest = read_or_empty(files, os.path.join(folder, "manifest.json"))
    return manifest.lstrip().startswith(b"[") and b'"Config"' in manifest


def _document(files: FileSystem, path: str) -> Any:
    if not files.is_file(path):
        raise Unreadable(f"{os.path.basename(path)} is missing")
    try:
        return json.loads(files.read(path))
    except (ValueError, RecursionError, Unreadable):
        raise Unreadable(f"it is corrupt: {os.path.basename(path)} is not JSON") from None


def _dockers_image(files: FileSystem, folder: str, entry: Any) -> ContainerImage:
    configuration = _document(files, _inside(folder, entry["Config"]))
    # Before Docker 25, a layer is called layer.tar, and is never compressed.
    plain_digests = configuration["rootfs"]["diff_ids"]
    if len(plain_digests) != len(entry["Layers"] or ()):
        raise Unreadable("it is corrupt: its manifest and its configuration count the layers differently")
    layers = []
    for name, plain_digest in zip(entry["Layers"] or (), plain_digests, strict=True):
        own_digest = _DIGEST.fullmatch(":".join(name.split("/")[-2:]))
        digest = own_digest[0] if own_digest else plain_digest if name.endswith(".tar") else None
        layers.append(Layer(_inside(folder, name), digest))
    return _image(layers, configuration, next(iter(entry.get("RepoTags") or ()), ""))


def _inside(folder: str, name: str) -> str:
    if posixpath.isabs(name) or ".." in name.split("/"):
        raise Unreadable("it is corrupt: its manifest names a file outside it")
    return os.path.join(folder, name)


def _oci_images(files: FileSystem, folder: str) -> Iterator[ContainerImage]:
    pending = [(_document(files, os.path.join(folder, "index.json")), "")]
    seen = set()
    for document, tag in pending:  # The list grows as it is walked.
        if "manifests" not in document:
            layers = [Layer(_blob(folder, layer), layer["digest"]) for layer in document["layers"]]
            yield _image(layers, _document(files, _blob(folder, document["config"])), tag)
        for descriptor in document.get("manifests", ()):
            path = _blob(folder, descriptor)
            # Signatures and attestations have the platform "unknown". An export may leave other platforms out.
            platform = descriptor.get("platform", {}).get("os")
            if path not in seen and platform != "unknown" and (files.is_file(path) or not platform):
                seen.add(path)
                own_tag = (descriptor.get("annotations") or {}).get("org.opencontainers.image.ref.name")
                pending.append((_document(files, path), own_tag or tag))
        if len(seen) > _MAX_MANIFESTS:
            raise Unreadable(f"it has more than the limit of {_MAX_MANIFESTS:,} manifests")


def _blob(folder: str, descriptor: Any) -> str:
    digest = _DIGEST.fullmatch(descriptor["digest"])
    if not digest:
        raise Unreadable("it is corrupt: a digest is neither SHA-256 nor SHA-512")
    return os.path.join(folder, "blobs", digest[1], digest[2])


def _image(layers: Sequence[Layer], configuration: Any, tag: object) -> ContainerImage:
    settings = configuration.get("config") or {}
    variables = (entry.partition("=") for entry in settings.get("Env") or ())
    environment = {name: value for name, _, value in variables}
    architecture = str(configuration.get("architecture"))
    working_folder = str(settings.get("WorkingDir") or "/")
    return ContainerImage(tuple(layers), environment, working_folder, _CPUS.get(architecture, architecture), str(tag))


def check_digest(layer: Layer, stored: Region) -> None:
    """Raise Unreadable if a layer is not what the image says. gzip has its own checksum, which reading it checks."""
    digest = _DIGEST.fullmatch(str(layer.digest))
    if not digest or stored.peek(0, 2) == b"\x1f\x8b":
        return
    checksum = hashlib.new(digest[1])
    for chunk in stored.chunks():
        checksum.update(chunk)
    if checksum.hexdigest() != digest[2]:
        raise Unreadable("it is corrupt: its digest is not the one in the manifest")


def apply_layer(tree: FileTree[Summary], members: Sequence[Member[Summary]]) -> None:
    """Change a tree as a layer does. A whiteout hides only what the lower layers made, wherever it stands."""
    additions = []
    for path, node in members:
        folder, name = posixpath.split(path)
        if name.startswith(_WHITEOUT):
            tree.remove(folder, None if name == _OPAQUE_FOLDER else name.removeprefix(_WHITEOUT))
        else:
            additions.append((path, node))
    for path, node in additions:
        tree.add(path, node)
