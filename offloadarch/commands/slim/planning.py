"""Plans what becomes of each file, on disk or in a wheel."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from offloadarch.commands.slim import images, wheels
from offloadarch.commands.slim.inputs import SlimInput, is_packed, is_wheel
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.commands.slim.plan import SlimPlan
from offloadarch.commands.slim.shrinking import PACKED, Shrinker
from offloadarch.commands.slim.unserved import Unserved
from offloadarch.formats import walk
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import open_file
from offloadarch.formats.kernel_data import KernelData
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.formats.rewriting.pieces import Scratch
from offloadarch.formats.walk import Listing
from offloadarch.judge import alternatives
from offloadarch.support.notes import Note


class SlimPlanner:
    def __init__(self, found: SlimInput, rule: KeepRule, unserved: Unserved, scratch: Scratch) -> None:
        self._found = found
        self._rule = rule
        self._unserved = unserved
        self._scratch = scratch
        self._plan = SlimPlan(damage=found.damage())
        self._shrinker = Shrinker(rule, scratch, self._plan)

    def plan(self) -> SlimPlan:
        all_data = {data.location: data for library in self._found.libraries for data in library.kernel_data}
        for location, data in all_data.items():
            with self._noting_damage(location):
                self._kernel_data(data)
        if self._plan.damage:
            return self._plan
        for listing in self._found.listings:
            files = listing.files
            to_shrink = {path: each for path, each in listing.built.items() if self._triage(files.location(path), each)}
            if is_wheel(files.location("/")):
                self._wheel(listing, to_shrink)
            else:
                for path, records in to_shrink.items():
                    self._on_disk(path, records)
        return self._plan

    def _kernel_data(self, data: KernelData) -> None:
        sizes = data.files()
        ours = {file: own for file in sizes if (own := self._found.own(file))}
        if not ours:
            if sizes and not any(map(self._found.is_ignored, sizes)):
                top = os.path.commonpath([os.path.dirname(str(file)) for file in sizes])
                remark = f"a library keeps {data.noun} in {top}, which was not named."
                self._plan.notes.append(Note("left-out", top, remark, "Name that folder too."))
            return
        self._plan.with_code.update(Location(file.path) for file in ours.values())
        spare = dict.fromkeys(file for file in data.spare(self._rule.gpus) if file in ours)
        for folder in data.doubts():
            size = sum(size for file, size in sizes.items() if str(file).startswith(f"{folder}/"))
            self._plan.leave(folder, size, "it is not known which GPUs it is for")
        if reason := self._why_it_stays(data.location):
            self._leave(data.location, sum(map(sizes.__getitem__, spare)), reason)
        else:
            # Through a link to a folder, one file may have a name for a GPU that needs it and one for another.
            needed = {own for file, own in ours.items() if file not in spare}
            self._plan.removals.update(dict.fromkeys(ours[file] for file in spare if ours[file] not in needed))

    def _triage(self, location: Location, records: Sequence[BuiltFile]) -> bool:
        """Plan to leave a file whole or to remove it. Return whether it is to be made smaller instead."""
        bundles = [bundle for record in records for bundle in record.bundles]
        if not bundles:
            return False
        self._plan.with_code.add(Location(location.path))
        reason = self._why_it_stays(location)
        if not reason and images.is_all_for_others(bundles, self._rule):
            processors = {entry.target.processor for bundle in bundles for entry in images.code_of(bundle)}
            is_named_for_it = len(processors) == 1 and alternatives.path_without_processor(str(location), *processors)
            if is_named_for_it and records[0].kind in ("device", "kpack") and not records[0].archive:
                self._plan.removals[location] = None
                return False
            if records[0].kind != "kpack":
                reason = "it is all for another GPU, but a program may open it whatever the GPU"
        if reason:
            self._leave(location, images.spare_bytes(bundles, self._rule), reason)
        return not reason and (records[0].kind != "device" or images.spare_bytes(bundles, self._rule) > 0)

    def _why_it_stays(self, location: Location) -> str | None:
        return PACKED if is_packed(location) else self._unserved.reason(location)

    def _leave(self, location: Location, size: int, reason: str) -> None:
        self._plan.leave(Location(location.path) if reason == PACKED else location, size, reason)

    def _on_disk(self, path: str, records: Sequence[BuiltFile]) -> None:
        with self._noting_damage(Location(path)), open_file(path) as region:
            self._shrinker.shrink(Location(path), region, records)

    def _wheel(self, listing: Listing, to_shrink: Collection[str]) -> None:
        location = listing.files.location("/")
        with self._noting_damage(location), open_file(location.path) as region:
            wheel = wheels.WheelEditor(location, region, self._scratch)
            for name in wheel.names():
                # The walker reads only the first of several equal members.
                if listing.files.real_path(name) in to_shrink:
                    member, content = listing.files.location(name), wheel.unpacked(name)
                    self._shrinker.shrink(member, content, list(walk.read_region(content, member)))
            wheel.take_changes(self._plan)

    @contextmanager
    def _noting_damage(self, location: Location) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self._plan.damage[location] = str(error)
