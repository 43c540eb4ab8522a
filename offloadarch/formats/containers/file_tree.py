"""The file system that an archive or a container image would unpack to, kept in memory without the files' bytes."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.model import Location

# What the caller learned from a file while its bytes passed by.
Summary = TypeVar("Summary")

# Linux gives up on a path after this many links.
_MAX_LINKS = 40


@dataclass(slots=True)
class File(Generic[Summary]):
    size: int
    summary: Summary
    # The file's bytes, compressed by `kept_bytes`, if they will be asked for.
    kept: bytes | None = None


@dataclass(slots=True)
class Link:
    target: str


@dataclass(slots=True)
class Folder(Generic[Summary]):
    children: "dict[str, File[Summary] | Link | Folder[Summary]]" = field(default_factory=dict)


@dataclass(slots=True)
class HardLink:
    # From the archive's top.
    target: str


# A member of an archive: its path, and what is there.
Member = tuple[str, File[Summary] | Link | HardLink | Folder[Summary]]


def kept_bytes(data: bytes) -> bytes:
    """Compress a file's bytes for `File.kept`. An image's lists of installed files can add up to 100 MB."""
    return zlib.compress(data, 1)


class FileTree(Generic[Summary]):
    """A FileSystem that is filled entry by entry. No link and no `..` leads out of it."""

    def __init__(self, container: Location | None) -> None:
        """Messages refer to a file as a member of `container` or, if that is None, by its path alone."""
        self._container = container
        self._root: Folder[Summary] = Folder()
        self.working_folder = "/"

    def add(self, path: str, node: File[Summary] | Link | HardLink | Folder[Summary]) -> None:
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
            folder = child
        is_there_already = isinstance(node, Folder) and isinstance(folder.children.get(name), Folder)
        if name != "." and not is_there_already:
            folder.children[name] = node

    def _original(self, path: str, target: str) -> File[Summary] | Link:
        *parents, name = _parts(target) or ["."]
        original = self._at([*self._resolve(parents), name])
        if original is None or isinstance(original, Folder):
            raise Unreadable(f"it is corrupt: {path} is a hard link to {target}, which is not there")
        return original

    def remove(self, folder: str, name: str | None) -> None:
        """Remove one name from a folder or, with None, all of them. Links are not followed."""
        node = self._at(_parts(folder))
        if not isinstance(node, Folder):
            return
        if name is None:
            node.children.clear()
        else:
            node.children.pop(name, None)

    def files(self) -> Iterator[str]:
        """Yield the path of each regular file."""
        pending = [("", self._root)]
        while pending:
            path, folder = pending.pop()
            for name, child in folder.children.items():
                if isinstance(child, Folder):
                    pending.append((f"{path}/{name}", child))
                elif isinstance(child, File):
                    yield f"{path}/{name}"

    def summary(self, path: str) -> Summary | None:
        node = self._find(path)
        return node.summary if isinstance(node, File) else None

    def is_file(self, path: str) -> bool:
        return isinstance(self._find(path), File)

    def is_folder(self, path: str) -> bool:
        return isinstance(self._find(path), Folder)

    def size(self, path: str) -> int:
        node = self._find(path)
        return node.size if isinstance(node, File) else 0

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
        return _parts(path if is_absolute else f"{self.working_folder}/{path}")

    def _find(self, path: str) -> File[Summary] | Link | Folder[Summary] | None:
        return self._at(self._resolve(self._from_the_root(path))) if path else None

    def _at(self, parts: list[str]) -> File[Summary] | Link | Folder[Summary] | None:
        node: File[Summary] | Link | Folder[Summary] | None = self._root
        for part in parts:
            node = node.children.get(part) if isinstance(node, Folder) else None
        return node

    def _resolve(self, parts: list[str]) -> list[str]:
        """Follow the links and the `..` in a path. A loop of links is left as it is, so that nothing is found there."""
        resolved: list[str] = []
        nodes: list[File[Summary] | Link | Folder[Summary] | None] = [self._root]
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
