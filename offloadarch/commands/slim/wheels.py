"""Offers a wheel's members to the planner as if they were files, and packs the changed ones into a new wheel."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from offloadarch.commands.slim import record_formats
from offloadarch.commands.slim.plan import Replacement, SlimInput, SlimPlan
from offloadarch.formats import parsing as formats
from offloadarch.formats.containers import static_archive, zip_file
from offloadarch.formats.file_reader import ZIP_MAGIC
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory
from offloadarch.formats.model import Location
from offloadarch.formats.rewriting import zip_file as zip_writer
from offloadarch.formats.rewriting.pieces import CannotRewrite, Scratch
from offloadarch.support.errors import failure

_RECORD = re.compile(r"[^/]+\.dist-info/RECORD")
_SIGNATURES = (".dist-info/RECORD.jws", ".dist-info/RECORD.p7s")


def is_wheel(location: Location, region: Region) -> bool:
    return location.name.lower().endswith(".whl") and region.peek(0, len(ZIP_MAGIC)) == ZIP_MAGIC


class WheelEditor:
    def __init__(self, location: Location, region: Region, scratch: Scratch) -> None:
        self._location = location
        self._region = region
        self._scratch = scratch
        members = list(zip_file.members(region))
        self._members = {member.name: member for member in members}
        if len(self._members) < len(members):
            raise Unreadable("it is corrupt: two of its members have the same name")
        self.inputs = [
            SlimInput(location.inside(member.name), member.info.file_size, partial(self._open, member))
            for member in members
            if not member.is_link and not member.info.is_dir()
        ]

    def with_changes(self, plan: SlimPlan) -> Replacement:
        """Return the wheel with the changes that are planned for its members. Raises CannotRewrite."""
        if any(name.endswith(_SIGNATURES) for name in self._members):
            raise CannotRewrite("it is signed")
        changes: dict[str, Region | None] = {location.members[0]: None for location in plan.removals}
        for location, replacement in plan.replacements.items():
            replacement.check(replacement.content)
            changes[location.members[0]] = replacement.content
        checksums = {name: record_formats.checksum(content) if content else None for name, content in changes.items()}
        for name in filter(_RECORD.fullmatch, self._members):
            record = self._members[name].open().read_table("its RECORD")
            changes[name] = in_memory(record_formats.PIP.with_changes(record, checksums))
        content = self._scratch.add_written(partial(zip_writer.write, self._region, changes))
        if content.size >= self._region.size:
            raise CannotRewrite("it would not get smaller when it is compressed anew")
        return Replacement(content, self._check)

    def bytes_to_save(self, plan: SlimPlan) -> int:
        """Return what a plan would save once the wheel is installed."""
        old = sum(self._members[each.members[0]].info.file_size for each in [*plan.removals, *plan.replacements])
        return old - sum(replacement.content.size for replacement in plan.replacements.values())

    @contextmanager
    def _open(self, member: zip_file.ZipMember) -> Iterator[Region]:
        """Yield a member. One that may be rewritten is unpacked first, as it is then read in no particular order."""
        try:
            region = member.open().as_whole_file()
            if region.peek(0, formats.HEAD_BYTES).startswith((*formats.magics(), static_archive.MAGIC)):
                region = self._scratch.add(region.chunks()).as_whole_file()
            yield region
        finally:
            member.finish_listing()

    def _check(self, written: Region) -> None:
        """Each member was checked before it was packed, so what is left to check is that it unpacks to the same."""
        try:
            for member in zip_file.members(written):
                member.open()
                member.check_to_end()
        except Unreadable as error:
            reason = f"the slimmed copy of {self._location} failed its check, and was thrown away: {error}."
            raise failure("error", self._location, reason, "Please report it.") from None
