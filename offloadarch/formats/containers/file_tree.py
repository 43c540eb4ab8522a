"""The file system that an archive or a container image would unpack to, kept in memory without the files' bytes."""

import os
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Location

# Linux gives up on a path after this many links.
_MAX_LINKS = 40


class File:
    """What was learned from a file while its bytes passed by."""

    def __init__(self, location: Location, stored: Region, is_data: bool = False) -> None:
        # Where it was read. Once layers are stacked or links are followed, it may be found somewhere else.
        self.location = location
        self.stored = stored
        self.is_data = is_data
        # Its own record, or those of a static archive's members. Any damage is the last.
        self.records: tuple[BuiltFile, ...] = ()
        # None unless it is an archive that is unpacked to files.
        self.members: list[Member] | None = None
        # Its bytes, compressed by `kept_bytes`, if they will be asked for.
        self.kept: bytes | None = None
        # A layer of an image may be damaged in this way.
        self.has_only_a_bad_end = False

    @property
    def is_built(self) -> bool:
        """Whether it has a known format or is damaged, without being a sound archive."""
        return any(record.kind != "other" or record.unread or record.damage for record in self.records)

    def records_at(self, place: Location) -> tuple[BuiltFile, ...]:
        """Return its records as they would be if it had been read at this place."""
        if place == self.location:
            return self.records

        def moved(location: Location) -> Location:
            return Location(place.path, place.members + location.members[len(self.location.members) :])

        return tuple(
            record._replace(location=moved(record.location), archive=record.archive and moved(record.archive))
            for record in self.records
        )


class Link(NamedTuple):
    target: str


class HardLink(NamedTuple):
    # From the archive's top.
    target: str


class Folder:
    def __init__(self) -> None:
        self.children: dict[str, TreeNode] = {}
        # The number of the last layer that made each child, or anything under it.
        self.layers: dict[str, int] = {}


TreeNode = File | Link | Folder
# A member of an archive: its path, and what is there.
Member = tuple[str, TreeNode | HardLink]


def all_records(file: File) -> Iterator[BuiltFile]:
    """Yield the records of a file and of its members, each where it was read."""
    for _, node in file.members or ():
        if isinstance(node, File):
            yield from all_records(node)
    yield from file.records


def of_archive(members: Sequence[Member], location: Location) -> "tuple[FileTree, list[str]]":
    """Return what an archive unpacks to, and the paths of its files in their order. Hard links are not listed again."""
    tree = FileTree(location)
    for path, node in members:
        tree.add(path, Link(f"/{node.target}") if isinstance(node, HardLink) else node)
    positions = {node: position for position, (_, node) in enumerate(members)}
    paths = tree.files()
    return tree, sorted(paths, key=lambda path: positions[paths[path]])


def kept_bytes(data: bytes) -> bytes:
    """Compress a file's bytes for `File.kept`. An image's lists of installed files can add up to 100 MB."""
    return zlib.compress(data, 1)


