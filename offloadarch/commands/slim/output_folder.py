"""Carries out `--output`: each path is copied into the folder under its own name, with its changes."""

import contextlib
import os
import stat
from collections.abc import Mapping

from offloadarch.commands.slim import records
from offloadarch.commands.slim.changes import DiskChanges
from offloadarch.commands.slim.tree import NamedPaths, PathInfo, place_of
from offloadarch.commands.slim.writing import Writer, reporting
from offloadarch.support.errors import failure
from offloadarch.support.progress import Progress


def check(tree: NamedPaths, output: str) -> None:
    """Raise OffloadArchError if writing to this folder could change an input, or put two inputs in one place."""
    if not output or (os.path.lexists(output) and not os.path.isdir(output)):
        raise failure("bad-option", output, f"'{output}' is not a folder.", "Give {} a folder.", "output")
    tops: dict[str, PathInfo] = {}
    for top in tree.tops:
        other = tops.setdefault(top.name, top)
        if other.place != top.place:
            reason = f"{other.path} and {top.path} would both become {os.path.join(output, top.name)}."
            raise failure("bad-option", top.path, reason, "Name a folder that holds both, or slim them one by one.")
    inputs = tree.by_place.keys() | {os.path.realpath(item.path) for item in tree.items if item.target}
    input_folders = tuple(os.path.join(top.place, "") for top in tree.tops if top.is_folder)
    real_folders: dict[str, str] = {}
    for item in tree.items:
        destination = os.path.join(output, item.name)
        if item.is_folder and not item.target:
            place = real_folders[destination] = os.path.realpath(destination)
        else:
            folder, name = os.path.split(destination)
            place = os.path.join(real_folders[folder], name) if folder in real_folders else place_of(destination)
        if place in inputs or place.startswith(input_folders):
            reason = f"{destination} is an input, or lies inside one."
            raise failure("bad-option", output, reason, "Give {} another folder.", "output")


def apply(changes: DiskChanges, output: str, progress: Progress) -> None:
    tree = changes.tree
    destinations = {place: os.path.join(output, item.name) for place, item in tree.by_place.items()}
    outdated = list(records.outdated(changes, records.inside(tree)))
    emptied = set(changes.emptied_folders())
    items = [item for item in tree.items if item.place not in emptied]
    writer = Writer()
    with reporting(output):
        os.makedirs(output, exist_ok=True)
    for _, item in zip(progress([item.path for item in items]), items, strict=True):
        destination = os.path.join(output, item.name)
        if item.place in changes.replaced:
            writer.slimmed(item, changes.replaced[item.place], destination)
        elif item.place in changes.removed:
            _remove(destination)  # an earlier run, for other GPUs, may have put it there
        elif item.target and (tree.is_own_link(item) or not item.is_named):
            _link(item, destination, destinations)
        elif item.is_folder:
            _folder(item, destination)
        elif item.is_file:
            writer.unchanged(item, destination)
    for record in outdated:
        staying = {place: destinations[place] for place in record.outdated.values() if place not in changes.removed}
        writer.record(record.corrected(staying), record.place, destinations[record.place])


def _remove(path: str) -> None:
    with reporting(path), contextlib.suppress(FileNotFoundError):
        os.remove(path)


def _link(item: PathInfo, destination: str, destinations: Mapping[str, str]) -> None:
    """A link to an input leads to that input's copy. Any other leads where it did."""
    text = os.readlink(item.path)
    if item.target and item.target in destinations:
        text = os.path.relpath(destinations[item.target], os.path.dirname(destination))
    elif item.status and item.target and not os.path.isabs(text):
        text = item.target
    _remove(destination)
    with reporting(destination):
        os.symlink(text, destination)


def _folder(item: PathInfo, destination: str) -> None:
    with reporting(destination):
        if os.path.islink(destination):
            os.remove(destination)
        os.makedirs(destination, exist_ok=True)
        status = os.stat(item.path)
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):  # only root may give a folder away
                os.chown(destination, status.st_uid, status.st_gid)
        os.chmod(destination, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
