"""Reads some files, on disk or in a wheel, and plans what becomes of each."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate

from offloadarch.commands.slim import images, kernel_files, spare_files, wheels
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.commands.slim.plan import SlimInput, SlimPlan
from offloadarch.commands.slim.shrinking import Shrinker
from offloadarch.formats import walk
from offloadarch.formats.containers import static_archive
from offloadarch.formats.device import readers
from offloadarch.formats.file_reader import is_cut_inside_magic
from offloadarch.formats.hosts import bitcode
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Location
from offloadarch.formats.rewriting.pieces import CannotRewrite, Scratch
from offloadarch.judge import units
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress

_OTHER_CONTAINER = "it is an archive or an image other than a wheel; slim its files before they are packed"
_THIN_ARCHIVE = "it is a thin archive, whose members are files of their own"


class SlimPlanner:
    def __init__(self, rule: KeepRule, ignore: Sequence[str], scratch: Scratch) -> None:
        self._rule = rule
        self._scratch = scratch
        forms = [form for glob in ignore for form in (f"*/{glob.strip('/')}", f"*/{glob.strip('/')}/*")]
        self._ignore = re.compile("|".join(map(translate, forms))) if forms else None
        self.ignored: list[Location] = []

    def plan(self, inputs: Sequence[SlimInput], progress: Progress = iter) -> SlimPlan:
        plan = SlimPlan()
        ignored = {each.location for each in inputs if self._is_ignored(each.location)}
        self.ignored += ignored
        kernel_data = kernel_files.plan(inputs, ignored, self._rule, plan)
        to_read = [
            each for each in inputs if not (each.is_alias or each.location in ignored or each.location in kernel_data)
        ]
        device_files = []
        for _, each in zip(progress([str(each.location) for each in to_read]), to_read, strict=True):
            try:
                with each.open() as region:
                    device_files += self._read(each, region, plan)
            except Unreadable as error:
                plan.damage[each.location] = str(error)
        self._plan_device_files(device_files, plan)
        return plan

    def _is_ignored(self, location: Location) -> bool:
        return self._ignore is not None and bool(self._ignore.match("/" + str(location).replace(os.sep, "/")))

    def _read(self, file: SlimInput, region: Region, plan: SlimPlan) -> list[BuiltFile]:
        """Plan for one file. If it is device code with no host code around it, return it instead."""
        location = file.location
        if location.is_on_disk and wheels.is_wheel(location, region):
            self._wheel(location, region, plan)
            return []
        if _is_bitcode_library(file, region):
            return []
        found = list(walk.read_region(region, location))
        for each in found:
            self._take_note(each, plan)
        if any(each.damage for each in found):
            return []
        if file.is_named and is_cut_inside_magic(region):
            raise Unreadable(f"it is truncated: it has only {region.size} bytes")
        if not any(each.bundles for each in found):
            return []
        plan.with_code.add(location)
        if found[0].region is not region:
            self._container(location, region, found, plan)
        elif found[0].kind in ("device", "kpack"):
            return found
        else:
            Shrinker(self._rule, self._scratch, plan).file(found[0])
        return []

    def _take_note(self, file: BuiltFile, plan: SlimPlan) -> None:
        if file.damage:
            plan.damage[file.location] = file.damage
        plan.notes += (Note("unread", str(file.location), f"{file.location} {what}.") for what in units.unread_in(file))
        for bundle in file.bundles:
            newly_served = images.gpus_served(bundle, self._rule) - plan.served
            if newly_served and not readers.is_stub(bundle):
                plan.served |= newly_served

    def _container(self, location: Location, region: Region, found: Sequence[BuiltFile], plan: SlimPlan) -> None:
        if region.peek(0, len(static_archive.MAGIC)) == static_archive.MAGIC:
            members = list(static_archive.members(region))
            holds_no_container = [member.size for member in members] == [file.region.size for file in found]
            if holds_no_container:
                by_offset = {member.region.start: file for member, file in zip(members, found, strict=True)}
                Shrinker(self._rule, self._scratch, plan).archive(location, region, by_offset)
                return
        spare = sum(images.spare_bytes(file.bundles, self._rule) for file in found)
        plan.leave(location, spare, _THIN_ARCHIVE if static_archive.is_thin(region) else _OTHER_CONTAINER)

    def _wheel(self, location: Location, region: Region, plan: SlimPlan) -> None:
        wheel = wheels.WheelEditor(location, region, self._scratch)
        inner = self.plan(wheel.inputs)
        plan.left += inner.left
        plan.served |= inner.served
        plan.damage |= inner.damage
        plan.notes += inner.notes
        if inner.with_code:
            plan.with_code.add(location)
        if inner.damage or not (inner.replacements or inner.removals):
            return
        try:
            plan.replacements[location] = wheel.with_changes(inner)
        except CannotRewrite as error:
            plan.leave(location, wheel.bytes_to_save(inner), str(error))

    def _plan_device_files(self, files: Sequence[BuiltFile], plan: SlimPlan) -> None:
        spare = spare_files.among(files, self._rule)
        plan.removals += sorted(spare)
        for file in files:
            try:
                if file.location not in spare:
                    Shrinker(self._rule, self._scratch, plan).file(file)
            except Unreadable as error:
                plan.damage[file.location] = str(error)


def _is_bitcode_library(file: SlimInput, region: Region) -> bool:
    """Return whether a file is bitcode for a compiler to read. It is never changed, and searching it is slow."""
    is_object = file.is_named or file.location.name.endswith((".o", ".obj"))
    return not is_object and region.peek(0, len(bitcode.MAGIC)) == bitcode.MAGIC
