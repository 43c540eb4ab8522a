"""Container images: an OCI layout, what `docker save` writes, and skopeo's `dir:`. The rules are OCI's."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from offloadarch.formats.containers.file_tree import File, FileTree, Member
from offloadarch.formats.filesystem import FileSystem, read_or_empty
from offloadarch.formats.io import streams
from offloadarch.formats.io.limits import OverLimit, Unreadable
from offloadarch.formats.io.region import Region

_WHITEOUT, _OPAQUE_FOLDER = ".wh.", ".wh..wh..opq"
_DIGEST = re.compile(r"(sha256|sha512):([0-9a-f]{64,128})")
_DOCUMENT = re.compile(r"(?:\A[^/]+\.json|\b(?:index\.json|manifest\.json|version|[0-9a-f]{64,128}(?:\.json)?))\Z")
# The media types of manifests and their indexes, and of an image's configuration, in OCI's and Docker's spellings.
_MANIFEST_TYPE = re.compile(r"application/vnd\.(?:oci\.image\.(?:manifest|index)|docker\.distribution\.manifest)\.")
_CONFIGURATION_TYPE = re.compile(r"application/vnd\.(?:oci\.image\.config|docker\.container\.image)\.")
_CPUS = {"amd64": "x86_64", "arm64": "aarch64"}
_MAX_MANIFESTS = 1000


class Layer(NamedTuple):
    path: str
    # Of the file as it is stored, if the image states one.
    digest: str | None


class Manifest(NamedTuple):
    """What one image is made of, and how it is run."""

    # The lowest first.
    layers: tuple[Layer, ...]
    environment: tuple[tuple[str, str], ...]
    working_folder: str
    cpu: str
    # Such as "app:1.0". It may be empty.
    tag: str


def may_describe_an_image(path: str) -> bool:
    """Return whether an archive's member may be one that `manifests` reads."""
    return bool(_DOCUMENT.search(path))


def folders_among(files: FileSystem, paths: Sequence[str]) -> list[str]:
    """Return those of the folders of these files that hold images."""
    marked = {os.path.dirname(path) for path in paths if path.endswith(("oci-layout", "manifest.json"))}
    return [top for top in sorted(marked) if _is_oci(files, top) or _is_dockers(files, top) or _is_skopeos(files, top)]


def _is_oci(files: FileSystem, folder: str) -> bool:
    return files.is_file(os.path.join(folder, "oci-layout"))


def _is_dockers(files: FileSystem, folder: str) -> bool:
    manifest = read_or_empty(files, os.path.join(folder, "manifest.json"))
    return manifest.lstrip().startswith(b"[") and b'"Config"' in manifest


def _is_skopeos(files: FileSystem, folder: str) -> bool:
    return read_or_empty(files, os.path.join(folder, "version")).startswith(b"Directory Transport Version")


def manifests(files: FileSystem, folder: str) -> list[Manifest]:
    """Return the images in a folder. There are several if it was saved for several tags or CPUs."""
    try:
        if _is_dockers(files, folder):
            entries = _document(files, os.path.join(folder, "manifest.json"))
            found = [_dockers_image(files, folder, entry) for entry in entries]
        else:
            found = list(_indexed_images(files, folder))
    except (AttributeError, LookupError, TypeError):
        raise Unreadable("it is corrupt: a manifest or a configuration has another shape") from None
    if not found:
        raise Unreadable("its index lists no image that is there")
    return found


def without_own_files(files: FileSystem, folder: str, images: Sequence[Manifest], paths: Sequence[str]) -> list[str]:
    """Return the paths without the images' layers, and without any blob that was left beside them."""
    layers = {files.real_path(layer.path) for image in images for layer in image.layers}
    top, blobs = os.path.join(folder, ""), os.path.join(folder, "blobs", "")
    return [
        path
        for path in paths
        if not path.startswith(blobs) and not (path.startswith(top) and files.real_path(path) in layers)
    ]


def _document(files: FileSystem, path: str) -> Any:
    import json  # A build's verify reads no image.

    if not files.is_file(path):
        raise Unreadable(f"{os.path.basename(path)} is missing")
    try:
        return json.loads(files.read(path))
    except (ValueError, RecursionError, Unreadable):
        raise Unreadable(f"it is corrupt: {os.path.basename(path)} is not JSON") from None


def _dockers_image(files: FileSystem, folder: str, entry: Any) -> Manifest:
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
    return _manifest(layers, configuration, next(iter(entry.get("RepoTags") or ()), ""))


def _inside(folder: str, name: str) -> str:
    if posixpath.isabs(name) or ".." in name.split("/"):
        raise Unreadable("it is corrupt: its manifest names a file outside it")
    return os.path.join(folder, name)


