"""Carries out `--output`: each path is copied into the folder under its own name, with its changes.

The copies are made in a draft folder, and get their names only when all of them are complete.
"""

import contextlib
import os
import stat
from collections.abc import Mapping, Sequence

from offloadarch.commands.slim import records
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.records import PackageRecord
from offloadarch.commands.slim.tree import NamedPaths, PathInfo
from offloadarch.commands.slim.writing import Writer, reporting
from offloadarch.support import replacing
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress


def check(tree: NamedPaths, output: str) -> None:
    """Raise OffloadArchError unless each path has a place of its own in the folder, with nothing in it."""
    if not output or (os.path.lexists(output) and not os.path.isdir(output)):
        raise failure("bad-option", output, f"'{output}' is not a folder.", "Give {} a folder.", "output")
    input_folders = tuple(os.path.join(top.place, "") for top in tree.tops if top.is_folder)
    tops: dict[str, PathInfo] = {}
    for top in tree.tops:
        destination = os.path.join(output, top.name)
        other = tops.setdefault(top.name, top)
        if other.place != top.place:
            reason = f"{other.path} and {top.path} would both become {destination}."
            raise failure("bad-option", top.path, reason, "Name a folder that holds both, or slim them one by one.")
        place = os.path.join(os.path.realpath(output), top.name)
        if place == top.place or place.startswith(input_folders):
            reason = f"{destination} is an input, or lies inside one."
            raise failure("bad-option", output, reason, "Give {} another folder.", "output")
        if os.path.lexists(destination) and not (top.is_folder and _is_empty_folder(destination)):
            reason = f"{destination} is already there, so nothing was written."
            raise failure("bad-option", destination, reason, "Remove it, or give {} another folder.", "output")


def apply(changes: DiskChanges, all_records: Sequence[PackageRecord], output: str, progress: Progress) -> None:
    tree = changes.tree
    with reporting(output), replacing.draft_folder(output) as draft:
        _copy(changes, all_records, draft, progress)
        check(tree, output)  # another program may have written there meanwhile
        for name in os.listdir(draft):
            os.rename(os.path.join(draft, name), os.path.join(output, name))


def _copy(changes: DiskChanges, all_records: Sequence[PackageRecord], folder: str, progress: Progress) -> None:
    tree = changes.tree
    destinations = {place: os.path.join(folder, item.name) for place, item in tree.by_place.items()}
    corrections = {record.place: content for record, content in records.corrections(all_records, changes)}
    gone = {*changes.removed, *changes.emptied_folders()}
    items = {item.name: item for item in tree.items if item.place not in gone}.values()
    writer = Writer()
    for _, item in zip(progress([item.path for item in items]), items, strict=True):
        destination = os.path.join(folder, item.name)
        if item.place in changes.replaced:
            writer.slimmed(item, changes.replaced[item.place], destination)
        elif item.place in corrections:
            with replacing.replacing(destination, like=item.path) as draft:
                draft.write(corrections[item.place])
        elif item.target and (tree.is_own_link(item) or not item.is_named):
            os.symlink(_link_text(item, destination, destinations), destination)
        elif item.is_folder:
            _make_folder(item, destination)
        elif item.is_file:
            writer.unchanged(item, destination)


def _is_empty_folder(path: str) -> bool:
    return not os.path.islink(path) and os.path.isdir(path) and not os.listdir(path)


def _link_text(link: PathInfo, destination: str, destinations: Mapping[str, str]) -> str:
    """A link to an input leads to that input's copy. Any other leads where it did."""
    for place in filter(None, [link.target, link.real_place]):
        if place in destinations:
            return os.path.relpath(destinations[place], os.path.dirname(destination))
    text = os.readlink(link.path)
    return link.target if link.status and link.target and not os.path.isabs(text) else text


def _make_folder(item: PathInfo, destination: str) -> None:
    os.mkdir(destination)
    status = os.stat(item.path)
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):  # only root may give a folder away
            os.chown(destination, status.st_uid, status.st_gid)
    os.chmod(destination, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