class FileTree:
    """A FileSystem that is filled entry by entry. No link and no `..` leads out of it."""

    def __init__(self, container: Location | None, working_folder: str = "/") -> None:
        """Messages refer to a file as a member of `container` or, if that is None, by its path alone."""
        self._container = container
        self._root = Folder()
        self._working_folder = working_folder
        self._layer = 0

    def start_layer(self) -> None:
        self._layer += 1

    def add(self, path: str, node: TreeNode | HardLink) -> None:
        """Put something at a path, in place of what was there. A folder that is added again keeps what it holds."""
        if isinstance(node, HardLink):
            node = self._original(path, node.target)
        elif isinstance(node, Folder):
            node = Folder()  # Two images may share a layer, and must not share its folders.
        *parents, name = _parts(path) or ["."]
        if name == "..":
            return
        folder = self._root
        for part in self._resolve(parents):
            child = folder.children.get(part)
            if not isinstance(child, Folder):
                child = folder.children[part] = Folder()
            folder.layers[part] = self._layer
            folder = child
        folder.layers[name] = self._layer
        is_there_already = isinstance(node, Folder) and isinstance(folder.children.get(name), Folder)
        if name != "." and not is_there_already:
            folder.children[name] = node

    def _original(self, path: str, target: str) -> File | Link:
        *parents, name = _parts(target) or ["."]
        original = self._at([*self._resolve(parents), name])
        if original is None or isinstance(original, Folder):
            raise Unreadable(f"it is corrupt: {path} is a hard link to {target}, which is not there")
        return original

    def remove_lower(self, folder: str, name: str | None) -> None:
        """Remove what the earlier layers made under one name in a folder or, with None, under all of its names."""
        top = self._at(self._resolve(_parts(folder)))
        pending = [(top, name)] if isinstance(top, Folder) else []
        for parent, only in pending:  # The list grows as it is walked.
            for each in list(parent.children) if only is None else [only]:
                child = parent.children.get(each)
                if parent.layers.get(each) != self._layer:
                    parent.children.pop(each, None)
                elif isinstance(child, Folder):
                    pending.append((child, None))

    def files(self) -> dict[str, File]:
        """Return each regular file by its path."""
        found = {}
        pending = [("", self._root)]
        for path, folder in pending:  # The list grows as it is walked.
            for name, child in folder.children.items():
                if isinstance(child, Folder):
                    pending.append((f"{path}/{name}", child))
                elif isinstance(child, File):
                    found[f"{path}/{name}"] = child
        return found

    def file(self, path: str) -> File | None:
        node = self._find(path)
        return node if isinstance(node, File) else None

    def is_file(self, path: str) -> bool:
        return isinstance(self._find(path), File)

    def is_folder(self, path: str) -> bool:
        return isinstance(self._find(path), Folder)

    def size(self, path: str) -> int:
        node = self._find(path)
        return node.stored.size if isinstance(node, File) else 0

    def names(self, folder: str) -> list[str]:
        node = self._find(folder)
        return sorted(node.children) if isinstance(node, Folder) else []

    def real_path(self, path: str) -> str:
        return "/" + "/".join(self._resolve(self._from_the_root(path)))

    def read(self, path: str) -> bytes:
        node = self._find(path)
        if not isinstance(node, File) or node.kept is None:
            raise Unreadable("its bytes are not at hand")
        return zlib.decompress(node.kept)

    def changes_user(self, path: str) -> bool:
        """A container's programs start as root, who owns them."""
        return False

    def location(self, path: str) -> Location:
        name = "/".join(_parts(path))
        if self._container is None:
            return Location(f"/{name}")
        return self._container.inside(name) if name else self._container

    def _from_the_root(self, path: str) -> list[str]:
        is_absolute = path.startswith(("/", os.sep))
        return _parts(path if is_absolute else f"{self._working_folder}/{path}")

    def _find(self, path: str) -> TreeNode | None:
        return self._at(self._resolve(self._from_the_root(path))) if path else None

    def _at(self, parts: list[str]) -> TreeNode | None:
        node: TreeNode | None = self._root
        for part in parts:
            node = node.children.get(part) if isinstance(node, Folder) else None
        return node

    def _resolve(self, parts: list[str]) -> list[str]:
        """Follow the links and the `..` in a path. A loop of links is left as it is, so that nothing is found there."""
        resolved: list[str] = []
        nodes: list[TreeNode | None] = [self._root]
        pending = parts[::-1]
        links = 0
        while pending:
            part = pending.pop()
            if part == "..":
                if resolved:
                    resolved.pop()
                    nodes.pop()
                continue
            node = nodes[-1].children.get(part) if isinstance(nodes[-1], Folder) else None
            if isinstance(node, Link) and links < _MAX_LINKS:
                links += 1
                pending += reversed(_parts(node.target))
                if node.target.startswith("/"):
                    resolved, nodes = [], [self._root]
            else:
                resolved.append(part)
                nodes.append(node)
        return resolved


def _parts(path: str) -> list[str]:
    return [part for part in path.replace(os.sep, "/").split("/") if part not in ("", ".")]