def _indexed_images(files: FileSystem, folder: str) -> Iterator[Manifest]:
    """Yield the images of an OCI layout or of skopeo's folder, which differ only in the names of their files."""
    is_oci = _is_oci(files, folder)

    def path_of(descriptor: Any, skopeos_suffix: str = "") -> str:
        digest = _DIGEST.fullmatch(descriptor["digest"])
        if not digest:
            raise Unreadable("it is corrupt: a digest is neither SHA-256 nor SHA-512")
        return os.path.join(folder, *(("blobs", digest[1], digest[2]) if is_oci else (digest[2] + skopeos_suffix,)))

    pending = [(_document(files, os.path.join(folder, "index.json" if is_oci else "manifest.json")), "")]
    seen = set()
    for document, tag in pending:  # The list grows as it is walked.
        if "manifests" not in document and _is_an_image(document):
            layers = [Layer(path_of(layer), layer["digest"]) for layer in document["layers"] or ()]
            yield _manifest(layers, _document(files, path_of(document["config"])), tag)
        for descriptor in filter(_may_lead_to_an_image, document.get("manifests") or ()):
            path = path_of(descriptor, ".manifest.json")
            # An export may leave other platforms out.
            if path not in seen and (files.is_file(path) or not descriptor.get("platform")):
                seen.add(path)
                own_tag = (descriptor.get("annotations") or {}).get("org.opencontainers.image.ref.name")
                pending.append((_document(files, path), own_tag or tag))
        if len(seen) > _MAX_MANIFESTS:
            raise Unreadable(f"it has more than the limit of {_MAX_MANIFESTS:,} manifests")


def _has_type(descriptor: Any, pattern: re.Pattern[str]) -> bool:
    """A descriptor that states no media type is taken to have the one that is expected in its place."""
    return not descriptor.get("mediaType") or bool(pattern.match(descriptor["mediaType"]))


def _may_lead_to_an_image(descriptor: Any) -> bool:
    """BuildKit gives its attestations the platform "unknown"."""
    return _has_type(descriptor, _MANIFEST_TYPE) and (descriptor.get("platform") or {}).get("os") != "unknown"


def _is_an_image(manifest: Any) -> bool:
    """An SBOM or a signature has a manifest too, with another kind of configuration, or no layer that is a tar file."""
    types = [layer.get("mediaType") or "tar" for layer in manifest["layers"] or ()]
    return _has_type(manifest["config"], _CONFIGURATION_TYPE) and (not types or any("tar" in each for each in types))


def _manifest(layers: Sequence[Layer], configuration: Any, tag: object) -> Manifest:
    settings = configuration.get("config") or {}
    variables = (entry.partition("=") for entry in settings.get("Env") or ())
    environment = tuple((name, value) for name, _, value in variables)
    architecture = str(configuration.get("architecture"))
    working_folder = str(settings.get("WorkingDir") or "/")
    return Manifest(tuple(layers), environment, working_folder, _CPUS.get(architecture, architecture), str(tag))


def stack(tree: FileTree, image: Manifest, files: FileSystem, read: Callable[[str], File | None]) -> None:
    """Fill a tree with an image's layers, which `read` gets from `files`. Raises Unreadable if one is not sound."""
    for number, layer in enumerate(image.layers, start=1):
        which = f"layer {number} of {len(image.layers)} ({files.location(layer.path).name})"
        file = read(layer.path) if files.is_file(layer.path) else None
        if file is None:
            raise Unreadable(f"{which} is missing")
        try:
            _apply(tree, _checked_members(layer, file))
        except OverLimit:
            raise
        except Unreadable as error:
            raise Unreadable(f"{which} can't be read: {error}") from None


def _checked_members(layer: Layer, file: File) -> Sequence[Member]:
    """Runtimes do not care how a layer's tar file ends, as its digest shows that it is whole."""
    digest = _DIGEST.fullmatch(str(layer.digest))
    damage = next((record.damage for record in file.records if record.damage), "")
    if damage and not (file.has_only_a_bad_end and digest):
        raise Unreadable(damage)
    compression = streams.compression_of(file.stored.peek(0, 16))
    # gzip has its own checksum, which reading it to its end has checked.
    if digest and (compression != "gzip" or damage or file.members is None):
        _check_digest(file.stored, digest[1], digest[2])
    if file.members is not None:
        return file.members
    content = streams.decompressed(file.stored, compression) if compression else file.stored
    if any(content.read_at(0, 1024)):  # A tar file with no member is all zeros.
        raise Unreadable("it is not a tar file")
    return []


def _check_digest(stored: Region, method: str, expected: str) -> None:
    import hashlib  # A build's verify reads no image.

    checksum = hashlib.new(method)
    for chunk in stored.chunks():
        checksum.update(chunk)
    if checksum.hexdigest() != expected:
        raise Unreadable("it is corrupt: its digest is not the one in the manifest")


def _apply(tree: FileTree, members: Sequence[Member]) -> None:
    """Change a tree as a layer does. A whiteout hides only what the lower layers made, wherever it stands."""
    tree.start_layer()
    for path, node in members:
        folder, name = posixpath.split(path)
        if name.startswith(_WHITEOUT):
            tree.remove_lower(folder, None if name == _OPAQUE_FOLDER else name.removeprefix(_WHITEOUT))
        else:
            tree.add(path, node)
